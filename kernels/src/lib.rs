//! graphburn's custom Burn operations, and the devices that run them.
//!
//! Each operation is a folder: `mod.rs` has its contract and the plain tensor formula that
//! defines it, `cpu.rs` its SIMD form, `cube.rs` its CubeCL form for WGPU and CUDA, and
//! `backward.rs` or `mod.rs` its gradient. [`check`] holds every form to the formula.
//!
//! What the crate `graphburn` does not export from here may change in any release.

#[macro_use]
mod form;
#[macro_use]
mod simd;

mod adjacency;
mod bias;
pub mod check;
mod combine;
mod complex;
mod cpu;
#[cfg(feature = "cube")]
mod cube;
pub mod device;
mod dropout;
pub mod elementwise;
mod gate;
mod gather;
mod gpma;
mod gradient;
mod hop;
mod index;
mod loss;
mod messages;

mod normalize;
mod pages;
mod paired;
mod pairwise;
mod penalty;
#[cfg(all(test, feature = "cuda"))]
mod ptx;
mod rank;
mod residual;
mod screen;
mod select;
mod stack;
mod supervised;
mod sweep;
mod tally;
mod top_k;
mod total;
pub mod traffic;
mod update;

pub use adjacency::{Adjacency, Place};
pub use bias::add_bias;
pub use combine::{Combination, combine};
pub use complex::complex_product;
pub use dropout::{RowIds, activate, dropout, dropout_by};
pub use gate::gated;
pub use gather::gather_rows;
pub use gpma::{Change, Gpma, Snapshots, Updates};
pub use hop::{Hop, Subgraph};
pub use loss::{Loss, contrastive_loss};
pub use messages::Reduction;
pub use normalize::{Activation, Population, Total};
pub use pages::{Download, Dtype, Location, Pages, RowFormat, Seeds};
pub use paired::paired;
pub use pairwise::{Metric, grouped_pairwise, pairwise};
pub use penalty::Penalty;
pub use rank::RankCounts;
pub use residual::add_scaled;
pub use screen::Index;
pub use select::Selection;
pub use stack::{flattened, split_rows, stack_rows};
pub use supervised::Criterion;
pub use sweep::{SCREENED_QUERIES, Sweep};
pub use tally::{Bars, Skip, Tally};
pub use top_k::TopK;
pub use total::LossSum;
pub use update::{Optimizer, Update, WholeGradient, update_whole};

/// Why an operation has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A score was NaN, which loses every comparison and would pass for a good rank.
    #[error("a score is NaN or infinite, so the model cannot rank")]
    NotFinite,
    /// The device failed while it computed or returned a tensor.
    #[error("the device failed: {0}")]
    Device(String),
    /// The device had no room for a buffer of so many bytes.
    #[error("the device is out of memory, with no room for another {:.1} MiB", *.0 as f64 / 1048576.0)]
    OutOfMemory(u64),
    /// The backend has no device on this machine, or is not in this build.
    #[error("{0}")]
    Unavailable(String),
    /// The backend has a device, but a fault that the user can mend keeps it from working.
    #[error("{0}")]
    Unusable(String),
    /// A change to a graph is not valid.
    #[error("{0}")]
    Invalid(String),
    /// There is no memory for a graph, or its device has failed.
    #[error("cannot hold the graph: {0}")]
    Storage(String),
}

impl Error {
    /// The cause of a failure, from CubeCL's account of it, which reaches here only as text.
    pub(crate) fn of_device(account: impl ToString) -> Self {
        let account = account.to_string();
        let bytes =
            |lead: &str| account.split_once(lead)?.1.split_whitespace().next()?.parse().ok();
        let leads = ["out of device memory allocating ", "can't allocate buffer of size: "];
        match leads.into_iter().find_map(bytes) {
            Some(bytes) => Self::OutOfMemory(bytes),
            None => Self::Device(account),
        }
    }
}

impl From<burn::tensor::TensorReadError> for Error {
    fn from(error: burn::tensor::TensorReadError) -> Self {
        Self::of_device(error)
    }
}
