use crate::network::{Block, Convolution, Input, Layer, LayerShape, Needs, NetworkConfig};
use crate::network::{Pass, Projection, Scope, Sequential, Stack, Weighting};
use burn::tensor::Tensor;
use graphburn_kernels::Place::{Receiver, Sender};
use graphburn_kernels::{Reduction, elementwise};
use std::sync::Arc;

/// GraphSAGE (Hamilton et al. 2017): `h'ᵢ = W₁ hᵢ + W₂ meanⱼ hⱼ`. The mean is weighted if the edges are.
#[derive(Debug)]
pub struct Sage;

impl Convolution for Sage {
    fn needs(&self) -> Needs {
        Needs { weighting: Weighting::Mean, ..Needs::default() }
    }

    fn stack(self: Arc<Self>, scope: &mut Scope, config: &NetworkConfig) -> Box<dyn Stack> {
        Box::new(Sequential::new(scope, config, SageLayer::new))
    }
}

#[derive(Debug)]
struct SageLayer {
    /// There is none if the stack has it.
    own: Option<Projection>,
    neighbours: Projection,
}

impl SageLayer {
    fn new(mut scope: Scope, LayerShape { inputs, outputs, has_own_path, .. }: LayerShape) -> Self {
        Self {
            own: (!has_own_path).then(|| Projection::new(scope.at("own"), inputs, outputs)),
            neighbours: Projection::new(scope.at("neighbours"), inputs, outputs),
        }
    }
}

impl Layer for SageLayer {
    fn forward(&self, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let mean = |rows| match &block.weights {
            Some(shares) => block.edges.weighted_sum(rows, shares.clone()),
            None => block.edges.aggregate(Reduction::Mean, rows, Sender, Receiver),
        };
        let own = self.own.as_ref().map(|own| own.of_receivers(nodes.clone(), block, pass));
        own.into_iter().fold(self.neighbours.around(nodes, block, pass, mean), elementwise::add)
    }
}
