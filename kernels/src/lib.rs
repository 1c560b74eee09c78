//! graphburn's custom Burn operations, and the devices that run them.
//!
//! Each operation is a folder: `mod.rs` has its contract and the plain tensor formula that
//! defines it, `cpu.rs` its SIMD form, `cube.rs` its CubeCL form for WGPU and CUDA, and
//! `backward.rs` or `mod.rs` its gradient. [`check`] holds every form to the formula.
//!
//! What the crate `graphburn` does not export from here may change in any release.

#[macro_use]
mod simd;

mod adjacency;
mod bias;
pub mod check;
mod complex;
mod cpu;
#[cfg(feature = "cube")]
mod cube;
pub mod device;
mod dropout;
mod gate;
mod gather;
mod gpma;
mod gradient;
mod index;
mod loss;
mod messages;
mod n3;
mod narrow;
mod normalize;
mod paired;
mod pairwise;
#[cfg(all(test, feature = "cuda"))]
mod ptx;
mod rank;
mod tally;
mod top_k;
pub mod traffic;
mod update;

pub use adjacency::{Adjacency, Place};
pub use bias::add_bias;
pub use complex::complex_product;
pub use dropout::{RowIds, activate, dropout, dropout_by};
pub use gate::gated;
pub use gather::{gather_either, gather_rows, stack_rows};
pub use gpma::{Change, Gpma, Snapshots, Updates};
pub use loss::{Loss, contrastive_loss};
pub use messages::Reduction;
pub use n3::{Numbers, n3};
pub use narrow::{narrow_row, widen_row};
pub use normalize::{Population, Total};
pub use paired::paired;
pub use pairwise::{Metric, pairwise};
pub use rank::RankCounts;
pub use tally::{Skip, Tally};
pub use top_k::TopK;
pub use update::{Optimizer, Update, update_rows};

/// Why an operation has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A score was NaN, which loses every comparison and would pass for a good rank.
    #[error("a score is NaN or infinite, so the model cannot rank")]
    NotFinite,
    /// The device failed while it computed or returned a tensor.
    #[error("the device failed: {0}")]
    Device(#[from] burn::tensor::TensorReadError),
    /// The backend has no device on this machine, or is not in this build.
    #[error("{0}")]
    Unavailable(String),
    /// The backend has a device, but lacks software that the user can install.
    #[error("{0}")]
    Incomplete(&'static str),
    /// A change to a graph is not valid.
    #[error("{0}")]
    Invalid(String),
    /// There is no memory for a graph, or its device has failed.
    #[error("cannot hold the graph: {0}")]
    Storage(String),
}
