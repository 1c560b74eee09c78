//! Graph learning in pure Rust, on CPU, WGPU or CUDA.
//!
//! The stable interface is the `graphburn` command, which the README describes, and [`graph`].
//! `docs/architecture.md` is the map of this crate.

mod cli;
mod config;
mod display;
mod error;
mod fetch;
mod files;
mod gnn;
mod group;
mod learner;
mod link;
mod placement;
mod rows;
mod run;
mod safetensors;
mod stop;
mod tape;
mod weights;

pub use burn;
pub use cli::main;

/// Graphs that change on a device, and the message passing that reads them.
///
/// ```
#[doc = include_str!("../examples/dynamic_graph.rs")]
/// ```
pub mod graph {
    pub use graphburn_kernels::{
        Adjacency, Change, Error, Gpma, Place, Reduction, Snapshots, Updates,
    };
}
