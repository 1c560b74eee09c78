//! Layers one after another, from a batch's features to a row for each node.

use super::dense::{BatchNorm, Projection};
use super::layers::{Custom, Gat, Gcn, Gin, GraphNetwork, Layer, Sage, VirtualNode};
use super::pass::Rows;
use super::{Block, GraphBatch, Input, NetworkConfig, Pass, Width, parameters::Scope};
use burn::module::Module;
use burn::tensor::Tensor;
use graphburn_kernels::Place::{Edge, Kind, Receiver, Sender};

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant)]
enum AnyLayer {
    Gcn(Gcn),
    Sage(Sage),
    Gat(Gat),
    Custom(Custom),
}

#[derive(Module, Debug)]
struct Stage {
    convolution: AnyLayer,
    /// It has one of these.
    norm: Option<BatchNorm>,
    bias: Option<Tensor<2>>,
}

/// GCN, GraphSAGE or GAT layers, with a ReLU and dropout between them.
#[derive(Module, Debug)]
pub struct Convolutions {
    stages: Vec<Stage>,
    dropout: f32,
}

impl Convolutions {
    /// The last layer has the width `outputs`.
    pub fn new(scope: &mut Scope, config: &NetworkConfig, outputs: usize) -> Self {
        let stage = |index: usize| {
            let (mut scope, is_last) =
                (scope.at(format!("layer{index}")), index + 1 == config.layers);
            let inputs = if index == 0 { config.node_input } else { Width::from(config.dim) };
            let outputs = if is_last { outputs } else { config.dim };
            let norm = config.norm(Rows::Nodes).filter(|_| !is_last);
            let norm = norm.map(|rows| BatchNorm::new(scope.at("norm"), outputs, rows));
            let bias = norm.is_none().then(|| scope.row("bias", outputs, 0.0));
            let convolution = match (config.layer, config.custom.clone()) {
                (_, Some(own)) => {
                    AnyLayer::Custom(Custom::new(scope, own, inputs, [config.dim, outputs]))
                }
                (Layer::Gcn, _) => AnyLayer::Gcn(Gcn::new(scope, inputs, outputs)),
                (Layer::Sage, _) => AnyLayer::Sage(Sage::new(scope, inputs, outputs)),
                _ => {
                    let shape =
                        [config.heads, if is_last { outputs } else { outputs / config.heads }];
                    AnyLayer::Gat(Gat::new(scope, inputs, shape, is_last, config.attention_dropout))
                }
            };
            Stage { convolution, norm, bias }
        };
        Self { stages: (0..config.layers).map(stage).collect(), dropout: config.dropout }
    }

    pub fn forward(&self, nodes: Input, batch: &GraphBatch, pass: &mut Pass) -> Tensor<2> {
        let first = self.layer(0, nodes, batch.block(0), pass);
        (1..self.stages.len()).fold(first, |rows, index| {
            self.layer(index, Input::Dense(rows), batch.block(index), pass)
        })
    }

    pub fn layer(&self, index: usize, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let Stage { convolution, norm, bias } = &self.stages[index];
        pass.layer = index;
        let rows = match convolution {
            AnyLayer::Gcn(layer) => layer.forward(nodes, block),
            AnyLayer::Sage(layer) => layer.forward(nodes, block),
            AnyLayer::Custom(layer) => layer.forward(nodes, block),
            AnyLayer::Gat(layer) => layer.forward(nodes, block, pass),
        };
        let rows = norm.iter().fold(rows, |rows, norm| norm.forward(rows, pass));
        match index + 1 == self.stages.len() {
            true => bias.iter().cloned().fold(rows, graphburn_kernels::add_bias),
            false => pass.activate(rows, bias.clone(), block, self.dropout),
        }
    }
}

/// OGB's network of GIN layers (Hu et al. 2020).
#[derive(Module, Debug)]
pub struct Gins {
    encoder: Projection,
    layers: Vec<Gin>,
    /// `[1, dim]`: the first value of every virtual node, if there are any.
    start: Option<Tensor<2>>,
    /// Their update after each layer but the last.
    updates: Vec<VirtualNode>,
    dropout: f32,
}

