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
mod cluster;
mod config;
mod error;
mod eval;
mod files;
mod machine;
mod observer;
mod report;
mod run;
mod safetensors;
mod serve;
mod store;
mod task;
mod tasks;
mod text;
mod train;

pub use api::{
    DataSource, Destination, DeviceReport, Engine, Generated, Model, Opening, PublicData,
};
pub use api::{Frames, Trainer, TrainingReport, TuningReport};
pub use arrow_array;
pub use burn;
pub use cli::{main, prepare_process, run_command};
pub use cluster::Backend;
pub use error::Error;
pub use eval::{Metrics, RelationMetrics, Sample, Standing, Verdict};
pub use graphburn_data::triples::Side;
pub use observer::{Event, Observer, Status};
pub use run::{Trial, TrialStatus};
pub use store::Usage as CacheUsage;
pub use task::{
    Answer, Candidates, Cell, Evaluation, EvaluationRequest, Explanation, Fact, Purpose, Question,
    Summary,
};
pub use train::Ending;

/// Score functions and layers of your own, for [`Engine::with_score`] and [`Engine::with_layer`].
pub mod plugin {
    pub use graphburn_kernels::Metric;
    pub use graphburn_models::network::{Convolution, Needs};
    pub use graphburn_models::scores::Score;

    /// The parts that the built-in layers are made of, for [`Convolution::stack`]. Unlike the rest of
    /// this crate, they may change in any release.
    pub mod parts {
        pub use graphburn_kernels::Activation;
        pub use graphburn_models::network::{
            BatchNorm, Block, Embeddings, Footprint, GraphBatch, Input, Layer, LayerShape, Linear,
            Mlp, NetworkConfig, Param, Pass, Projection, Rows, Scope, Sequential, Stack, Width,
        };
    }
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
