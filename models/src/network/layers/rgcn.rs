use crate::network::{Block, Convolution, Embeddings, Footprint, GraphBatch, Input, Needs};
use crate::network::{NetworkConfig, Param, Pass, Projection, Scope, Stack};
use burn::tensor::Tensor;
use std::sync::Arc;

/// Relational graph convolution (Schlichtkrull et al. 2018): `h'ᵢ = Σᵣ Wᵣ meanⱼ hⱼ`, over the neighbours `j` in each
/// relation `r`. A node is its own neighbour, in a relation that its kind has for that.
#[derive(Debug)]
pub struct Rgcn;

impl Convolution for Rgcn {
    fn needs(&self) -> Needs {
        Needs { relations: true, ..Needs::default() }
    }

    /// A node has a few bundles, and each is kept before and after its matrix.
    fn footprint(&self, dim: usize) -> Footprint {
        Footprint { node_width: 3 * dim, kept_per_node: 8 * dim, ..Footprint::of_nodes(dim) }
    }

    fn stack(self: Arc<Self>, scope: &mut Scope, config: &NetworkConfig) -> Box<dyn Stack> {
        let NetworkConfig { dim, node_input, dropout, .. } = *config;
        let relations = config.edge_input.map_or(1, |width| width.columns);
        let encoder = (node_input != dim.into())
            .then(|| Projection::new(scope.at("encoder"), node_input, dim));
        let layer = |index: usize| {
            let mut scope = scope.at(format!("layer{index}"));
            RgcnLayer {
                bias: scope.row("bias", dim, 0.0),
                weights: scope.matrices("weights", relations, [dim; 2]),
            }
        };
        Box::new(RgcnStack {
            encoder,
            layers: (0..config.layers).map(layer).collect(),
            dim,
            dropout,
        })
    }
}

/// Layers that each end in a ReLU and dropout, before a linear head.
#[derive(Debug)]
struct RgcnStack {
    /// Brings features to the width of the layers.
    encoder: Option<Projection>,
    layers: Vec<RgcnLayer>,
    dim: usize,
    dropout: f32,
}

#[derive(Debug)]
struct RgcnLayer {
    /// `[relations × dim, dim]`
    weights: Param,
    bias: Param,
}

impl Stack for RgcnStack {
    fn forward(&self, nodes: Input, batch: &GraphBatch, pass: &mut Pass) -> Embeddings {
        let first = self.layer(0, nodes, batch.block(0), pass);
        let next = |rows, index| self.layer(index, Input::Dense(rows), batch.block(index), pass);
        Embeddings { nodes: (1..self.layers.len()).fold(first, next), graphs: None }
    }

    fn layer(&self, index: usize, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let RgcnLayer { weights, bias } = self.layers[index];
        let senders = match (nodes, self.encoder.as_ref().filter(|_| index == 0)) {
            (Input::Dense(rows), None) => rows,
            (input, encoder) => {
                encoder.expect("sparse inputs have an encoder").forward(input, pass)
            }
        };
        let relations = block.relations.as_ref().expect("the batch meets the layer's needs");
        let rows = relations.convolve(senders, pass.value(weights), self.dim);
        pass.activate(rows, Some(bias), block, self.dropout)
    }

    fn head_inputs(&self) -> Option<usize> {
        Some(self.dim)
    }
}
