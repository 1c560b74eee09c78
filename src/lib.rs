//! Graph learning in pure Rust, on CPU, WGPU or CUDA.
//!
//! An [`Engine`] does for a program what the `graphburn` command does for a shell, with the same
//! config keys and run folders. `docs/library.md` has the lines for your `Cargo.toml`.
//!
//! ```no_run
#![doc = include_str!("../examples/train_in_memory.rs")]
//! ```

mod api;
mod cli;
mod config;
mod display;
mod error;
mod eval;
mod fetch;
mod files;
mod gnn;
mod group;
mod job;
mod learner;
mod link;
mod machine;
mod placement;
mod report;
mod rows;
mod run;
mod safetensors;
mod stop;
mod tape;
mod weights;

pub use api::{Engine, Error, Model, Trainer};
pub use burn;
pub use cli::main;
pub use job::Backend;

/// Score functions and layers of your own, for [`Engine::with_score`] and [`Engine::with_layer`].
pub mod plugin {
    pub use graphburn_kernels::Metric;
    pub use graphburn_models::{network::Convolution, scores::Score};
}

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
