//! Lays the page out. `maud` escapes every label and path.

use super::charts::{curves, key};
use super::{Findings, Summary};
use crate::config::Config;
use crate::learner::Metrics;
use crate::link::RelationMetrics;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;
use std::collections::BTreeSet;

pub const TITLE: &str = "graphburn report";
const WORST_RELATIONS: usize = 12;
/// A relation with fewer is the worst by chance, and is listed only where all are as rare.
const LEAST_QUERIES: usize = 10;

pub fn render(runs: &[Summary]) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (TITLE) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (TITLE) }
                (overview(runs))
                h2 { "Training" }
                (training(runs))
                @for (index, run) in runs.iter().enumerate() {
                    h2 { (key(index, &run.name)) }
                    @match &run.findings {
                        Ok(findings) => (details(findings)),
                        Err(cause) => p { "Its model is not shown: " (cause) },
                    }
                }
                h2 { "Config" }
                (configs(runs))
            }
        }
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "–".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn overview(runs: &[Summary]) -> Markup {
    fn splits(run: &Summary) -> &[(&'static str, Metrics)] {
        run.findings.as_ref().map_or(&[], |findings| &findings.metrics)
    }
    let mut names = Vec::new();
    for (name, _) in runs.iter().flat_map(splits).flat_map(|(_, metrics)| &metrics.values) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    let figures = |metrics: &Metrics| {
        html! {
            @for name in &names {
                td.number { @for (_, value) in metrics.values.iter().filter(|(own, _)| own == *name) { (format!("{value:.4}")) } }
            }
        }
    };
    html! {
        table {
            tr {
                th { "Run" } th { "Model" } th { "Data" } th.number { "Steps" } th { "Split" }
                @for name in &names { th.number { (Metrics::title(name)) } }
            }
            @for (index, run) in runs.iter().enumerate() {
                @let Config { model, data, .. } = &run.config;
                @let rows = 1 + splits(run).iter().map(|(_, metrics)| 1 + metrics.baselines.len()).sum::<usize>();
                tr {
                    td rowspan=(rows) { (key(index, &run.name)) }
                    td rowspan=(rows) { (model.plugin.clone().unwrap_or(plain(&serde_json::json!(model.kind)))) }
                    td rowspan=(rows) { (data.path.file_name().unwrap_or_default().display()) }
                    td.number rowspan=(rows) { (run.steps) }
                }
                @for (split, metrics) in splits(run) {
                    tr {
                        td { (split) @if let Some([some, all]) = metrics.sample { " (" (some) " of " (all) " queries)" } }
                        (figures(metrics))
                    }
                    @for (name, baseline) in &metrics.baselines {
                        tr.baseline { td { "baseline: " (name.replace('_', " ")) } (figures(baseline)) }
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

fn details(Findings { metrics, relations, confusion, map }: &Findings) -> Markup {
    let split = metrics.first().map_or("", |(split, _)| split);
    html! {
        div.row {
            @if !relations.is_empty() { section { h3 { "The worst relations (" (split) ")" } (worst(relations)) } }
            @if let Some(confusion) = confusion { section { h3 { "Confusion (" (split) ")" } (confusion) } }
            section { h3 { "Map" } (map) }
        }
    }
}

fn worst(relations: &[RelationMetrics]) -> Markup {
    let has_common = relations.iter().any(|own| own.queries >= LEAST_QUERIES);
    let common = relations.iter().filter(|own| own.queries >= LEAST_QUERIES || !has_common);
    html! {
        table {
            tr {
                th { "Relation" } th.number { "Queries" }
                @for (name, _) in &relations[0].metrics.values { th.number { (Metrics::title(name)) } }
            }
            @for own in common.clone().take(WORST_RELATIONS) {
                tr {
                    td.label { (own.relation) } td.number { (own.queries) }
                    @for (_, value) in &own.metrics.values { td.number { (format!("{value:.3}")) } }
                }
            }
        }
        @if common.count() < relations.len() {
            p.note { "Of those with at least " (LEAST_QUERIES) " queries. " code { "evaluate --by-relation" } " lists all." }
        }
    }
}

/// First the keys that set a run apart from the others or from the defaults.
fn configs(runs: &[Summary]) -> Markup {
    let (all, defaults) = (
        Vec::from_iter(runs.iter().map(|run| run.config.flattened())),
        Config::default().flattened(),
    );
    let (set, unset): (Vec<_>, _) =
        defaults.keys().partition(|&name| all.iter().any(|own| own[name] != defaults[name]));
    let table = |names: Vec<&String>| {
        html! {
            table {
                tr { th { "Key" } @for (index, run) in runs.iter().enumerate() { th { (key(index, &run.name)) } } }
                @for name in names {
                    tr.differs[all.iter().any(|own| own[name] != all[0][name])] {
                        td { code { (name) } }
                        @for own in &all { td.label { (plain(&own[name])) } }
                    }
                }
            }
        }
    };
    html! { (table(set)) details { summary { "The keys that have their defaults" } (table(unset)) } }
}
