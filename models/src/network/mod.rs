//! Message-passing networks, for nodes, for graphs and for links.
//!
//! A network is built once, and then only names its [`Parameter`]s. Each [`Pass`] brings their values.

mod batch;
mod convolution;
mod dense;
pub mod layers;
mod parameters;
mod pass;
mod recurrent;
mod relations;
mod stack;

pub use batch::{Block, GraphBatch, Identities, Input, Weighting, Width};
pub use convolution::{Convolution, Footprint, Needs};
pub use dense::{BatchNorm, Linear, Mlp, Projection};
pub use parameters::{Param, Parameter, Scope};
pub use pass::{Pass, Rows, Training};
pub use recurrent::{Cell, Filtered, Recurrent, RecurrentConfig, RecurrentOutput, RecurrentPass};
pub use relations::Relations;
pub use stack::{Embeddings, Layer, LayerShape, Sequential, Stack};

use burn::tensor::Tensor;
use graphburn_kernels::Place::{Receiver, Sender};
use graphburn_kernels::Reduction;
use std::sync::Arc;

/// The shape of a [`Network`].
#[derive(Clone, Debug)]
pub struct NetworkConfig {
    /// The kind of every layer.
    pub convolution: Arc<dyn Convolution>,
    /// The number of layers.
    pub layers: usize,
    /// The width of a node's row between layers.
    pub dim: usize,
    /// The features of a node.
    pub node_input: Width,
    /// The features of an edge, if it has any and the layers read them.
    pub edge_input: Option<Width>,
    /// The width of the result.
    pub outputs: usize,
    /// How nodes become their graph, if the result has a row for each graph and not for each node.
    pub readout: Option<Reduction>,
    /// Whether layers normalise by the batch.
    pub batch_norm: bool,
    /// The dropout rate between layers.
    pub dropout: f32,
    /// The dropout rate of the nodes' features.
    pub input_dropout: f32,
    /// Whether each layer also maps a node's own row, and starts out with little heed of its neighbours.
    pub has_own_path: bool,
    /// What the result starts around.
    pub output_bias: f32,
}

impl NetworkConfig {
    /// Builds the network.
    pub fn init(self) -> Network {
        let mut parameters = Vec::new();
        let mut scope = Scope::root(&mut parameters);
        let stack = self.convolution.clone().stack(&mut scope, &self);
        let head = stack
            .head_inputs()
            .map(|width| Linear::around(scope.at("head"), width, self.outputs, self.output_bias));
        Network { config: self, parameters, stack, head }
    }

    /// The `rows` to normalise over, if layers normalise at all.
    pub fn norm(&self, rows: Rows) -> Option<Rows> {
        self.batch_norm.then_some(rows)
    }
}

/// Layers, then perhaps a readout and a linear head.
#[derive(Debug)]
pub struct Network {
    /// What it was built from.
    pub config: NetworkConfig,
    /// The matrices whose values a [`Pass`] must have, in this order.
    pub parameters: Vec<Parameter>,
    stack: Box<dyn Stack>,
    head: Option<Linear>,
}

impl Network {
    /// A row for each receiver of the last block, or with a readout for each graph.
    pub fn embed(&self, nodes: Input, batch: &GraphBatch, pass: &mut Pass) -> Tensor<2> {
        let nodes = nodes.dropout(batch.input_ids.as_ref(), pass.mask(self.config.input_dropout));
        let Embeddings { nodes, graphs } = self.stack.forward(nodes, batch, pass);
        let (rows, graphs) = match self.config.readout {
            Some(how) => (batch.members.aggregate(how, nodes, Sender, Receiver), graphs),
            None => (nodes, graphs.map(|graphs| batch.members.sum(graphs, Receiver, Sender))),
        };
        match graphs {
            Some(graphs) => Tensor::cat(vec![rows, graphs], 1),
            None => rows,
        }
    }

    /// One layer of [`Self::embed`], unless the convolution needs whole graphs.
    pub fn layer(&self, index: usize, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        self.stack.layer(index, nodes, block, pass)
    }

    /// The `[rows, outputs]` result for rows of [`Self::embed`].
    pub fn head(&self, rows: Tensor<2>, pass: &Pass) -> Tensor<2> {
        match &self.head {
            Some(head) => head.forward(rows, pass),
            None => rows,
        }
    }
}
