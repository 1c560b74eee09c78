//! The built-in tasks, a folder each. Nothing else names one.

#[cfg(test)]
mod example;
mod gnn;
mod kge;
mod paths;
mod recommend;
mod temporal;

use crate::task::TaskKind;

/// The registry. The first model of the first task is the default.
pub const BUILT_IN: &[TaskKind] =
    &[kge::KIND, gnn::KIND, temporal::KIND, recommend::KIND, paths::KIND];
