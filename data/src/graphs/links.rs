//! The edges of a graph as examples: pairs of nodes that are linked, against pairs that are not.

use super::Graphs;
use crate::random::Key;
use crate::triples::Splitter;

/// The linked pairs, whatever their direction. A self-loop is no pair.
pub struct Links {
    /// The pairs of train, valid and test, each with its lower id first, in order.
    pub splits: [Vec<[u32; 2]>; 3],
    nodes: usize,
}

fn pair([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

/// The distinct pairs that `edges` link, in order, each with its lower id first.
pub(super) fn distinct_pairs(edges: &[[u32; 2]]) -> Vec<[u32; 2]> {
    let mut pairs: Vec<_> = edges.iter().copied().map(pair).collect();
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

impl Links {
    /// Splits the pairs as the files do, or else each by a hash of the seed and the ids of its nodes.
    pub fn new(graphs: &Graphs, splitter: &Splitter) -> Self {
        let pairs = |edges: &[[u32; 2]]| distinct_pairs(edges).into_iter().filter(|[a, b]| a != b);
        let mut splits: [Vec<_>; 3] = Default::default();
        if let Some(own) = &graphs.edge_splits {
            let edges = |positions: &[u32]| {
                Vec::from_iter(positions.iter().map(|&at| graphs.edges[at as usize]))
            };
            splits = own.each_ref().map(|positions| pairs(&edges(positions)).collect());
        } else {
            for pair in pairs(&graphs.edges) {
                let [a, b] = pair.map(|node| graphs.ids.label(node));
                splits[splitter.side(&a, &b) as usize].push(pair);
            }
        }
        Self { splits, nodes: graphs.nodes() }
    }

    /// Makes every pair one of training, so that all edges carry messages.
    pub fn hold_nothing_out(&mut self) {
        self.splits = [distinct_pairs(&self.splits.concat()), Vec::new(), Vec::new()];
    }

    /// The held-out pairs that are training pairs too.
    pub fn leaks(&self) -> impl Iterator<Item = [u32; 2]> {
        self.splits[1..].iter().flatten().copied().filter(|&pair| holds(&self.splits[..1], pair))
    }

    /// Whether an edge joins a pair of valid or test.
    pub fn is_held_out(&self, edge: [u32; 2]) -> bool {
        holds(&self.splits[1..], edge)
    }

    /// Up to `count` random pairs that none of the first `known` splits links. There are fewer only
    /// if nearly all pairs are linked.
    pub fn negatives(&self, key: Key, count: usize, known: usize) -> Vec<[u32; 2]> {
        const TRIES: u64 = 50;
        let draw = |at: u64| [0, 1].map(|end| key.at(2 * at + end).below(self.nodes as u64) as u32);
        let is_free = |&[a, b]: &[u32; 2]| a != b && !holds(&self.splits[..known], [a, b]);
        (0..TRIES * count as u64).map(draw).filter(is_free).take(count).collect()
    }
}

fn holds(splits: &[Vec<[u32; 2]>], edge: [u32; 2]) -> bool {
    splits.iter().any(|pairs| pairs.binary_search(&pair(edge)).is_ok())
}
