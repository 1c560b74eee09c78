//! The answers that a graph already holds for some queries.

use super::{Missing, Query, Triples};
use indexmap::IndexSet;
use rayon::prelude::*;
use std::ops::Range;

/// The most flags for the queries' anchors, by the low bits of their ids. They stay in the cache, and spare
/// most triples of a large graph the search in a hash table.
const FLAGS: usize = 1 << 18;

/// For each query, its known answers, sorted and distinct. Equal queries share one list.
#[derive(Clone, Debug)]
pub struct KnownAnswers {
    /// All the lists, one after another.
    pub ids: Vec<u32>,
    /// The part of `ids` that each query has.
    pub spans: Vec<Range<u32>>,
}

impl KnownAnswers {
    /// Takes the answers of each query, in any order and with any repeats.
    pub fn listed(lists: impl IntoIterator<Item = impl IntoIterator<Item = u32>>) -> Self {
        let mut known = Self { ids: Vec::new(), spans: Vec::new() };
        for list in lists {
            let mut own = Vec::from_iter(list);
            own.sort();
            own.dedup();
            let start = known.ids.len() as u32;
            known.ids.extend(own);
            known.spans.push(start..known.ids.len() as u32);
        }
        known
    }

    /// The known answers of one query.
    pub fn of(&self, query: usize) -> &[u32] {
        &self.ids[self.spans[query].start as usize..self.spans[query].end as usize]
    }

    /// Collects them in one pass over `splits`, with memory for the answers alone.
    pub fn collect(queries: &[Query], splits: &[Triples]) -> Self {
        let distinct: IndexSet<Query, foldhash::fast::RandomState> =
            queries.iter().copied().collect();
        let mask = (queries.len() << 12).next_power_of_two().min(FLAGS) - 1;
        let flag = |anchor: u32, missing: Missing| (anchor as usize * 2 + missing as usize) & mask;
        let mut flags = vec![false; mask + 1];
        queries.iter().for_each(|query| flags[flag(query.anchor, query.missing)] = true);

        let blocks = splits.par_iter().flat_map(Triples::par_blocks);
        let mut found: Vec<[u32; 2]> = (blocks.flat_map_iter(|block| {
            let mut found = Vec::new();
            for &triple @ [head, _, tail] in block.iter() {
                if flags[flag(head, Missing::Tail)] | flags[flag(tail, Missing::Head)] {
                    found.extend(Query::of(triple).into_iter().filter_map(|(query, answer)| {
                        Some([distinct.get_index_of(&query)? as u32, answer])
                    }));
                }
            }
            found.dedup();
            found
        }))
        .collect();
        found.par_sort_unstable_by_key(|&[list, answer]| u64::from(list) << 32 | u64::from(answer));
        found.dedup();

        let start = |list| found.partition_point(|&[own, _]| (own as usize) < list) as u32;
        let lists = queries.iter().filter_map(|query| distinct.get_index_of(query));
        Self {
            spans: lists.map(|list| start(list)..start(list + 1)).collect(),
            ids: found.iter().map(|&[_, answer]| answer).collect(),
        }
    }
}
