use crate::network::{Block, Convolution, Embeddings, Footprint, GraphBatch, Input, Mlp, Needs};
use crate::network::{NetworkConfig, Param, Pass, Projection, Rows, Scope, Stack};
use burn::tensor::{Tensor, activation::relu};
use graphburn_kernels::Place::{Receiver, Sender};
use graphburn_kernels::add_scaled;
use std::sync::Arc;

/// The graph isomorphism layer (Xu et al. 2019): `h'ᵢ = MLP((1 + ε) hᵢ + Σⱼ mⱼᵢ)`. A message is
/// `hⱼ`, or `ReLU(hⱼ + eⱼᵢ)` with edge features. The layers are stacked as OGB's are (Hu et al. 2020).
#[derive(Debug)]
pub struct Gin {
    /// Whether each graph has a node that is linked to all others: `v' = ReLU(MLP(v + Σ h))`.
    pub virtual_node: bool,
}

impl Convolution for Gin {
    fn needs(&self) -> Needs {
        Needs { edge_features: true, whole_graphs: self.virtual_node, ..Needs::default() }
    }

    fn footprint(&self, dim: usize) -> Footprint {
        Footprint { node_width: 2 * dim, kept_per_node: 5 * dim, ..Footprint::of_nodes(dim) }
    }

    fn stack(self: Arc<Self>, scope: &mut Scope, config: &NetworkConfig) -> Box<dyn Stack> {
        let layer =
            |scope: &mut Scope, index| GinLayer::new(scope.at(format!("layer{index}")), config);
        Box::new(GinStack {
            encoder: Projection::new(scope.at("nodes"), config.node_input, config.dim),
            layers: (0..config.layers).map(|index| layer(scope, index)).collect(),
            virtual_node: self.virtual_node.then(|| VirtualNode::new(scope, config)),
            dim: config.dim,
            dropout: config.dropout,
        })
    }
}

fn mlp(scope: Scope, config: &NetworkConfig, rows: Rows) -> Mlp {
    Mlp::new(scope, config.dim, 2 * config.dim, config.dim, config.norm(rows))
}

#[derive(Debug)]
struct GinLayer {
    /// `[1, 1]`: `1 + ε`.
    own: Param,
    edge_encoder: Option<Projection>,
    mlp: Mlp,
}

impl GinLayer {
    fn new(mut scope: Scope, config: &NetworkConfig) -> Self {
        Self {
            own: scope.row("own", 1, 1.0),
            edge_encoder: config
                .edge_input
                .map(|width| Projection::new(scope.at("edges"), width, config.dim)),
            mlp: mlp(scope, config, Rows::Nodes),
        }
    }

    fn forward(&self, nodes: Tensor<2>, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let received = match self.edge_encoder.as_ref().zip(block.kinds.clone()) {
            Some((encoder, kinds)) => {
                block.edges.rectified_sum(nodes.clone(), encoder.forward(kinds, pass))
            }
            None => block.edges.sum(nodes.clone(), Sender, Receiver),
        };
        self.mlp.forward(add_scaled(block.receivers(nodes), pass.value(self.own), received), pass)
    }
}

#[derive(Debug)]
struct VirtualNode {
    /// `[1, dim]`: its row before the first layer.
    start: Param,
    /// Its update after each layer but the last.
    updates: Vec<Mlp>,
}

impl VirtualNode {
    fn new(scope: &mut Scope, config: &NetworkConfig) -> Self {
        let start = scope.row("virtual", config.dim, 0.0);
        let update = |index| mlp(scope.at(format!("virtual{index}")), config, Rows::Graphs);
        Self { start, updates: (0..config.layers - 1).map(update).collect() }
    }
}

#[derive(Debug)]
struct GinStack {
    encoder: Projection,
    layers: Vec<GinLayer>,
    virtual_node: Option<VirtualNode>,
    dim: usize,
    dropout: f32,
}

impl GinStack {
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

impl Stack for GinStack {
    fn forward(&self, nodes: Input, batch: &GraphBatch, pass: &mut Pass) -> Embeddings {
        let members = &batch.members;
        let mut nodes = self.encoder.forward(nodes, pass);
        let virtual_node = self.virtual_node.as_ref();
        let shape = [members.rows(Receiver), self.dim];
        let mut virtual_rows = virtual_node.map(|node| pass.value(node.start).expand(shape));
        for index in 0..self.layers.len() {
            if let Some((node, rows)) = virtual_node.zip(virtual_rows.take()) {
                nodes = nodes + members.sum(rows.clone(), Receiver, Sender);
                virtual_rows = node.updates.get(index).map(|update| {
                    let sums = rows + members.sum(nodes.clone(), Sender, Receiver);
                    let next = relu(update.forward(sums, pass));
                    pass.dropout(next, self.dropout)
                });
            }
            nodes = self.convolve(index, nodes, batch.block(index), pass);
        }
        Embeddings { nodes, graphs: None }
    }

    fn layer(&self, index: usize, nodes: Input, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let nodes = match nodes {
            Input::Dense(rows) if index > 0 => rows,
            features => self.encoder.forward(features, pass),
        };
        self.convolve(index, nodes, block, pass)
    }

    fn head_inputs(&self) -> Option<usize> {
        Some(self.dim)
    }
}
