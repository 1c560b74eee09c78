//! A layer that another crate defines.

use crate::network::dense::Projection;
use crate::network::{Block, Input, Width, parameters::Scope};
use burn::module::Module;
use burn::tensor::Tensor;
use graphburn_kernels::Adjacency;
use std::fmt::Debug;
use std::sync::Arc;

/// One round of messages. The network adds a bias or a batch norm, and between layers a ReLU and dropout.
pub trait Convolution: Debug + Send + Sync {
    /// The shape of each matrix that a layer of these widths learns.
    fn weights(&self, inputs: usize, outputs: usize) -> Vec<[usize; 2]>;

    /// The new rows of the receivers of `edges`. These are the first of the senders: all of them,
    /// unless the graph is sampled. It must use each of its `weights`.
    ///
    /// # Shapes
    /// - `senders`: `[senders, inputs]`
    /// - result: `[receivers, outputs]`
    fn forward(&self, weights: &[Tensor<2>], senders: Tensor<2>, edges: &Adjacency) -> Tensor<2>;
}

#[derive(Module, Debug)]
pub struct Custom {
    #[module(skip)]
    convolution: Arc<dyn Convolution>,
    /// Makes sparse features dense.
    encoder: Option<Projection>,
    weights: Vec<Tensor<2>>,
}

impl Custom {
    /// Sparse inputs are first brought to the width `dim`.
    pub fn new(
        mut scope: Scope,
        convolution: Arc<dyn Convolution>,
        inputs: Width,
        [dim, outputs]: [usize; 2],
    ) -> Self {
        let encoder = inputs.is_sparse.then(|| Projection::new(scope.at("encoder"), inputs, dim));
        let shapes =
            convolution.weights(if inputs.is_sparse { dim } else { inputs.columns }, outputs);
        let matrix = |(index, shape)| scope.matrix(&format!("weight{index}"), shape);
        Self { weights: shapes.into_iter().enumerate().map(matrix).collect(), convolution, encoder }
    }

    pub fn forward(&self, nodes: Input, block: &Block) -> Tensor<2> {
        let senders = match (nodes, &self.encoder) {
            (Input::Dense(rows), _) => rows,
            (sparse, encoder) => encoder.as_ref().expect("it was made for these").forward(sparse),
        };
        self.convolution.forward(&self.weights, senders, &block.edges)
    }
}
