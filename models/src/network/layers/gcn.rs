//! Graph convolution (Kipf and Welling 2017): `h'ᵢ = Σⱼ W hⱼ / √(dⱼ dᵢ)`.

use crate::network::dense::Projection;
use crate::network::{Block, Input, Width, parameters::Scope};
use burn::module::Module;
use burn::tensor::Tensor;
use graphburn_kernels::{Adjacency, Place};

#[derive(Module, Debug)]
pub struct Gcn {
    projection: Projection,
}

impl Gcn {
    pub fn new(scope: Scope, inputs: Width, outputs: usize) -> Self {
        Self { projection: Projection::new(scope, inputs, outputs) }
    }

    /// `1 / √(dⱼ dᵢ)` for each edge, where `d` counts the edges that reach a node.
    pub fn weights(edges: &Adjacency) -> Vec<f32> {
        let degrees = edges.degrees(Place::Receiver);
        let degree = |&node: &u32| degrees[node as usize] as f32;
        let ends = edges.ids(Place::Sender).iter().zip(edges.ids(Place::Receiver));
        ends.map(|(sender, receiver)| (degree(sender) * degree(receiver)).sqrt().recip()).collect()
    }

    pub fn forward(&self, nodes: Input, block: &Block) -> Tensor<2> {
        let weights = block.weights.as_ref().expect("the batch was prepared for this layer");
        self.projection.around(nodes, block, |rows| block.edges.weighted_sum(rows, weights.clone()))
    }
}
