//! graphburn's file formats, generators and samplers. Nothing here knows of Burn.
//!
//! This crate is internal to graphburn, and its API may change in any release.

mod error;
mod labels;
pub mod random;
pub mod table;
pub mod triples;

pub use error::Error;
pub use labels::{Labels, nearest};