impl Gins {
    pub fn new(scope: &mut Scope, config: &NetworkConfig) -> Self {
        let has_virtual = config.virtual_node;
        Self {
            encoder: Projection::new(scope.at("nodes"), config.node_input, config.dim),
            layers: (0..config.layers)
                .map(|index| Gin::new(scope.at(format!("layer{index}")), config))
                .collect(),
            start: has_virtual.then(|| scope.row("virtual", config.dim, 0.0)),
            updates: (0..if has_virtual { config.layers - 1 } else { 0 })
                .map(|index| VirtualNode::new(scope.at(format!("virtual{index}")), config))
                .collect(),
            dropout: config.dropout,
        }
    }

    pub fn forward(&self, nodes: Input, batch: &GraphBatch, pass: &mut Pass) -> Tensor<2> {
        let mut nodes = self.encoder.forward(nodes);
        let shape = [batch.members.rows(Receiver), nodes.dims()[1]];
        let mut virtuals = self.start.clone().map(|start| start.expand(shape));
        for index in 0..self.layers.len() {
            if let Some(own) = virtuals.take() {
                nodes = nodes + batch.members.sum(own.clone(), Receiver, Sender);
                virtuals = self.updates.get(index).map(|update| {
                    let next = update.forward(own, nodes.clone(), batch, pass);
                    pass.dropout(next, self.dropout)
                });
            }
            nodes = self.convolve(index, nodes, batch.block(index), pass);
        }
        nodes
    }

    /// It has no virtual node, which needs whole graphs.
    pub fn layer(&self, index: usize, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let nodes = match nodes {
            Input::Dense(rows) if index > 0 => rows,
            features => self.encoder.forward(features),
        };
        self.convolve(index, nodes, block, pass)
    }

    fn convolve(
        &self,
        index: usize,
        nodes: Tensor<2>,
        block: &Block,
        pass: &mut Pass,
    ) -> Tensor<2> {
        pass.layer = index;
        let rows = self.layers[index].forward(nodes, block, pass);
        match index + 1 == self.layers.len() {
            true => pass.dropout_nodes(rows, block, self.dropout),
            false => pass.activate(rows, None, block, self.dropout),
        }
    }
}

/// Graph network blocks, each added to its input.
#[derive(Module, Debug)]
pub struct GraphNetworks {
    nodes: Projection,
    edges: Option<Projection>,
    blocks: Vec<GraphNetwork>,
    dropout: f32,
}

impl GraphNetworks {
    pub fn new(scope: &mut Scope, config: &NetworkConfig) -> Self {
        Self {
            nodes: Projection::new(scope.at("nodes"), config.node_input, config.dim),
            edges: config
                .edge_input
                .map(|width| Projection::new(scope.at("edges"), width, config.dim)),
            blocks: (0..config.layers)
                .map(|index| GraphNetwork::new(scope.at(format!("layer{index}")), config))
                .collect(),
            dropout: config.dropout,
        }
    }

    /// The rows of the nodes and of the graphs.
    pub fn forward(&self, nodes: Input, batch: &GraphBatch, pass: &mut Pass) -> [Tensor<2>; 2] {
        let (nodes, whole) = (self.nodes.forward(nodes), batch.block(0));
        let zeros = |rows| Tensor::zeros([rows, nodes.dims()[1]], &nodes.device());
        let edges = match self.edges.as_ref().zip(whole.kinds.clone()) {
            Some((encoder, kinds)) => whole.edges.sum(encoder.forward(kinds), Kind, Edge),
            None => zeros(whole.edges.rows(Edge)),
        };
        let globals = zeros(batch.members.rows(Receiver));
        let mut state = [edges, nodes, globals];
        for block in &self.blocks {
            let changes = block.forward(state.clone(), batch, pass);
            for (rows, change) in state.iter_mut().zip(changes) {
                *rows = rows.clone() + pass.dropout(change, self.dropout);
            }
        }
        let [_, nodes, globals] = state;
        [nodes, globals]
    }
}
