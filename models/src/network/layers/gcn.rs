use crate::network::{Block, Convolution, Input, Layer, LayerShape, Needs, NetworkConfig};
use crate::network::{Pass, Projection, Scope, Sequential, Stack, Weighting};
use burn::tensor::Tensor;
use std::sync::Arc;

/// Graph convolution (Kipf and Welling 2017): `h'ᵢ = Σⱼ wⱼᵢ W hⱼ / √(dⱼ dᵢ)`.
#[derive(Debug)]
pub struct Gcn;

impl Convolution for Gcn {
    fn needs(&self) -> Needs {
        Needs { self_loops: true, weighting: Weighting::Symmetric, ..Needs::default() }
    }

    fn stack(self: Arc<Self>, scope: &mut Scope, config: &NetworkConfig) -> Box<dyn Stack> {
        Box::new(Sequential::new(scope, config, GcnLayer::new))
    }
}

#[derive(Debug)]
struct GcnLayer {
    projection: Projection,
}

impl GcnLayer {
    fn new(scope: Scope, shape: LayerShape) -> Self {
        Self { projection: Projection::new(scope, shape.inputs, shape.outputs) }
    }
}

impl Layer for GcnLayer {
    fn forward(&self, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let weights = block.weights.as_ref().expect("the batch meets the layer's needs");
        let sum = |rows| block.edges.weighted_sum(rows, weights.clone());
        self.projection.around(nodes, block, pass, sum)
    }
}
