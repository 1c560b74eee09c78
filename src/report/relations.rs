//! The relations that a model does worst on.

use crate::eval::{Metrics, RelationMetrics};
use graphburn_data::Names;
use maud::{Markup, Render, html};

const SHOWN: usize = 12;
/// A relation with fewer queries is the worst by chance, and is listed only where all are as rare.
const LEAST_QUERIES: usize = 10;

pub struct WorstRelations<'a> {
    /// The relations, of which there is at least one, the worst first.
    pub relations: &'a [RelationMetrics],
    pub names: &'a Names,
}

impl Render for WorstRelations<'_> {
    fn render(&self) -> Markup {
        let Self { relations, names } = self;
        let has_common = relations.iter().any(|own| own.queries >= LEAST_QUERIES);
        let common = relations.iter().filter(|own| own.queries >= LEAST_QUERIES || !has_common);
        html! {
            table {
                tr {
                    th { "Relation" } th.number { "Queries" }
                    @for (name, _) in &relations[0].metrics.values { th.number { (Metrics::title(name)) } }
                }
                @for own in common.clone().take(SHOWN) {
                    tr {
                        td.label { (names.of(&own.relation)) } td.number { (own.queries) }
                        @for (_, value) in &own.metrics.values { td.number { (format!("{value:.3}")) } }
                    }
                }
            }
            @if common.count() < relations.len() {
                p.note { "Of those with at least " (LEAST_QUERIES) " queries. " code { "evaluate --by-relation" } " lists all." }
            }
        }
    }
}
