//! One pass through a network: the values of its parameters, and what training adds to them.

use super::{Block, Param};
use burn::tensor::Tensor;
use graphburn_kernels::Population;

/// The state of one forward pass.
pub struct Pass {
    values: Vec<Tensor<2>>,
    training: Option<Training>,
    /// The layer that the pass has reached.
    pub(super) layer: usize,
    /// The new value of each running statistic.
    pub statistics: Vec<(Param, Tensor<2>)>,
}

/// What dropout and batch norms need in a training pass.
#[derive(Clone)]
pub struct Training {
    /// Decides all dropout.
    pub key: u64,
    /// The real receivers of each block, if there is a batch norm.
    pub nodes: Vec<Population>,
    /// The real edges of whole graphs, if there is a batch norm.
    pub edges: Option<Population>,
    /// The real graphs, if there is a batch norm.
    pub graphs: Option<Population>,
}

/// What the rows of a matrix stand for.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Rows {
    Nodes,
    Edges,
    Graphs,
}

/// One use of dropout.
#[derive(Clone, Copy, Default)]
pub(super) struct Mask {
    pub rate: f32,
    pub key: u64,
}

impl Pass {
    /// A pass with no dropout and with running statistics, over the `values` of all parameters.
    pub fn inference(values: Vec<Tensor<2>>) -> Self {
        Self { values, training: None, layer: 0, statistics: Vec::new() }
    }

    /// A pass with dropout and batch statistics, over the `values` of all parameters.
    pub fn training(values: Vec<Tensor<2>>, training: Training) -> Self {
        Self { training: Some(training), ..Self::inference(values) }
    }

    /// The values of one parameter.
    pub fn value(&self, param: Param) -> Tensor<2> {
        self.values[param.0].clone()
    }

    /// Draws the mask of the next dropout.
    pub(super) fn mask(&mut self, rate: f32) -> Mask {
        let Some(Training { key, .. }) = &mut self.training else { return Mask::default() };
        // A step of Knuth's congruential generator, which the kernel then hashes.
        *key = key.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        Mask { rate, key: *key }
    }

    /// Applies dropout to rows by their positions.
    pub fn dropout(&mut self, rows: Tensor<2>, rate: f32) -> Tensor<2> {
        let Mask { rate, key } = self.mask(rate);
        graphburn_kernels::dropout(rows, rate, key)
    }

    /// Applies dropout to the rows of the receivers of `block`.
    pub fn dropout_nodes(&mut self, rows: Tensor<2>, block: &Block, rate: f32) -> Tensor<2> {
        let Mask { rate, key } = self.mask(rate);
        graphburn_kernels::dropout_by(rows, block.receiver_ids(), rate, key)
    }

    /// `dropout(ReLU(rows + bias))` for the receivers of `block`, in one kernel.
    pub fn activate(
        &mut self,
        rows: Tensor<2>,
        bias: Option<Param>,
        block: &Block,
        rate: f32,
    ) -> Tensor<2> {
        let Mask { rate, key } = self.mask(rate);
        let bias = bias.map(|bias| self.value(bias));
        graphburn_kernels::activate(rows, bias, block.receiver_ids(), rate, key)
    }

    pub(super) fn population(&self, rows: Rows) -> Option<&Population> {
        self.training.as_ref().and_then(|training| match rows {
            Rows::Nodes => training.nodes.get(self.layer).or(training.nodes.first()),
            Rows::Edges => training.edges.as_ref(),
            Rows::Graphs => training.graphs.as_ref(),
        })
    }
}
