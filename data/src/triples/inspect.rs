//! Counts a graph, and looks for what would make its metrics mislead.

use super::inverses::Inverses;
use super::{Graph, Protocol, Seen, Split, Triple, Triples};
use crate::{Labels, Overview};
use rayon::prelude::*;
use serde::Serialize;

/// Looking for faults takes a sorted copy of the triples, so larger files are only counted.
const MAX_MAPPED: usize = 1 << 22;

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
    /// Test triples, or the queries of `test-dev`.
    pub test: usize,
    /// The width of the entities' features.
    pub features: Option<usize>,
    /// What was found, unless the graph is too large to search.
    #[serde(flatten)]
    pub faults: Option<Faults>,
    /// Its columns and kinds.
    #[serde(flatten)]
    pub overview: Overview,
}

/// What would make a graph's metrics mislead.
#[derive(Clone, Debug, Serialize)]
pub struct Faults {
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
    /// Others whose reverse is in training under the inverse of their relation.
    pub leaked_inverse: usize,
    /// Labels that look like another, and may be meant as the same.
    pub lookalikes: usize,
    /// A sentence, with an example, for each of those that occurs.
    pub warnings: Vec<String>,
}

impl Inspection {
    /// Inspects `graph`.
    pub fn of(graph: &Graph) -> Self {
        let [train, valid, mut test] = graph.splits.each_ref().map(Triples::len);
        if let Protocol::TopTails { hidden: [test_dev, _] } = &graph.protocol {
            test = test_dev.len();
        }
        let is_searched = train <= MAX_MAPPED || !graph.triples(Split::Train).is_mapped();
        let mut counts = vec![0; if is_searched { graph.relations.count() } else { 0 }];
        let counted = graph.splits.iter().filter(|_| is_searched).flat_map(Triples::iter);
        counted.for_each(|[_, relation, _]| counts[relation as usize] += 1);
        let relations = graph.relations.iter().map(Into::into).zip(counts);
        Self {
            overview: Overview::new(&graph.columns, &graph.entities, "entity", relations),
            entities: graph.entities.count(),
            relations: graph.relations.count(),
            train,
            valid,
            test,
            features: graph.features.as_ref().map(|features| features.shape()[1]),
            faults: is_searched.then(|| Faults::of(graph)),
        }
    }

    /// Logs each of its warnings.
    pub fn warn(&self) {
        for warning in self.faults.iter().flat_map(|faults| &faults.warnings) {
            tracing::warn!("{warning}");
        }
    }
}

impl std::fmt::Display for Inspection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { entities, relations, train, valid, test, features, overview, .. } = self;
        let features = features.map_or(String::new(), |width| format!(" with {width} features"));
        write!(
            f,
            "{entities} entities{features}, {relations} relations; {train} train, {valid} valid and {test} test triples{overview}"
        )
    }
}

impl Faults {
    fn of(graph: &Graph) -> Self {
        let sorted = graph.splits.each_ref().map(|triples| {
            let mut triples = Vec::from_iter(triples.iter());
            triples.par_sort_unstable();
            triples
        });
        let trains = |triple: &Triple| sorted[0].binary_search(triple).is_ok();
        let seen = Seen::in_triples(graph, graph.triples(Split::Train).iter());
        let unseen_entities = seen.entities.iter().filter(|seen| !**seen).count();
        let held_out = || graph.splits[1..].iter().flat_map(Triples::iter);

        let mut warnings = Vec::new();
        let mut warn = |what: &str, found: &mut dyn Iterator<Item = Triple>| {
            let Some(example) = found.next() else { return 0 };
            let count = 1 + found.count();
            warnings
                .push(format!("{what}: {count}, such as ({})", graph.labels(example).join(", ")));
            count
        };
        let pairs = sorted.iter().flat_map(|triples| triples.array_windows());
        let duplicates = warn(
            "duplicate triples, each of which counts again",
            &mut pairs.filter_map(|[a, b]| (a == b).then_some(*a)),
        );
        let unseen_triples = warn(
            match graph.features {
                Some(_) => "held-out triples with an entity or relation unseen in training",
                None => {
                    "held-out triples with an entity or relation unseen in training, which rank at random"
                }
            },
            &mut held_out().filter(|triple| !seen.covers(triple)),
        );
        let leaked = warn(
            "held-out triples that leak from training, which inflates the metrics",
            &mut held_out().filter(|triple| trains(triple)),
        );
        let leaked_reversed = warn(
            "held-out triples whose reverse is in training, which are easy if the relation is symmetric",
            &mut held_out().filter(|&[h, r, t]| trains(&[t, r, h]) && !trains(&[h, r, t])),
        );
        let inverses = graph.has_own_split.then(|| Inverses::of(graph));
        let leaked_inverse = warn(
            "held-out triples that are in training under the inverse relation, a leak which inflates the metrics",
            &mut held_out().filter(|&[h, r, t]| {
                inverses.as_ref().is_some_and(|inverses| inverses.give_away([h, r, t]))
                    && !trains(&[h, r, t])
                    && !trains(&[t, r, h])
            }),
        );
        let (lookalikes, warning) = Labels::count_lookalikes(&[&graph.entities, &graph.relations]);
        warnings.extend(warning);
        Self {
            duplicates,
            unseen_entities,
            unseen_triples,
            leaked,
            leaked_reversed,
            leaked_inverse,
            lookalikes,
            warnings,
        }
    }
}
