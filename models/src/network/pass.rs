//! What makes a pass in training differ from one that predicts.

use super::Block;
use burn::tensor::Tensor;
use graphburn_kernels::Population;

/// One pass through a network.
#[derive(Default)]
pub struct Pass {
    training: Option<Training>,
    /// The layer that it has reached.
    pub(super) layer: usize,
    /// The new value of each running statistic, by its name.
    pub statistics: Vec<(String, Tensor<2>)>,
}

/// What a pass in training needs.
#[derive(Clone)]
pub struct Training {
    /// Decides all dropout.
    pub key: u64,
    /// The real receivers of each block. Only a batch norm needs these three.
    pub nodes: Vec<Population>,
    /// The real edges of whole graphs.
    pub edges: Option<Population>,
    /// The real graphs.
    pub graphs: Option<Population>,
}

/// What the rows of a matrix stand for.
#[derive(Clone, Copy, Debug)]
pub enum Rows {
    Nodes,
    Edges,
    Graphs,
}

impl Pass {
    /// A pass with dropout and batch statistics. The default has neither.
    pub fn training(training: Training) -> Self {
        Self { training: Some(training), ..Self::default() }
    }

    /// The rate and the key of the next dropout.
    pub(super) fn mask(&mut self, rate: f32) -> (f32, u64) {
        let Some(Training { key, .. }) = &mut self.training else { return (0.0, 0) };
        // A step of Knuth's congruential generator, which the kernel then hashes.
        *key = key.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (rate, *key)
    }

    pub(super) fn dropout(&mut self, rows: Tensor<2>, rate: f32) -> Tensor<2> {
        let (rate, key) = self.mask(rate);
        graphburn_kernels::dropout(rows, rate, key)
    }

    /// The same for the receivers of `block`.
    pub(super) fn dropout_nodes(&mut self, rows: Tensor<2>, block: &Block, rate: f32) -> Tensor<2> {
        let ((rate, key), ids) = (self.mask(rate), block.identities.as_ref());
        graphburn_kernels::dropout_by(rows, ids.map(|ids| &ids.receivers), rate, key)
    }

    /// The same after adding `bias` and a ReLU.
    pub(super) fn activate(
        &mut self,
        rows: Tensor<2>,
        bias: Option<Tensor<2>>,
        block: &Block,
        rate: f32,
    ) -> Tensor<2> {
        let ((rate, key), ids) = (self.mask(rate), block.identities.as_ref());
        graphburn_kernels::activate(rows, bias, ids.map(|ids| &ids.receivers), rate, key)
    }

    pub(super) fn population(&self, rows: Rows) -> Option<&Population> {
        self.training.as_ref().and_then(|training| match rows {
            Rows::Nodes => training.nodes.get(self.layer).or(training.nodes.first()),
            Rows::Edges => training.edges.as_ref(),
            Rows::Graphs => training.graphs.as_ref(),
        })
    }
}
