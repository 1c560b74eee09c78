//! GraphSAGE (Hamilton et al. 2017): `h'ᵢ = W₁ hᵢ + W₂ meanⱼ hⱼ`.

use crate::network::dense::Projection;
use crate::network::{Block, Input, Width, parameters::Scope};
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

    pub fn forward(&self, nodes: Input, block: &Block) -> Tensor<2> {
        let mean = |rows| block.edges.aggregate(Reduction::Mean, rows, Sender, Receiver);
        self.own.of_receivers(nodes.clone(), block) + self.neighbours.around(nodes, block, mean)
    }
}
