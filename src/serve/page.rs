//! The page to ask in. `maud` escapes every label here, and the script writes only text nodes.

use crate::api::Model;
use crate::eval::Metrics;
use crate::report::{PALETTE, STYLE, beside_baselines};
use crate::task::{Field, Question};
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub const SCRIPT: &str = include_str!("page.js");
pub const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; \
    img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

/// The page of the run with this `name`. Its links are relative, so a proxy may put it under any path.
pub fn render(name: &str, model: &Model) -> Markup {
    let form = model.form();
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (name) " · graphburn" }
                link rel="icon" href="data:,";
                style { (PreEscaped(STYLE)) (PreEscaped(include_str!("page.css"))) }
                script type="module" src="page.js" {}
            }
            body {
                main {
                    h1 { (name) }
                    p { (form.prompt) }
                    form {
                        div.fields { @for field in &form.fields { (combobox(field)) } }
                        div.options {
                            @if form.ranks {
                                label { "Answers " input name="top" type="number" required min="1" max=(super::limits::TOP) value=(Question::default().top); }
                                label { input name="new" type="checkbox"; " Only what is not known" }
                            }
                            @if model.explains() { input name="explain" type="hidden"; }
                            button { "Ask" }
                        }
                    }
                    p #status role="status" {}
                    div #answers .wide tabindex="0" role="region" aria-label="Answers" hidden {}
                    h2 { "How good is this model?" }
                    (quality(&model.stored_metrics()))
                }
                footer.note { "For programs: " code { "POST predict" } ", as " a href="openapi.json" { "openapi.json" } " describes it." }
            }
        }
    }
}

fn combobox(Field { name, title, .. }: &Field) -> Markup {
    html! {
        div.field {
            label for=(name) { (title) }
            input id=(name) name=(name) role="combobox" aria-autocomplete="list" aria-expanded="false" aria-controls={ (name) "-list" }
                autocomplete="off" autocapitalize="none" spellcheck="false" enterkeyhint="search";
            ul id={ (name) "-list" } role="listbox" aria-label=(title) hidden {}
        }
    }
}

/// The last of the `splits`, which is the test if that was read.
fn quality(splits: &[(String, Metrics)]) -> Markup {
    let Some((split, metrics)) = splits.last() else {
        return html! { p { "No final metrics are stored for this model on this data. " code { "graphburn evaluate" } " measures them." } };
    };
    let cell = |own: &Metrics, name| html! { td.number { @if let Some(value) = own.get(name) { (format!("{value:.4}")) } } };
    html! {
        (beside_baselines(split, metrics, PALETTE[0]))
        div.wide tabindex="0" role="region" aria-label="Metrics" {
            table #metrics {
                tr {
                    th { (split) @if let Some(question) = &metrics.question { ", for " (question) } }
                    th.number { "the model" }
                    @for (name, _) in &metrics.baselines { th.number { (Metrics::title(name)) } }
                }
                @for (name, _) in &metrics.values {
                    tr { td { (Metrics::title(name)) } (cell(metrics, name)) @for (_, own) in &metrics.baselines { (cell(own, name)) } }
                }
            }
        }
    }
}
