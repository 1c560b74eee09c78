//! Counts a graph, and looks for what would make its metrics mislead.

use super::{Graph, Seen, Split, Triple};
use serde::Serialize;

/// What `data inspect` reports.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    /// Distinct entities in all splits.
    pub entities: usize,
    /// Distinct relations in all splits.
    pub relations: usize,
    /// Training triples.
    pub train: usize,
    /// Validation triples.
    pub valid: usize,
    /// Test triples.
    pub test: usize,
    /// Triples that repeat an earlier one of their split.
    pub duplicates: usize,
    /// Entities that no training triple has.
    pub unseen_entities: usize,
    /// Held-out triples with an entity or a relation that no training triple has.
    pub unseen_triples: usize,
    /// Held-out triples that are also training triples.
    pub leaked: usize,
    /// Other held-out triples that are training triples with head and tail swapped.
    pub leaked_reversed: usize,
    /// Labels that look like another, and may be meant as the same.
    pub lookalikes: usize,
    /// A sentence, with an example, for each of those that occurs.
    pub warnings: Vec<String>,
}

impl Inspection {
    /// Inspects `graph`.
    pub fn of(graph: &Graph) -> Self {
        let sorted = graph.splits.clone().map(|mut triples| {
            triples.sort_unstable();
            triples
        });
        let trains = |triple: &Triple| sorted[0].binary_search(triple).is_ok();
        let seen = Seen::in_triples(graph, graph.triples(Split::Train));
        let unseen_entities = seen.entities.iter().filter(|seen| !**seen).count();
        let held_out = || graph.splits[1..].iter().flatten();

        let mut warnings = Vec::new();
        let mut warn = |what: &str, found: &mut dyn Iterator<Item = &Triple>| {
            let Some(&example) = found.next() else { return 0 };
            let count = 1 + found.count();
            warnings
                .push(format!("{what}: {count}, such as ({})", graph.labels(example).join(", ")));
            count
        };
        let pairs = sorted.iter().flat_map(|triples| triples.array_windows());
        let duplicates = warn(
            "duplicate triples, each of which counts again",
            &mut pairs.filter_map(|[a, b]| (a == b).then_some(a)),
        );
        let unseen_triples = warn(
            "held-out triples with an entity or relation unseen in training, which rank at random",
            &mut held_out().filter(|triple| !seen.covers(triple)),
        );
        let leaked = warn(
            "held-out triples that leak from training, which inflates the metrics",
            &mut held_out().filter(|triple| trains(triple)),
        );
        let leaked_reversed = warn(
            "held-out triples whose reverse is in training, which are easy if the relation is symmetric",
            &mut held_out().filter(|&&[h, r, t]| trains(&[t, r, h]) && !trains(&[h, r, t])),
        );
        let mut similar = graph.entities.lookalikes().chain(graph.relations.lookalikes());
        let lookalikes = similar.next().map_or(0, |[first, second]| {
            let count = 1 + similar.count();
            let what = "labels that look like another but are kept apart";
            warnings.push(format!("{what}: {count}, such as {first:?} and {second:?}"));
            count
        });
        let [train, valid, test] = graph.splits.each_ref().map(Vec::len);
        let (entities, relations) = (graph.entities.count(), graph.relations.count());
        Self {
            entities,
            relations,
            train,
            valid,
            test,
            duplicates,
            unseen_entities,
            unseen_triples,
            leaked,
            leaked_reversed,
            lookalikes,
            warnings,
        }
    }
}
