//! The graph isomorphism layer (Xu et al. 2019): `h'ᵢ = MLP((1 + ε) hᵢ + Σⱼ mⱼᵢ)`. A message is
//! `hⱼ`, or `ReLU(hⱼ + eⱼᵢ)` with edge features (Hu et al. 2020).

use crate::network::dense::{Mlp, Projection};
use crate::network::pass::Rows;
use crate::network::{Block, GraphBatch, NetworkConfig, Pass, parameters::Scope};
use burn::module::Module;
use burn::tensor::{Tensor, activation::relu};
use graphburn_kernels::Place::{Receiver, Sender};

#[derive(Module, Debug)]
pub struct Gin {
    /// `[1, 1]`: `1 + ε`.
    own: Tensor<2>,
    edges: Option<Projection>,
    mlp: Mlp,
}

impl Gin {
    pub fn new(mut scope: Scope, config: &NetworkConfig) -> Self {
        let dim = config.dim;
        Self {
            own: scope.row("own", 1, 1.0),
            edges: config.edge_input.map(|width| Projection::new(scope.at("edges"), width, dim)),
            mlp: Mlp::new(scope, [dim, 2 * dim, dim], config.norm(Rows::Nodes)),
        }
    }

    pub fn forward(&self, nodes: Tensor<2>, block: &Block, pass: &mut Pass) -> Tensor<2> {
        let received = match self.edges.as_ref().zip(block.kinds.clone()) {
            Some((encoder, kinds)) => {
                block.edges.rectified_sum(nodes.clone(), encoder.forward(kinds))
            }
            None => block.edges.sum(nodes.clone(), Sender, Receiver),
        };
        self.mlp.forward(block.receivers(nodes) * self.own.clone() + received, pass)
    }
}

/// Updates a node that is linked to all others of its graph: `v' = ReLU(MLP(v + Σ h))`.
#[derive(Module, Debug)]
pub struct VirtualNode {
    mlp: Mlp,
}

impl VirtualNode {
    pub fn new(scope: Scope, config: &NetworkConfig) -> Self {
        let dim = config.dim;
        Self { mlp: Mlp::new(scope, [dim, 2 * dim, dim], config.norm(Rows::Graphs)) }
    }

    pub fn forward(
        &self,
        own: Tensor<2>,
        nodes: Tensor<2>,
        batch: &GraphBatch,
        pass: &mut Pass,
    ) -> Tensor<2> {
        relu(self.mlp.forward(own + batch.members.sum(nodes, Sender, Receiver), pass))
    }
}
