//! Message-passing networks, for nodes, for graphs and for links.

mod batch;
mod dense;
mod layers;
mod parameters;
mod pass;
mod recurrent;
mod stacks;

pub use batch::{Block, GraphBatch, Identities, Input, Width};
pub use layers::{Convolution, Layer};
pub use parameters::{Parameter, Source};
pub use pass::{Pass, Training};
pub use recurrent::{Cell, Recurrent, RecurrentConfig};

use burn::module::Module;
use burn::tensor::Tensor;
use dense::Linear;
use graphburn_kernels::Place::{Receiver, Sender};
use graphburn_kernels::Reduction;
use parameters::Scope;
use pass::Rows;
use stacks::{Convolutions, Gins, GraphNetworks};

/// The shape of a [`Network`].
#[derive(Clone, Debug)]
pub struct NetworkConfig {
    /// The kind of every layer.
    pub layer: Layer,
    /// Takes the place of GraphSAGE's.
    pub custom: Option<std::sync::Arc<dyn Convolution>>,
    /// How many there are.
    pub layers: usize,
    /// The width of a node between them.
    pub dim: usize,
    /// GAT's heads, which share that width.
    pub heads: usize,
    /// The features of a node.
    pub node_input: Width,
    /// Those of an edge, if it has any and the layers read them.
    pub edge_input: Option<Width>,
    /// The width of the result.
    pub outputs: usize,
    /// With this, the result has a row for each graph, and not for each node.
    pub readout: Option<Reduction>,
    /// Whether layers normalise by the batch.
    pub batch_norm: bool,
    /// Whether GIN has a virtual node.
    pub virtual_node: bool,
    /// The dropout rate between layers.
    pub dropout: f32,
    /// That of the nodes' features.
    pub input_dropout: f32,
    /// That of GAT's attention.
    pub attention_dropout: f32,
}

impl NetworkConfig {
    /// Puts the network together.
    pub fn init(&self, mut source: impl Source) -> Network {
        let scope = &mut Scope::root(&mut source);
        // A convolution can itself give a node's result, as in the papers.
        let has_head = self.readout.is_some() || self.layer.reads_edges();
        let body = match self.layer {
            Layer::Gin => Body::Gins(Gins::new(scope, self)),
            Layer::GraphNet => Body::GraphNetworks(GraphNetworks::new(scope, self)),
            _ => {
                let width = if has_head { self.dim } else { self.outputs };
                Body::Convolutions(Convolutions::new(scope, self, width))
            }
        };
        let width = if self.layer == Layer::GraphNet { 2 * self.dim } else { self.dim };
        let head = has_head.then(|| Linear::new(scope.at("head"), width, self.outputs));
        Network { body, head, readout: self.readout, input_dropout: self.input_dropout }
    }

    fn norm(&self, rows: Rows) -> Option<Rows> {
        self.batch_norm.then_some(rows)
    }
}

/// Layers, then perhaps a readout and a linear head.
#[derive(Module, Debug)]
pub struct Network {
    body: Body,
    head: Option<Linear>,
    #[module(skip)]
    readout: Option<Reduction>,
    input_dropout: f32,
}

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant)]
enum Body {
    Convolutions(Convolutions),
    Gins(Gins),
    GraphNetworks(GraphNetworks),
}

impl Network {
    /// The result for rows of [`Self::embed`], of the width `outputs`.
    pub fn head(&self, rows: Tensor<2>) -> Tensor<2> {
        self.head.iter().fold(rows, |rows, head| head.forward(rows))
    }

    /// One step of [`Self::embed`], for layers that see nothing but a node's neighbours.
    pub fn layer(&self, index: usize, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        match &self.body {
            Body::Convolutions(layers) => layers.layer(index, nodes, block, pass),
            Body::Gins(layers) => layers.layer(index, nodes, block, pass),
            Body::GraphNetworks(_) => unreachable!("a global row needs whole graphs"),
        }
    }

    /// A row for each receiver of the last block, or with a readout for each graph.
    pub fn embed(&self, nodes: Input, batch: &GraphBatch, pass: &mut Pass) -> Tensor<2> {
        let nodes = nodes.dropout(batch.input_ids.as_ref(), pass.mask(self.input_dropout));
        let read = |nodes| match self.readout {
            Some(how) => batch.members.aggregate(how, nodes, Sender, Receiver),
            None => nodes,
        };
        match &self.body {
            Body::Convolutions(layers) => read(layers.forward(nodes, batch, pass)),
            Body::Gins(layers) => read(layers.forward(nodes, batch, pass)),
            Body::GraphNetworks(blocks) => {
                let [nodes, globals] = blocks.forward(nodes, batch, pass);
                let globals = match self.readout {
                    Some(_) => globals,
                    None => batch.members.sum(globals, Receiver, Sender),
                };
                Tensor::cat(vec![read(nodes), globals], 1)
            }
        }
    }
}
