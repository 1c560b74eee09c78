//! graphburn's models, on Burn tensors. Nothing here opens a file or starts a thread.
//!
//! A model receives rows that were already pulled, so it cannot tell where its tables live.
//!
//! This crate is internal to graphburn, and its API may change in any release.

mod encoder;
mod light_gcn;
mod link;
pub mod network;
pub mod paths;
pub mod scores;

pub use encoder::{Encoder, EntityParts, Roles};
pub use light_gcn::{LightGcn, LightGcnConfig};
pub use link::{DropoutKeys, LinkBatch, LinkModel, Regularization};
