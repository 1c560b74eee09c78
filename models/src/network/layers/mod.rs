//! The layers that pass messages. An edge from `j` to `i` carries a message to `i`.

mod custom;
mod gat;
mod gcn;
mod gin;
mod graph_network;
mod sage;

pub use custom::{Convolution, Custom};
pub use gat::Gat;
pub use gcn::Gcn;
pub use gin::{Gin, VirtualNode};
pub use graph_network::GraphNetwork;
pub use sage::Sage;

use graphburn_kernels::Adjacency;
use serde::{Deserialize, Serialize};

/// A kind of layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Layer {
    Gcn,
    Sage,
    Gat,
    Gin,
    GraphNet,
}

impl Layer {
    /// Whether it reads the features of edges.
    pub fn reads_edges(self) -> bool {
        matches!(self, Self::Gin | Self::GraphNet)
    }

    /// Whether each node must have exactly one edge to itself.
    pub fn needs_loops(self) -> bool {
        matches!(self, Self::Gcn | Self::Gat)
    }

    /// The weight of each edge, if it needs that.
    pub fn weights(self, edges: &Adjacency) -> Option<Vec<f32>> {
        (self == Self::Gcn).then(|| Gcn::weights(edges))
    }
}
