//! A block's edges by their relations, each of which has a matrix of its own.
//!
//! The edges of one relation that reach one node are a *bundle*. Its mean is taken first, and so is multiplied
//! once. Bundles lie in equal *tiles* of one relation each, so that one grouped product serves all relations.

use burn::tensor::Tensor;
use graphburn_kernels::Place::{Receiver, Sender};
use graphburn_kernels::{Adjacency, Metric, Selection, grouped_pairwise};
use std::fmt;

/// A relation has about so many tiles, of which the last is half padding.
const TILES_PER_RELATION: usize = 8;
/// A tile has at least so many bundles, since each needs a copy of its matrix.
const LEAST_TILE: usize = 32;

/// Edges that each have a relation. A clone shares them.
#[derive(Clone)]
pub struct Relations {
    /// Each edge sends to its bundle, with its share in the mean.
    collect: Adjacency,
    /// Each bundle sends to its node.
    deliver: Adjacency,
    /// The relation of each tile.
    tiles: Selection,
    tile_count: usize,
}

impl Relations {
    /// Takes each edge as `[sender, receiver, relation]` with its weight, and how many senders and receivers there are.
    pub fn new(mut edges: Vec<([u32; 3], f32)>, [senders, receivers]: [usize; 2]) -> Self {
        edges.sort_by_key(|&([_, receiver, relation], _)| (relation, receiver));
        let bundles = Vec::from_iter(edges.chunk_by(|a, b| a.0[1..] == b.0[1..]));
        let relations = Vec::from_iter(bundles.chunk_by(|a, b| a[0].0[2] == b[0].0[2]));
        let tile = (bundles.len() / (TILES_PER_RELATION * relations.len().max(1)))
            .max(1)
            .next_multiple_of(LEAST_TILE);
        let mut tiles = Vec::new();
        let mut collected = Vec::new();
        let mut shares = Vec::new();
        let mut delivered = Vec::new();
        for bundles in relations {
            for (row, bundle) in ((tiles.len() * tile) as u32..).zip(bundles) {
                let total =
                    bundle.iter().map(|(_, weight)| weight).sum::<f32>().max(f32::MIN_POSITIVE);
                collected.extend(bundle.iter().map(|&([sender, ..], _)| [sender, row]));
                shares.extend(bundle.iter().map(|(_, weight)| weight / total));
                delivered.push([row, bundle[0].0[1]]);
            }
            tiles.extend(std::iter::repeat_n(bundles[0][0].0[2], bundles.len().div_ceil(tile)));
        }
        tiles.resize(tiles.len().max(1), 0);
        let rows = tiles.len() * tile;
        Self {
            collect: Adjacency::weighted(collected, shares, [senders, rows]),
            deliver: Adjacency::new(delivered, [rows, receivers]),
            tile_count: tiles.len(),
            tiles: Selection::new(tiles),
        }
    }

    /// For each receiver, the sum over its relations of the relation's matrix times the mean of its senders.
    ///
    /// # Shapes
    /// - `senders`: `[senders, inputs]`
    /// - `matrices`: `[relations × outputs, inputs]`
    /// - result: `[receivers, outputs]`
    pub fn convolve(&self, senders: Tensor<2>, matrices: Tensor<2>, outputs: usize) -> Tensor<2> {
        let [rows, inputs] = matrices.dims();
        let matrices = matrices.reshape([rows / outputs, outputs * inputs]);
        let means = self.collect.scaled_sum(senders, Sender, Receiver);
        let matrices = self.tiles.of(matrices).reshape([self.tile_count * outputs, inputs]);
        let messages = grouped_pairwise(Metric::Dot, means, matrices, self.tile_count);
        self.deliver.sum(messages, Sender, Receiver)
    }
}

impl fmt::Debug for Relations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Relations of {} edges", self.collect.count())
    }
}
