//! Suggests a first `predict` command whose answer the user can judge.

use crate::task::Suggestion;
use graphburn_data::triples::{Focus, Graph, KnownAnswers, Missing, Query, Side, Split};

/// How many triples to choose among.
const CANDIDATES: usize = 1000;
/// A larger graph would take too long to search, and its model to answer.
const MAX_TRIPLES: usize = 1 << 22;

/// Asks for an end of a held-out triple in `focus`, preferring a query with no other known answer. The
/// model has no say in the choice.
pub fn for_graph(graph: &Graph, focus: &Focus) -> Option<Suggestion> {
    let train = graph.triples(Split::Train);
    if train.len() > MAX_TRIPLES {
        return None;
    }
    let asked = |split: Split| {
        let all = graph.triples(split).iter().filter(|triple| focus.has_relation(triple[1]));
        Some(Vec::from_iter(all.take(CANDIDATES))).filter(|triples| !triples.is_empty())
    };
    let triples = [Split::Valid, Split::Test, Split::Train].into_iter().find_map(asked)?;
    let end = usize::from(focus.side == Side::Head);
    let queries: Vec<_> = triples.iter().map(|&triple| Query::of(triple)[end].0).collect();
    let known = KnownAnswers::collect(&queries, &graph.splits);
    let chosen = (0..queries.len()).min_by_key(|&index| known.spans[index].len()).unwrap_or(0);
    let [head, relation, tail] = &graph.labels(triples[chosen]);

    let (flag, given) =
        if queries[chosen].missing == Missing::Head { ("--tail", tail) } else { ("--head", head) };
    let flags = [flag, given, "--relation", relation, "--include-known", "--top", "3"];
    let purpose = match train.iter().any(|triple| triple == triples[chosen]) {
        false => format!("Training never saw ({head}, {relation}, {tail}). Ask the model"),
        true => "Ask the model".into(),
    };
    Some(Suggestion { purpose, flags: flags.map(Into::into).into() })
}
