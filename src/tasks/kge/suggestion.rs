//! Suggests a first `predict` command whose answer the user can judge.

use crate::task::Suggestion;
use graphburn_data::triples::{Graph, KnownAnswers, Query, Split};

/// How many triples to choose among.
const CANDIDATES: usize = 1000;
/// A larger graph would take too long to search, and its model to answer.
const MAX_TRIPLES: usize = 1 << 22;

/// Asks for the tail of a held-out triple, preferring a query with no other known answer. The
/// model has no say in the choice.
pub fn for_graph(graph: &Graph) -> Option<Suggestion> {
    let train = graph.triples(Split::Train);
    if train.len() > MAX_TRIPLES {
        return None;
    }
    let held_out = graph.splits[1..].iter().find(|triples| !triples.is_empty());
    let triples: Vec<_> = held_out.unwrap_or(train).iter().take(CANDIDATES).collect();
    let queries: Vec<_> = triples.iter().map(|&triple| Query::of(triple)[0].0).collect();
    let known = KnownAnswers::collect(&queries, &graph.splits);
    let chosen = (0..queries.len()).min_by_key(|&index| known.spans[index].len()).unwrap_or(0);
    let [head, relation, tail] = &graph.labels(triples[chosen]);

    let flags = ["--head", head, "--relation", relation, "--include-known", "--top", "3"];
    let purpose = match train.iter().any(|triple| triple == triples[chosen]) {
        false => format!("Training never saw ({head}, {relation}, {tail}). Ask the model"),
        true => "Ask the model".into(),
    };
    Some(Suggestion { purpose, flags: flags.map(Into::into).into() })
}
