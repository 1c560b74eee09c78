//! graphburn's file formats, downloads, generators and samplers. Nothing here knows of Burn.
//!
//! This crate is internal to graphburn, and its API may change in any release.

mod array;
mod error;
mod expansion;
mod features;
pub mod fetch;
mod fingerprint;
mod folder;
pub mod graphs;
mod interactions;
mod kinds;
mod labels;
mod layouts;
mod listing;
mod lock;
mod mapped;
mod names;
mod npz;
pub mod random;
mod roles;
pub mod table;
pub mod temporal;
mod torch;
pub mod triples;
mod words;

pub use array::{Array, npy_header};
pub use error::Error;
pub use features::Features;
pub use fingerprint::Fingerprint;
pub use folder::{Location, UNFINISHED};
pub use interactions::Interactions;
pub use kinds::{Kinds, Metagraph, Namespace};
pub use labels::{Labels, nearest};
pub use layouts::Content;
pub use listing::read_labels;
pub use lock::Lock;
pub use mapped::Mapped;
pub use names::Names;
pub use npz::Npz;
pub use roles::{Overview, Roles};
pub use torch::{Object, TorchFile};

use std::ops::Range;

/// `0..len` in consecutive ranges of at most `block`.
pub fn blocks(len: usize, block: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(block).map(move |start| start..len.min(start + block))
}
