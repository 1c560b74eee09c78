//! Triples as edges in both directions, by the entity that they leave.

use super::{Graph, Query, Triples};
use rayon::prelude::*;
use std::sync::Mutex;

/// The most answers of one kind of query that count as frequent.
const MAX_FREQUENT: usize = 1024;

/// The edges of each entity. Their kinds are those of [`Query::kind`].
pub struct Neighbours {
    offsets: Vec<u32>,
    /// A kind and the entity that it leads to. Those of one entity are distinct and in order.
    edges: Vec<[u32; 2]>,
    pub(super) frequent: Vec<Frequent>,
    /// Tables with a zero for each entity, which frontiers borrow, so that none costs time for those it does not reach.
    pub(super) spare_tables: Mutex<Vec<Vec<u32>>>,
}

/// The frequent answers of one kind of query.
#[derive(Clone)]
pub(super) struct Frequent {
    /// Each entity that is the answer at least `least` times, with that count.
    pub answers: Vec<[u32; 2]>,
    pub least: u32,
}

impl Neighbours {
    /// The most triples, which keeps the edges within a few gigabytes.
    pub const MAX_TRIPLES: usize = 1 << 28;

    /// The edges of some `splits` of `graph`.
    pub fn new(graph: &Graph, splits: &[Triples]) -> Self {
        let all = || splits.iter().flat_map(Triples::iter).flat_map(Query::of);
        let mut ends = vec![0; graph.entities.count()];
        all().for_each(|(query, _)| ends[query.anchor as usize] += 1);
        let mut count = 0;
        ends.iter_mut().for_each(|end| count += std::mem::replace(end, count));
        let mut edges = vec![[0; 2]; count];
        for (query, other) in all() {
            edges[ends[query.anchor as usize]] = [query.kind(), other];
            ends[query.anchor as usize] += 1;
        }
        let mut rest = &mut edges[..];
        let own =
            |&end: &usize| rest.split_off_mut(..end - (count - rest.len())).expect("the ends rise");
        let mut lists = Vec::from_iter(ends.iter().map(own));
        lists.par_iter_mut().for_each(|list| list.sort_unstable());

        let mut offsets = vec![0];
        let mut distinct = Vec::with_capacity(count);
        let mut frequent =
            vec![Frequent { answers: Vec::new(), least: 1 }; 2 * graph.relations.count()];
        for (entity, list) in (0..).zip(lists) {
            for run in list.chunk_by(|a, b| a[0] == b[0]) {
                let before = distinct.len();
                distinct.extend(run.chunk_by(PartialEq::eq).map(|repeats| repeats[0]));
                frequent[run[0][0] as usize ^ 1]
                    .answers
                    .push([entity, (distinct.len() - before) as u32]);
            }
            offsets.push(distinct.len() as u32);
        }
        for Frequent { answers, least } in
            frequent.iter_mut().filter(|own| own.answers.len() > MAX_FREQUENT)
        {
            *least =
                answers.select_nth_unstable_by_key(MAX_FREQUENT, |&[_, count]| !count).1[1] + 1;
            answers.retain(|[_, count]| count >= least);
            answers.shrink_to_fit();
        }
        Self { offsets, edges: distinct, frequent, spare_tables: Mutex::default() }
    }

    /// How many entities there are, with or without edges.
    pub fn entities(&self) -> usize {
        self.offsets.len() - 1
    }

    /// How many kinds of edge there are.
    pub fn kinds(&self) -> usize {
        self.frequent.len()
    }

    /// The edges from `entity`, each as its kind and the entity that it leads to.
    pub fn of(&self, entity: u32) -> &[[u32; 2]] {
        &self.edges
            [self.offsets[entity as usize] as usize..self.offsets[entity as usize + 1] as usize]
    }

    /// The answers of `query` that it holds, in order.
    pub fn answers(&self, query: Query) -> impl Iterator<Item = u32> {
        let edges = self.of(query.anchor);
        let from = |kind| edges.partition_point(|edge| edge[0] < kind);
        edges[from(query.kind())..from(query.kind() + 1)].iter().map(|edge| edge[1])
    }

    /// Whether it holds `answer` as one of `query`.
    pub fn has(&self, query: Query, answer: u32) -> bool {
        self.of(query.anchor).binary_search(&[query.kind(), answer]).is_ok()
    }

    /// Whether any edge joins two entities.
    pub fn joins(&self, mut pair: [u32; 2]) -> bool {
        pair.sort_by_key(|&entity| self.of(entity).len());
        self.of(pair[0]).iter().any(|edge| edge[1] == pair[1])
    }

    /// ULTRA's graph of relations, whose nodes are the kinds of edge here. Two of them are joined if they share
    /// an entity: as the heads of both, the tails of both, a head of the receiver and a tail of the sender, or the reverse.
    /// Each edge is its sender, which of those four it is, and its receiver.
    pub fn relation_graph(&self) -> Vec<[u32; 3]> {
        let count = self.kinds();
        let mut share_heads = vec![false; count * count];
        for entity in 0..self.entities() as u32 {
            let kinds = Vec::from_iter(
                self.of(entity).chunk_by(|a, b| a[0] == b[0]).map(|run| run[0][0] as usize),
            );
            for a in &kinds {
                kinds.iter().for_each(|b| share_heads[a * count + b] = true);
            }
        }
        let pairs = (0..count * count).filter(|&at| share_heads[at]);
        // The heads of a kind are the tails of its reverse.
        let edges = |[a, b]: [u32; 2]| [[b, 0, a], [b ^ 1, 1, a ^ 1], [b ^ 1, 2, a], [b, 3, a ^ 1]];
        pairs.flat_map(|at| edges([(at / count) as u32, (at % count) as u32])).collect()
    }
}
