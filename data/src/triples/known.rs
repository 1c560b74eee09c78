//! The answers that a graph already holds for some queries.

use super::{Query, Triple};
use indexmap::IndexMap;
use std::ops::Range;

/// For each query, its known answers, sorted and distinct. Equal queries share one list.
#[derive(Clone, Debug)]
pub struct KnownAnswers {
    /// All the lists, one after another.
    pub ids: Vec<u32>,
    /// The part of `ids` that each query has.
    pub spans: Vec<Range<u32>>,
}

impl KnownAnswers {
    /// Collects them in one pass over `triples`, with memory for the answers alone.
    pub fn collect<'a>(queries: &[Query], triples: impl IntoIterator<Item = &'a Triple>) -> Self {
        let mut lists: IndexMap<Query, Vec<u32>, foldhash::fast::RandomState> =
            queries.iter().map(|&query| (query, Vec::new())).collect();
        for (query, answer) in triples.into_iter().flat_map(|&triple| Query::of(triple)) {
            if let Some(list) = lists.get_mut(&query) {
                list.push(answer);
            }
        }
        let (mut ids, mut starts) = (Vec::new(), vec![0]);
        for list in lists.values_mut() {
            list.sort_unstable();
            list.dedup();
            ids.append(list);
            starts.push(ids.len() as u32);
        }
        let indices = queries.iter().filter_map(|query| lists.get_index_of(query));
        Self { ids, spans: indices.map(|index| starts[index]..starts[index + 1]).collect() }
    }
}
