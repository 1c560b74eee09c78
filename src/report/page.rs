//! Lays the page out. `maud` escapes every label and path.

use super::charts::{PALETTE, curves, key};
use super::trials::trials;
use super::verdict::opening;
use super::{Section, Summary};
use crate::eval::{Metrics, Sample};
use crate::run::tuning::plain;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;
use std::collections::BTreeSet;

pub const TITLE: &str = "graphburn report";
pub const STYLE: &str = include_str!("page.css");

pub fn render(runs: &[Summary]) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (TITLE) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { (TITLE) }
                div.row {
                    @for (index, run) in runs.iter().enumerate() {
                        @if let Ok(findings) = &run.findings {
                            section { h3 { (key(index, &run.name)) } (opening(findings, PALETTE[index % PALETTE.len()])) }
                        }
                    }
                }
                h2 { "Metrics" }
                div.wide { (overview(runs)) }
                h2 { "Training" }
                (training(runs))
                @for (index, run) in runs.iter().enumerate() {
                    h2 { (key(index, &run.name)) }
                    @match &run.findings {
                        Ok(findings) => div.row {
                            @for Section { title, body } in &findings.sections { section { h3 { (title) } (body) } }
                        },
                        Err(cause) => p { "Its model is not shown: " (cause) },
                    }
                    @if let Some(tuning) = &run.tuning { (trials(tuning)) }
                }
                h2 { "Config" }
                (configs(runs))
            }
        }
    }
}

fn shown(value: &Value) -> String {
    if value.is_null() { "–".into() } else { plain(value) }
}

fn overview(runs: &[Summary]) -> Markup {
    fn splits(run: &Summary) -> &[(String, Metrics)] {
        run.findings.as_ref().map_or(&[], |findings| &findings.metrics)
    }
    let mut names = Vec::new();
    for (name, _) in runs.iter().flat_map(splits).flat_map(|(_, metrics)| &metrics.values) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    let figures = |metrics: &Metrics| {
        html! {
            td.number { (metrics.examples) }
            @for name in &names {
                td.number {
                    @if let Some(value) = metrics.get(name) { (format!("{value:.4}")) }
                    @if let Some([low, high]) = metrics.interval(name) { small { (format!("{low:.3} to {high:.3}")) } }
                }
            }
        }
    };
    html! {
        table {
            tr {
                th { "Run" } th { "Model" } th { "Data" } th.number { "Steps" } th { "Split" } th.number { "Examples" }
                @for name in &names { th.number { (Metrics::title(name)) } }
            }
            @for (index, run) in runs.iter().enumerate() {
                @let model = run.keys.value("model.plugin").as_str().unwrap_or(&run.config.kind);
                @let rows = 1 + splits(run).iter().map(|(_, metrics)| 1 + metrics.baselines.len() + metrics.overall.iter().len()).sum::<usize>();
                tr {
                    td rowspan=(rows) { (key(index, &run.name)) }
                    td rowspan=(rows) { (model) }
                    td rowspan=(rows) { (run.config.data.path.file_name().unwrap_or_default().display()) }
                    td.number rowspan=(rows) { (run.steps) }
                }
                @for (split, metrics) in splits(run) {
                    tr {
                        td { (split) @if let Some(Sample { sampled, total }) = metrics.sample { " (" (sampled) " of " (total) " queries)" } }
                        (figures(metrics))
                    }
                    @for (name, baseline) in &metrics.baselines {
                        tr.baseline { td { "baseline: " (name.replace('_', " ")) } (figures(baseline)) }
                    }
                    @if let Some(overall) = &metrics.overall {
                        tr.baseline { td { "the model, on all queries" } (figures(overall)) }
                    }
                }
            }
        }
    }
}

fn training(runs: &[Summary]) -> Markup {
    let names = BTreeSet::from_iter(runs.iter().flat_map(|run| run.curves.keys()));
    let mut names = Vec::from_iter(names);
    names.sort_by_key(|name| (!name.ends_with("loss"), name.contains("hits"), name.len()));
    html! {
        div.legend { @for (index, run) in runs.iter().enumerate() { (key(index, &run.name)) } }
        div.row {
            @for name in names {
                @let (split, figure) = name.split_once('/').unwrap_or_default();
                figure {
                    h3 { (Metrics::title(figure)) " (" (split) ")" }
                    (curves(&Vec::from_iter(runs.iter().map(|run| run.curves.get(name).map_or(&[][..], Vec::as_slice)))))
                }
            }
        }
    }
}

/// First the keys that set a run apart from the others or from the defaults.
fn configs(runs: &[Summary]) -> Markup {
    let names = BTreeSet::from_iter(runs.iter().flat_map(|run| run.keys.values().into_keys()));
    let differs =
        |name: &str| runs.iter().any(|run| run.keys.value(name) != runs[0].keys.value(name));
    let is_set = |name: &str, run: &Summary| {
        run.keys.defaults().any(|(own, default)| own == name && run.keys.value(name) != default)
    };
    let (set, unset): (Vec<_>, _) = names
        .into_iter()
        .partition(|&name| name == "model.kind" || runs.iter().any(|run| is_set(name, run)));
    let table = |names: Vec<&str>| {
        html! {
            table {
                tr { th { "Key" } @for (index, run) in runs.iter().enumerate() { th { (key(index, &run.name)) } } }
                @for name in names {
                    tr.differs[differs(name)] {
                        td { code { (name) } }
                        @for run in runs { td.label { (shown(run.keys.value(name))) } }
                    }
                }
            }
        }
    };
    html! { (table(set)) details { summary { "The keys that have their defaults" } (table(unset)) } }
}
