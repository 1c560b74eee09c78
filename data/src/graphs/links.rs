//! The edges of a graph as examples: pairs of nodes that are linked, against pairs that are not.

use super::Graphs;
use crate::random::Key;
use crate::triples::Splitter;
use crate::{Kinds, Metagraph};
use rayon::prelude::*;

/// The pairs of one held-out split, as a data set gives them.
#[derive(Clone, Debug)]
pub struct GivenPairs {
    /// The pairs that are linked.
    pub linked: Vec<[u32; 2]>,
    /// The pairs that are not.
    pub others: Vec<[u32; 2]>,
    /// How many of the others each linked pair has for itself, in order, unless all share them.
    pub negatives_each: Option<usize>,
}

/// The linked pairs. A self-loop is no pair.
pub struct Links {
    /// The pairs of train, valid and test, in order. With no direction, each has its lower id first.
    pub splits: [Vec<[u32; 2]>; 3],
    /// The pairs of valid and test with their negatives, if the data gives those.
    pub given: Option<[GivenPairs; 2]>,
    /// Whether a pair differs from its reverse.
    pub is_directed: bool,
    /// The kinds that the edges join, from source to target.
    pub metagraph: Metagraph,
    nodes: usize,
    /// If nodes have kinds: those, and the nodes of each.
    kinds: Option<(Kinds, Vec<Vec<u32>>)>,
}

fn unordered([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

fn distinct(pairs: impl Iterator<Item = [u32; 2]>) -> Vec<[u32; 2]> {
    let mut pairs = Vec::from_iter(pairs);
    pairs.par_sort_unstable_by_key(|&[a, b]| u64::from(a) << 32 | u64::from(b));
    pairs.dedup();
    pairs
}

/// The distinct pairs that `edges` link, in order, each with its lower id first.
pub(crate) fn distinct_pairs(edges: &[[u32; 2]]) -> Vec<[u32; 2]> {
    distinct(edges.iter().copied().map(unordered))
}

impl Links {
    /// Splits the pairs as the files do, or by their first times, or else by a hash of the seed and the ids of
    /// their nodes. The last two give a pair and its reverse one side.
    pub fn new(graphs: &Graphs, is_directed: bool, splitter: &Splitter) -> Self {
        let kinds = graphs.ids.kinds();
        let mut links = Self {
            splits: Default::default(),
            given: graphs.given_pairs.clone(),
            is_directed,
            metagraph: kinds
                .map(|kinds| Metagraph::of(kinds, graphs.edges.iter().copied()))
                .unwrap_or_default(),
            nodes: graphs.nodes(),
            kinds: kinds.map(|kinds| (kinds.clone(), kinds.members())),
        };
        let pairs = |edges: &[[u32; 2]]| {
            distinct(edges.iter().map(|&edge| links.pair(edge)).filter(|[a, b]| a != b))
        };
        let at = |positions: &Vec<u32>| {
            pairs(&Vec::from_iter(positions.iter().map(|&at| graphs.edges[at as usize])))
        };
        let mut splits: [Vec<_>; 3] = Default::default();
        if let Some([valid, test]) = &graphs.given_pairs {
            splits = [&graphs.edges, &valid.linked, &test.linked].map(|edges| pairs(edges));
        } else if let Some(own) = &graphs.edge_splits {
            splits = own.each_ref().map(at);
        } else if let Some(times) = &graphs.times {
            splits = splitter.by_time(&first_times(&graphs.edges, times)).each_ref().map(at);
            // An edge with no time trains.
            splits[0] = pairs(&graphs.edges)
                .into_iter()
                .filter(|&pair| !holds(&splits[1..], pair))
                .collect();
        } else {
            for pair in pairs(&graphs.edges) {
                let [a, b] = pair.map(|node| graphs.ids.label(node));
                splits[splitter.side(&a, &b) as usize].push(pair);
            }
        }
        links.splits = splits;
        links
    }

    /// The example that an edge is.
    fn pair(&self, edge: [u32; 2]) -> [u32; 2] {
        if self.is_directed { edge } else { unordered(edge) }
    }

    /// Makes every pair one of training, so that all edges carry messages.
    pub fn hold_nothing_out(&mut self) {
        self.splits = [distinct(self.splits.concat().into_iter()), Vec::new(), Vec::new()];
    }

    /// The held-out pairs that are training pairs too.
    pub fn leaks(&self) -> impl Iterator<Item = [u32; 2]> {
        self.splits[1..].iter().flatten().copied().filter(|&pair| holds(&self.splits[..1], pair))
    }

    /// Whether an edge must carry no message, since it joins a pair of valid or test.
    pub fn is_held_out(&self, edge: [u32; 2]) -> bool {
        self.given.is_none() && holds(&self.splits[1..], self.pair(edge))
    }

    /// A random pair for each of `linked`, of the same kinds, that none of the first `known` splits links.
    /// There are fewer only if nearly all pairs are linked.
    pub fn negatives(&self, key: Key, linked: &[[u32; 2]], known: usize) -> Vec<[u32; 2]> {
        const TRIES: u64 = 50;
        let is_free =
            |&[a, b]: &[u32; 2]| a != b && !holds(&self.splits[..known], self.pair([a, b]));
        let Some((kinds, members)) = &self.kinds else {
            let draw =
                |at: u64| [0, 1].map(|end| key.at(2 * at + end).below(self.nodes as u64) as u32);
            return (0..TRIES * linked.len() as u64)
                .map(draw)
                .filter(is_free)
                .take(linked.len())
                .collect();
        };
        let like = |node: u32, key: Key| {
            let members = &members[kinds.of[node as usize] as usize];
            members[key.below(members.len() as u64) as usize]
        };
        let negative = |(at, &[a, b]): (u64, &[u32; 2])| {
            (0..TRIES)
                .map(|attempt| key.at(at).at(attempt))
                .map(|key| [like(a, key.at(0)), like(b, key.at(1))])
                .find(is_free)
        };
        (0..).zip(linked).filter_map(negative).collect()
    }

    /// The negatives of a step of training. With a direction, some are the reverses of links, which
    /// random pairs would hardly ever be.
    pub fn training_negatives(&self, key: Key) -> Vec<[u32; 2]> {
        const REVERSED: f32 = 0.25;
        let linked = &self.splits[0];
        let mut negatives = self.negatives(key, linked, 1);
        let kind = |node: u32| self.kinds.as_ref().map(|(kinds, _)| kinds.of[node as usize]);
        for (at, (negative, &[a, b])) in
            (0..).zip(negatives.iter_mut().zip(linked)).filter(|_| self.is_directed)
        {
            if key.named("reverse").at(at).unit() < REVERSED
                && kind(a) == kind(b)
                && !holds(&self.splits[..1], [b, a])
            {
                *negative = [b, a];
            }
        }
        negatives
    }
}

/// For each edge, the first time that its two nodes were joined, in either direction.
fn first_times(edges: &[[u32; 2]], times: &[f64]) -> Vec<f64> {
    let mut firsts = foldhash::HashMap::<_, f64>::default();
    for (&edge, &time) in edges.iter().zip(times) {
        firsts.entry(unordered(edge)).and_modify(|first| *first = first.min(time)).or_insert(time);
    }
    edges.iter().map(|&edge| firsts.get(&unordered(edge)).copied().unwrap_or(f64::NAN)).collect()
}

fn holds(splits: &[Vec<[u32; 2]>], pair: [u32; 2]) -> bool {
    splits.iter().any(|pairs| pairs.binary_search(&pair).is_ok())
}
