//! What the learner needs from a kind of problem.

use super::Metrics;
use crate::error::Result;
use crate::rows::TableSpec;
use crate::weights::{Tape, Weights};
use burn::tensor::Tensor;

pub trait Task: Sync {
    /// What one step needs, but for trainable rows, which would go stale.
    type Batch: Send;

    /// The tables that the model learns.
    fn tables(&self) -> Vec<TableSpec>;

    fn steps_per_epoch(&self) -> u64;

    /// The batch of `step`, from 0. It must depend on nothing but the step, for a run to resume.
    fn batch(&self, step: u64) -> Result<Self::Batch>;

    /// Tells the tables which rows [`Self::loss`] will pull for this batch.
    fn prefetch(&self, batch: &Self::Batch, weights: &Weights);

    /// The mean loss of the batch, computed from rows pulled through `tape`.
    fn loss(&self, batch: Self::Batch, tape: &mut Tape) -> Result<Tensor<1>>;

    /// Whether there is anything to validate on.
    fn can_validate(&self) -> bool;

    fn validate(&self, weights: &Weights, watch: impl Watch) -> Result<Metrics>;

    /// What early stopping maximises.
    fn merit(&self, metrics: &Metrics) -> f64;
}

/// Is told the fraction done before each part of a long job, and ends it by returning an error.
pub trait Watch: FnMut(f64) -> Result<()> {}

impl<F: FnMut(f64) -> Result<()>> Watch for F {}
