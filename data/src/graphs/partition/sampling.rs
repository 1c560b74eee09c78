//! Neighbour sampling: an owner draws the edges of its nodes, and whoever asked makes a block of them.

use super::{Partition, Source};
use crate::random::Key;
use rayon::prelude::*;

/// Nodes in one task.
const TASK: usize = 1024;

/// How many of a node's edges to take.
#[derive(Clone, Copy, Debug)]
pub enum Fanout {
    /// Every one.
    All,
    /// So many different ones, or all if there are fewer.
    Distinct(usize),
    /// Exactly so many, with replacement, unless there are none.
    Repeating(usize),
}

impl Fanout {
    /// Adds the positions of the chosen among `degree` edges.
    fn choose(self, degree: usize, key: Key, chosen: &mut Vec<usize>) {
        /// Up to here, searching the chosen is quicker than a pass over all.
        const FEW: usize = 64;
        let (first, below) = (chosen.len(), |at: usize, bound: usize| {
            key.at(at as u64).below(bound as u64) as usize
        });
        match self {
            Self::Repeating(count) if degree > 0 => {
                chosen.extend((0..count).map(|at| below(at, degree)))
            }
            // Floyd's algorithm.
            Self::Distinct(count @ ..=FEW) if count < degree => {
                for last in degree - count..degree {
                    let drawn = below(last, last + 1);
                    chosen.push(if chosen[first..].contains(&drawn) { last } else { drawn });
                }
            }
            // Knuth's selection sampling.
            Self::Distinct(count) if count < degree => {
                for at in 0..degree {
                    if below(at, degree - at) < count - (chosen.len() - first) {
                        chosen.push(at);
                    }
                }
            }
            _ => chosen.extend(0..degree),
        }
    }
}

/// Edges of some nodes, one node after another.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draw {
    /// How many each node has.
    pub counts: Vec<u32>,
    /// Of each edge.
    pub senders: Vec<u32>,
    /// Empty if edges have no features.
    pub kinds: Vec<u32>,
}

impl Partition {
    /// Draws edges of nodes in its open parts. A node's depend only on `key` and its id.
    pub fn draw(&self, nodes: &[u32], fanout: Fanout, key: Key) -> Vec<Draw> {
        let draw = |nodes: &[u32]| {
            // Each pass has reads that do not depend on each other, so their cache misses overlap.
            let lists: Vec<_> = nodes.iter().map(|&node| self.edges(node)).collect();
            let (mut draw, mut chosen) = (Draw::default(), Vec::new());
            for (&node, [senders, _]) in nodes.iter().zip(&lists) {
                let before = chosen.len();
                fanout.choose(senders.len(), key.at(node.into()), &mut chosen);
                draw.counts.push((chosen.len() - before) as u32);
            }
            let mut rest = &chosen[..];
            draw.senders.reserve(chosen.len());
            for (&count, [senders, kinds]) in draw.counts.iter().zip(lists) {
                let own = rest.split_off(..count as usize).unwrap_or_default();
                draw.senders.extend(own.iter().map(|&at| senders[at]));
                if !kinds.is_empty() {
                    draw.kinds.extend(own.iter().map(|&at| kinds[at]));
                }
            }
            draw
        };
        nodes.par_chunks(TASK).map(draw).collect()
    }
}

/// The edges into the first nodes of a [`Frontier`], by their places in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// How many of its nodes send, and how many receive. The receivers are senders too.
    pub rows: [usize; 2],
    /// Each as `[sender, receiver]`, in the order of receivers.
    pub edges: Vec<[u32; 2]>,
    /// As in a [`Draw`].
    pub kinds: Vec<u32>,
}

/// The distinct nodes that sampling has reached, in the order it did.
pub struct Frontier {
    nodes: Vec<u32>,
    /// For each node of the graph its place plus 1, or 0. Zeros take no memory.
    places: Vec<u32>,
}

impl Frontier {
    /// For a graph of so many nodes.
    pub fn new(nodes: usize) -> Self {
        Self { nodes: Vec::new(), places: vec![0; nodes] }
    }

    /// Those reached so far.
    pub fn nodes(&self) -> &[u32] {
        &self.nodes
    }

    /// Forgets all but these seeds, which must be distinct.
    pub fn restart(&mut self, seeds: &[u32]) {
        self.nodes.iter().for_each(|&node| self.places[node as usize] = 0);
        (1..).zip(seeds).for_each(|(place, &node)| self.places[node as usize] = place);
        self.nodes.clear();
        self.nodes.extend(seeds);
    }

    /// Takes the edges of all its nodes, in order, and grows by their senders.
    pub fn grow(&mut self, draws: &[Draw]) -> Block {
        let (receivers, count) =
            (self.nodes.len(), draws.iter().map(|draw| draw.senders.len()).sum());
        let (mut edges, mut reached) = (Vec::with_capacity(count), receivers);
        self.nodes.resize(receivers + count + 1, 0);
        // Whether a sender is new is a toss-up, so there is no branch on it.
        for &sender in draws.iter().flat_map(|draw| &draw.senders) {
            let place = &mut self.places[sender as usize];
            self.nodes[reached] = sender;
            reached += usize::from(*place == 0);
            *place = std::hint::select_unpredictable(*place == 0, reached as u32, *place);
            edges.push([*place - 1, 0]);
        }
        self.nodes.truncate(reached);
        let mut rest = &mut edges[..];
        for (receiver, &count) in (0..).zip(draws.iter().flat_map(|draw| &draw.counts)) {
            rest.split_off_mut(..count as usize)
                .into_iter()
                .flatten()
                .for_each(|edge| edge[1] = receiver);
        }
        Block {
            rows: [reached, receivers],
            edges,
            kinds: draws.iter().flat_map(|draw| &draw.kinds).copied().collect(),
        }
    }
}
