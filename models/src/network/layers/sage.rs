use crate::network::{Block, Convolution, Input, Layer, LayerShape, NetworkConfig};
use crate::network::{Pass, Projection, Scope, Sequential, Stack};
use burn::tensor::Tensor;
use graphburn_kernels::Place::{Receiver, Sender};
use graphburn_kernels::Reduction;
use std::sync::Arc;

/// GraphSAGE (Hamilton et al. 2017): `h'ᵢ = W₁ hᵢ + W₂ meanⱼ hⱼ`.
#[derive(Debug)]
pub struct Sage;

impl Convolution for Sage {
    fn stack(self: Arc<Self>, scope: &mut Scope, config: &NetworkConfig) -> Box<dyn Stack> {
        Box::new(Sequential::new(scope, config, SageLayer::new))
    }
}

#[derive(Debug)]
struct SageLayer {
    own: Projection,
    neighbours: Projection,
}

impl SageLayer {
    fn new(mut scope: Scope, LayerShape { inputs, outputs, .. }: LayerShape) -> Self {
        Self {
            own: Projection::new(scope.at("own"), inputs, outputs),
            neighbours: Projection::new(scope.at("neighbours"), inputs, outputs),
        }
    }
}

impl Layer for SageLayer {
    fn forward(&self, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let mean = |rows| block.edges.aggregate(Reduction::Mean, rows, Sender, Receiver);
        let own = self.own.of_receivers(nodes.clone(), block, pass);
        own + self.neighbours.around(nodes, block, pass, mean)
    }
}
