use crate::network::{Block, Convolution, Embeddings, Footprint, GraphBatch, Input, Mlp, Needs};
use crate::network::{NetworkConfig, Pass, Projection, Rows, Scope, Stack};
use burn::tensor::Tensor;
use graphburn_kernels::Place::{Edge, Kind, Receiver, Sender};
use std::sync::Arc;

/// The full graph network block (Battaglia et al. 2018), which updates edges, nodes and then the
/// global row `u` of each graph. Each block's result is added to its input.
///
/// `e' = φₑ(e ‖ h_sender ‖ h_receiver ‖ u)`, `h' = φᵥ(h ‖ Σ sent e' ‖ Σ received e' ‖ u)` and
/// `u' = φᵤ(Σ h' ‖ Σ e' ‖ u)`.
#[derive(Debug)]
pub struct GraphNetwork;

impl Convolution for GraphNetwork {
    fn needs(&self) -> Needs {
        Needs { edge_features: true, whole_graphs: true, ..Needs::default() }
    }

    fn footprint(&self, dim: usize) -> Footprint {
        Footprint {
            node_width: 4 * dim,
            edge_width: 4 * dim,
            kept_per_node: 6 * dim,
            kept_per_edge: 6 * dim,
        }
    }

    fn stack(self: Arc<Self>, scope: &mut Scope, config: &NetworkConfig) -> Box<dyn Stack> {
        let dim = config.dim;
        Box::new(Blocks {
            node_encoder: Projection::new(scope.at("nodes"), config.node_input, dim),
            edge_encoder: config
                .edge_input
                .map(|width| Projection::new(scope.at("edges"), width, dim)),
            updates: (0..config.layers)
                .map(|index| Update::new(scope.at(format!("layer{index}")), config))
                .collect(),
            dim,
            dropout: config.dropout,
        })
    }
}

#[derive(Clone)]
struct State {
    /// `[edges, dim]`
    edges: Tensor<2>,
    /// `[nodes, dim]`
    nodes: Tensor<2>,
    /// `[graphs, dim]`
    globals: Tensor<2>,
}

/// The three functions `φ` of one block.
#[derive(Debug)]
struct Update {
    edges: Mlp,
    nodes: Mlp,
    globals: Mlp,
}

impl Update {
    fn new(mut scope: Scope, config: &NetworkConfig) -> Self {
        let dim = config.dim;
        let mut mlp = |name, parts: usize, rows| {
            Mlp::new(scope.at(name), parts * dim, dim, dim, config.norm(rows))
        };
        Self {
            edges: mlp("edges", 4, Rows::Edges),
            nodes: mlp("nodes", 4, Rows::Nodes),
            globals: mlp("globals", 3, Rows::Graphs),
        }
    }

    fn forward(&self, state: State, batch: &GraphBatch, pass: &mut Pass) -> State {
        let State { edges, nodes, globals } = state;
        let links = &batch.block(0).edges;
        let members = &batch.members;
        let spread = members.sum(globals.clone(), Receiver, Sender);
        let ends = [(&nodes, Sender), (&nodes, Receiver), (&spread, Receiver)]
            .map(|(rows, end)| links.sum(rows.clone(), end, Edge));
        let edges = self.edges.forward(Tensor::cat([&[edges][..], &ends].concat(), 1), pass);

        let [sent, received] = [Sender, Receiver].map(|end| links.sum(edges.clone(), Edge, end));
        let nodes = Tensor::cat(vec![nodes, sent, received.clone(), spread], 1);
        let nodes = self.nodes.forward(nodes, pass);

        let [of_nodes, of_edges] =
            [nodes.clone(), received].map(|rows| members.sum(rows, Sender, Receiver));
        let globals = self.globals.forward(Tensor::cat(vec![of_nodes, of_edges, globals], 1), pass);
        State { edges, nodes, globals }
    }
}

#[derive(Debug)]
struct Blocks {
    node_encoder: Projection,
    edge_encoder: Option<Projection>,
    updates: Vec<Update>,
    dim: usize,
    dropout: f32,
}

impl Stack for Blocks {
    fn forward(&self, nodes: Input, batch: &GraphBatch, pass: &mut Pass) -> Embeddings {
        let nodes = self.node_encoder.forward(nodes, pass);
        let whole = batch.block(0);
        let zeros = |rows| Tensor::zeros([rows, self.dim], &nodes.device());
        let edges = match self.edge_encoder.as_ref().zip(whole.kinds.clone()) {
            Some((encoder, kinds)) => whole.edges.sum(encoder.forward(kinds, pass), Kind, Edge),
            None => zeros(whole.edges.rows(Edge)),
        };
        let globals = zeros(batch.members.rows(Receiver));
        let mut state = State { edges, nodes, globals };
        for update in &self.updates {
            let change = update.forward(state.clone(), batch, pass);
            state = State {
                edges: state.edges + pass.dropout(change.edges, self.dropout),
                nodes: state.nodes + pass.dropout(change.nodes, self.dropout),
                globals: state.globals + pass.dropout(change.globals, self.dropout),
            };
        }
        Embeddings { nodes: state.nodes, graphs: Some(state.globals) }
    }

    fn layer(&self, _: usize, _: Input, _: &Block, _: &mut Pass) -> Tensor<2> {
        unreachable!("a global row needs whole graphs")
    }

    fn head_inputs(&self) -> Option<usize> {
        Some(2 * self.dim)
    }
}
