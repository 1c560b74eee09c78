//! GraphSAGE (Hamilton et al. 2017): `h'ᵢ = W₁ hᵢ + W₂ meanⱼ hⱼ`.

use crate::network::dense::Projection;
use crate::network::{GraphBatch, Input, Width, parameters::Scope};
use burn::module::Module;
use burn::tensor::Tensor;
use graphburn_kernels::Place::{Receiver, Sender};
use graphburn_kernels::Reduction;

#[derive(Module, Debug)]
pub struct Sage {
    own: Projection,
    neighbours: Projection,
}

impl Sage {
    pub fn new(mut scope: Scope, inputs: Width, outputs: usize) -> Self {
        Self {
            own: Projection::new(scope.at("own"), inputs, outputs),
            neighbours: Projection::new(scope.at("neighbours"), inputs, outputs),
        }
    }

    pub fn forward(&self, nodes: Input, batch: &GraphBatch) -> Tensor<2> {
        let mean = |rows| batch.edges.aggregate(Reduction::Mean, rows, Sender, Receiver);
        self.own.forward(nodes.clone()) + self.neighbours.around(nodes, mean)
    }
}
