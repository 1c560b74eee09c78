//! Puts sampled edges on a device, in the form that a layer needs.

use super::Sampled;
use super::features::Features;
use crate::error::Result;
use crate::store::{Rows, padded_matrix};
use graphburn_data::graphs::partition;
use graphburn_data::random::Key;
use graphburn_kernels::{Adjacency, Place, RowIds};
use graphburn_models::network::{Block, Identities, Weighting};

/// A number for a pair of ids, by which dropout knows it on any worker.
pub fn pair_id(first: u32, second: u32) -> u32 {
    Key::new(first.into()).at(second.into()).bits() as u32
}

impl Sampled {
    /// `nodes` are the ids of its senders. Edge features come from `kinds`, each kind once.
    pub(super) fn block(
        &self,
        mut block: partition::Block,
        nodes: &[u32],
        kinds: Option<&Features>,
    ) -> Result<Block> {
        let needs = self.data.needs();
        let receivers = block.receivers;
        let is_weighted = self.data.signature.encoding.is_weighted;
        if needs.self_loops {
            let mut is_kept = block.edges.iter().map(|[sender, receiver]| sender != receiver);
            block.weights.retain(|_| is_kept.next() == Some(true));
            block.weights.extend(std::iter::repeat_n(1.0, receivers).filter(|_| is_weighted));
            block.edges.retain(|[sender, receiver]| sender != receiver);
            block.edges.extend((0..receivers as u32).map(|node| [node; 2]));
        }
        let ends = block.edges.iter().copied();
        let sizes = [block.senders.max(1), block.receivers.max(1)];
        let (edges, features) = match kinds {
            None => (Adjacency::new(ends, sizes), None),
            Some(rows) => {
                let mut distinct = block.kinds.clone();
                distinct.sort_unstable();
                distinct.dedup();
                let place = |kind| distinct.partition_point(|other| other < kind) as u32;
                let kinds = (block.kinds.iter().map(place).collect(), distinct.len().max(1));
                let edges = Adjacency::with_kinds(ends, sizes, kinds, block.edges.len().max(1));
                (edges, Some(rows.input(rows.pull(&distinct)?)?))
            }
        };
        let weights = match needs.weighting {
            Weighting::Symmetric => {
                Some(self.symmetric_weights(&block, &edges.degrees(Place::Receiver), nodes))
            }
            weighting => weighting.of(&edges, is_weighted.then_some(&block.weights)),
        };
        let shape = [edges.rows(Place::Edge), 1];
        let weights =
            weights.map(|weights| padded_matrix(weights, shape, &self.worker.processor.device));
        let id = |place: u32| nodes[place as usize];
        let attended = block
            .edges
            .iter()
            .filter(|_| needs.edge_dropout)
            .map(|&[from, to]| pair_id(id(from), id(to)));
        let identities = Identities {
            receivers: RowIds::new(nodes[..receivers].iter().copied()),
            edges: RowIds::new(attended),
        };
        Ok(Block { edges, weights, kinds: features, identities: Some(identities) })
    }

    /// The weights that the edges have in the whole graph, with a node's sampled neighbours
    /// standing in for all of its own.
    fn symmetric_weights(
        &self,
        block: &partition::Block,
        sampled: &[u32],
        nodes: &[u32],
    ) -> Vec<f32> {
        let graph = &self.sampler.graph;
        let strengths = Vec::from_iter(nodes.iter().map(|&node| graph.strength(node)));
        let degrees =
            Vec::from_iter(nodes[..block.receivers].iter().map(|&node| graph.degree(node) as f32));
        let weight = |(edge, &[from, to]): (usize, &[u32; 2])| {
            let [sender, receiver] = [from, to].map(|node| strengths[node as usize]);
            let stands_for = if from == to {
                1.0
            } else {
                degrees[to as usize] / (sampled[to as usize] - 1) as f32
            };
            let own = block.weights.get(edge).copied().unwrap_or(1.0);
            own * stands_for * ((sender + 1.0) * (receiver + 1.0)).sqrt().recip()
        };
        block.edges.iter().enumerate().map(weight).collect()
    }
}
