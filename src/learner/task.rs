//! What the learner needs from a kind of problem.

use super::Metrics;
use crate::config::{Config, Policy};
use crate::error::Result;
use crate::eval::Calibration;
use crate::group::Worker;
use crate::rows::{Caching, PackedRows, TableSpec};
use crate::tape::Tape;
use crate::weights::Weights;
use burn::tensor::Tensor;
use graphburn_data::triples::Split;
use std::sync::Arc;

/// One worker's part in a problem. All workers call its methods together, and [`Self::batch`] on
/// threads of its own.
pub trait Task: Sync {
    /// What one step needs, but for trainable rows, which would go stale.
    type Batch: Send;

    /// The tables that the model learns.
    fn tables(&self) -> Vec<TableSpec>;

    /// Those of step 0.
    fn untouched(&self, config: &Config, worker: &Worker) -> Vec<PackedRows> {
        self.tables()
            .iter()
            .map(|spec| PackedRows::untouched(spec, config, &worker.processor.device))
            .collect()
    }

    fn steps_per_epoch(&self) -> u64;

    /// About how many floats a step holds at its peak, where that can be far more than its largest tensor.
    fn step_floats(&self) -> usize {
        0
    }

    /// The batch of `step`, from 0. It must depend on nothing but the step, for a run to resume.
    fn batch(&self, step: u64) -> Result<Self::Batch>;

    /// Tells the tables which rows [`Self::loss`] will pull for this batch.
    fn prefetch(&self, _: &Self::Batch, _: &Weights) {}

    /// This worker's part of the mean loss of the step, computed from rows pulled through `tape`.
    fn loss(&self, batch: Self::Batch, tape: &mut Tape) -> Result<Tensor<1>>;

    /// Whether there is anything to validate on.
    fn can_validate(&self) -> bool;

    /// Refuses a split on which the run's metric could not be computed, whatever the model.
    fn require_metric(&self, _: Split) -> Result<()> {
        Ok(())
    }

    fn validate(&self, weights: &Weights, watch: impl Watch) -> Result<Validation>;

    /// The final metrics of a split, unless it is empty.
    fn assess(&self, weights: &Weights, split: Split, watch: impl Watch)
    -> Result<Option<Metrics>>;

    /// How much steps want each row of its large tables, as [`Caching::new`] takes it.
    fn heat(&self, _: Policy) -> Result<Vec<[u32; 2]>> {
        Ok(Vec::new())
    }

    /// From now on, steps read their frozen features through a cache.
    fn cache(&self, _: &Arc<Caching>) -> Result<()> {
        Ok(())
    }

    /// Both of those, if the config has a policy.
    fn start_caching(&self, config: &Config, worker: &Worker) -> Result<Option<Arc<Caching>>> {
        if config.cache.policy == Policy::None {
            return Ok(None);
        }
        let heat = self.heat(config.cache.policy)?;
        let caching = Arc::new(Caching::new(&config.cache, self.steps_per_epoch(), &heat, worker));
        self.cache(&caching).map(|()| Some(caching))
    }

    /// The share of its batches that is wasted, if it pads them.
    fn padding(&self) -> Option<f64> {
        None
    }
}

/// What a model achieves on the validation split.
pub struct Validation {
    pub metrics: Metrics,
    /// Of the model's own outputs. It tells apart models that the metrics do not.
    pub loss: f64,
    /// What the metrics were measured with.
    pub calibration: Calibration,
}

/// Is told the fraction done before each part of a long job, and ends it by returning an error.
pub trait Watch: FnMut(f64) -> Result<()> {}

impl<F: FnMut(f64) -> Result<()>> Watch for F {}
