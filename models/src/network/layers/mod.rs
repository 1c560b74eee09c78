//! The built-in [`Convolution`](super::Convolution)s, a file each. An edge from `j` to `i` carries a
//! message to `i`.

mod gat;
mod gcn;
mod gin;
mod graph_network;
mod rgcn;
mod sage;

pub use gat::Gat;
pub use gcn::Gcn;
pub use gin::Gin;
pub use graph_network::GraphNetwork;
pub use rgcn::Rgcn;
pub use sage::Sage;
