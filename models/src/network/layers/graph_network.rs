//! The full graph network block (Battaglia et al. 2018), which updates edges, nodes and then the
//! global row `u` of each graph:
//!
//! `e' = φₑ(e ‖ h_sender ‖ h_receiver ‖ u)`, `h' = φᵥ(h ‖ Σ sent e' ‖ Σ received e' ‖ u)` and
//! `u' = φᵤ(Σ h' ‖ Σ e' ‖ u)`.

use crate::network::dense::Mlp;
use crate::network::pass::Rows;
use crate::network::{GraphBatch, NetworkConfig, Pass, parameters::Scope};
use burn::module::Module;
use burn::tensor::Tensor;
use graphburn_kernels::Place::{Edge, Receiver, Sender};

/// `[edges, dim]`, `[nodes, dim]` and `[graphs, dim]`.
pub type State = [Tensor<2>; 3];

#[derive(Module, Debug)]
pub struct GraphNetwork {
    edges: Mlp,
    nodes: Mlp,
    globals: Mlp,
}

impl GraphNetwork {
    pub fn new(mut scope: Scope, config: &NetworkConfig) -> Self {
        let mut mlp = |name, parts: usize, rows| {
            let dim = config.dim;
            Mlp::new(scope.at(name), [parts * dim, dim, dim], config.norm(rows))
        };
        Self {
            edges: mlp("edges", 4, Rows::Edges),
            nodes: mlp("nodes", 4, Rows::Nodes),
            globals: mlp("globals", 3, Rows::Graphs),
        }
    }

    pub fn forward(
        &self,
        [edges, nodes, globals]: State,
        batch: &GraphBatch,
        pass: &mut Pass,
    ) -> State {
        let (links, members) = (&batch.block(0).edges, &batch.members);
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
        [edges, nodes, globals]
    }
}
