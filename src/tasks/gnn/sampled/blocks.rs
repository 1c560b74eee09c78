//! Puts sampled edges on a device, in the form that a layer needs.

use super::Sampled;
use super::features::Features;
use crate::error::Result;
use crate::store::{Rows, padded_matrix};
use crate::tasks::gnn::GnnData;
use graphburn_data::graphs::{Encoding, partition};
use graphburn_data::random::Key;
use graphburn_kernels::{Adjacency, Place, RowIds};
use graphburn_models::network::{Block, Identities, Relations, Weighting};

/// A number for a pair of ids, by which dropout knows it on any worker.
pub fn pair_id(first: u32, second: u32) -> u32 {
    Key::new(first.into()).at(second.into()).bits() as u32
}

/// For each kind of node, or for all if they have no kinds, the relation in which it reads its own row.
pub fn own_relations(data: &GnnData) -> Vec<Option<u32>> {
    let place = |kind: Option<&str>| {
        let name = Encoding::own_relation(kind);
        data.signature
            .encoding
            .relations()
            .iter()
            .position(|own| *own == name)
            .map(|place| place as u32)
    };
    match data.ids.kinds() {
        Some(kinds) => kinds.names.iter().map(|name| place(Some(name))).collect(),
        None => vec![place(None)],
    }
}

/// The distinct ones among `kinds`, and the place there of each.
fn distinct(kinds: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let mut distinct = kinds.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    let places =
        kinds.iter().map(|kind| distinct.partition_point(|other| other < kind) as u32).collect();
    (distinct, places)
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
        let relations = kinds
            .filter(|_| needs.relations)
            .map(|kinds| self.relations(&block, nodes, kinds, sizes));
        let (edges, features) = match kinds {
            _ if needs.relations => (Adjacency::new([], sizes), None),
            None => (Adjacency::new(ends, sizes), None),
            Some(rows) => {
                let (distinct, places) = distinct(&block.kinds);
                let kinds = (places, distinct.len().max(1));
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
        Ok(Block {
            edges,
            weights,
            kinds: features,
            relations: relations.transpose()?,
            identities: Some(identities),
        })
    }

    /// The edges by their relations, with one from each receiver to itself. A relation that the run does not
    /// know carries nothing.
    fn relations(
        &self,
        block: &partition::Block,
        nodes: &[u32],
        kinds: &Features,
        sizes: [usize; 2],
    ) -> Result<Relations> {
        let (distinct, places) = distinct(&block.kinds);
        let one_hot = kinds.matrix(&distinct)?;
        let related = |(at, (&[sender, receiver], place)): (usize, (&[u32; 2], u32))| {
            let (relation, _) = one_hot.row(place as usize).next()?;
            Some(([sender, receiver, relation], block.weights.get(at).copied().unwrap_or(1.0)))
        };
        let own = |(place, &node): (u32, &u32)| {
            let kind = self.data.ids.kinds().map_or(0, |kinds| kinds.of[node as usize]);
            Some(([place, place, self.own_relations[kind as usize]?], 1.0))
        };
        let edges = block.edges.iter().zip(places).enumerate().filter_map(related);
        let loops = (0..).zip(&nodes[..block.receivers]).filter_map(own);
        Ok(Relations::new(edges.chain(loops).collect(), sizes))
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
