//! Neighbour sampling: an owner draws the edges of its nodes, and whoever asked makes a block of them.

use super::Partition;
use crate::random::Key;
use rayon::prelude::*;

/// Nodes in one task.
const TASK: usize = 1024;

/// How many of a node's edges to take.
#[derive(Clone, Copy, Debug)]
pub enum Fanout {
    /// Every one.
    All,
    /// So many different edges, or all if there are fewer.
    Distinct(usize),
    /// Exactly so many, with replacement, unless there are none.
    Repeating(usize),
}

impl Fanout {
    /// Fills the empty `chosen` with positions among `degree` edges.
    fn choose(self, degree: usize, key: Key, chosen: &mut Vec<usize>) {
        /// Up to here, searching the chosen is quicker than a pass over all.
        const FEW: usize = 64;
        let below = |at: usize, bound: usize| key.at(at as u64).below(bound as u64) as usize;
        match self {
            Self::Repeating(count) if degree > 0 => {
                chosen.extend((0..count).map(|at| below(at, degree)))
            }
            // Floyd's algorithm.
            Self::Distinct(count @ ..=FEW) if count < degree => {
                for last in degree - count..degree {
                    let drawn = below(last, last + 1);
                    let is_taken =
                        chosen.iter().fold(false, |is_taken, &at| is_taken | (at == drawn));
                    chosen.push(std::hint::select_unpredictable(is_taken, last, drawn));
                }
            }
            // Knuth's selection sampling.
            Self::Distinct(count) if count < degree => {
                for at in 0..degree {
                    if below(at, degree - at) < count - chosen.len() {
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
    /// The sender of each edge.
    pub senders: Vec<u32>,
    /// Empty if edges have no features.
    pub kinds: Vec<u32>,
    /// The bits of each weight, or none if edges have no weights.
    pub weights: Vec<u32>,
}

impl Partition {
    /// Draws edges of nodes in its open parts. A node's depend only on `key` and its id.
    pub fn draw(&self, nodes: &[u32], fanout: Fanout, key: Key) -> Vec<Draw> {
        let owners = &self.owners[..];
        let places = &self.places[..];
        let parts = Vec::from_iter(self.parts.iter().map(|part| {
            part.get()
                .map(|part| {
                    (&part.offsets[..], &part.senders[..], &part.kinds[..], part.weights.as_deref())
                })
                .unwrap_or_default()
        }));
        let draw = |nodes: &[u32]| {
            // Each pass has reads that do not depend on each other, so their cache misses overlap.
            let tiers = Vec::from_iter(nodes.iter().map(|&node| {
                (&parts[usize::from(owners[node as usize])], places[node as usize] as usize)
            }));
            let ranges = Vec::from_iter(tiers.iter().map(|&((offsets, ..), place)| {
                offsets[place] as usize..offsets[place + 1] as usize
            }));
            let mut counts = Vec::new();
            let mut chosen = Vec::new();
            let mut senders = Vec::new();
            let mut kinds = Vec::new();
            let mut weights = Vec::new();
            for ((&node, ((_, all_senders, all_kinds, all_weights), _)), range) in
                nodes.iter().zip(tiers).zip(ranges)
            {
                fanout.choose(range.len(), key.at(node.into()), &mut chosen);
                counts.push(chosen.len() as u32);
                senders.extend(chosen.iter().map(|&at| &all_senders[range.start + at]));
                if !all_kinds.is_empty() {
                    kinds.extend(chosen.iter().map(|&at| &all_kinds[range.start + at]));
                }
                if let Some(all) = all_weights {
                    weights.extend(chosen.iter().map(|&at| all[range.start + at].to_bits()));
                }
                chosen.clear();
            }
            let [senders, kinds] =
                [senders, kinds].map(|places: Vec<&u32>| places.iter().map(|&&id| id).collect());
            Draw { counts, senders, kinds, weights }
        };
        nodes.par_chunks(TASK).map(draw).collect()
    }
}

/// The edges into the first nodes of a [`Frontier`], by their places in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// How many of the nodes send.
    pub senders: usize,
    /// How many of the nodes receive. They are senders too.
    pub receivers: usize,
    /// The edges, each as `[sender, receiver]`, in the order of receivers.
    pub edges: Vec<[u32; 2]>,
    /// The kind of each edge, if edges have features.
    pub kinds: Vec<u32>,
    /// The weight of each edge, if edges have weights.
    pub weights: Vec<f32>,
}

/// The distinct nodes that sampling has reached, in the order it did.
pub struct Frontier {
    nodes: Vec<u32>,
    /// A bit for each node of the graph, which is few enough to stay in a core's cache.
    is_reached: Vec<u64>,
    /// The place of each node of the graph, if it is reached.
    places: Vec<u32>,
}

impl Frontier {
    /// An empty frontier for a graph of so many nodes.
    pub fn new(nodes: usize) -> Self {
        Self { nodes: Vec::new(), is_reached: vec![0; nodes.div_ceil(64)], places: vec![0; nodes] }
    }

    /// The nodes reached so far.
    pub fn nodes(&self) -> &[u32] {
        &self.nodes
    }

    /// Forgets all but these seeds, which must be distinct.
    pub fn restart(&mut self, seeds: &[u32]) {
        self.nodes.drain(..).for_each(|node| self.is_reached[node as usize / 64] = 0);
        self.reach(seeds);
    }

    fn reach(&mut self, nodes: &[u32]) {
        let first = self.nodes.len();
        let mut count = self.nodes.len();
        self.nodes.resize(first + nodes.len(), 0);
        // Whether a node is new is a toss-up, so there is no branch on it.
        for &node in nodes {
            let word = &mut self.is_reached[node as usize / 64];
            self.nodes[count] = node;
            count += usize::from(*word >> (node % 64) & 1 == 0);
            *word |= 1 << (node % 64);
        }
        self.nodes.truncate(count);
        (first as u32..)
            .zip(&self.nodes[first..])
            .for_each(|(place, &node)| self.places[node as usize] = place);
    }

    /// Takes the edges of all its nodes, in order, and grows by their senders.
    pub fn grow(&mut self, draws: &[Draw]) -> Block {
        let receivers = self.nodes.len();
        draws.iter().for_each(|draw| self.reach(&draw.senders));
        let mut edges = vec![[0; 2]; draws.iter().map(|draw| draw.senders.len()).sum()];
        let mut rest = &mut edges[..];
        let mut next = 0;
        let tasks = Vec::from_iter(draws.iter().map(|draw| {
            next += draw.counts.len() as u32;
            (
                draw,
                next - draw.counts.len() as u32,
                rest.split_off_mut(..draw.senders.len()).unwrap_or_default(),
            )
        }));
        tasks.into_par_iter().for_each(|(draw, first, mut edges)| {
            edges
                .iter_mut()
                .zip(&draw.senders)
                .for_each(|(edge, &sender)| edge[0] = self.places[sender as usize]);
            for (receiver, &count) in (first..).zip(&draw.counts) {
                edges
                    .split_off_mut(..count as usize)
                    .unwrap_or_default()
                    .iter_mut()
                    .for_each(|edge| edge[1] = receiver);
            }
        });
        let kinds = draws.iter().flat_map(|draw| &draw.kinds).copied().collect();
        let weights =
            draws.iter().flat_map(|draw| &draw.weights).copied().map(f32::from_bits).collect();
        Block { senders: self.nodes.len(), receivers, edges, kinds, weights }
    }
}
