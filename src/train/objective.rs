//! What the learner needs from a task.

use super::Tape;
use crate::cluster::Worker;
use crate::config::{Config, Policy, StoreKind};
use crate::error::Result;
use crate::eval::{Metrics, Validation};
use crate::observer::Watch;
use crate::store::{Caching, PackedRows, Popularity, TableSpec, Tier, Weights, spare_memory};

use graphburn_data::triples::Split;
use graphburn_kernels::{LossSum, device::Backend};
use std::sync::Arc;

/// One worker's part in training a model. All workers call its methods together, and
/// [`Self::batch`] on threads of its own.
pub trait Objective: Send + Sync {
    /// The tables that the model learns.
    fn tables(&self) -> Vec<TableSpec>;

    fn steps_per_epoch(&self) -> u64;

    /// Whether its tables start out trained, so that a run with no limit takes no step.
    fn is_pretrained(&self) -> bool {
        false
    }

    /// About how many floats a step holds at its peak, where that can be far more than its largest tensor.
    fn step_floats(&self) -> usize {
        0
    }

    /// The batch of `step`, from 0. It must depend on nothing but the step, for a run to resume.
    fn batch(&self, step: u64) -> Result<Batch<'_>>;

    /// Whether there is anything to validate on.
    fn can_validate(&self) -> bool;

    /// Refuses a split on which the run's metric could not be computed, whatever the model.
    fn require_metric(&self, _: Split) -> Result<()> {
        Ok(())
    }

    /// Measures the model on the validation split.
    fn validate(&self, weights: &Weights, watch: &mut dyn Watch) -> Result<Validation>;

    /// The final metrics of a split, unless it is empty.
    fn assess(
        &self,
        weights: &Weights,
        split: Split,
        watch: &mut dyn Watch,
    ) -> Result<Option<Metrics>>;

    /// How much steps want each row of the large tables.
    fn popularity(&self, _: Policy) -> Result<Vec<Popularity>> {
        Ok(Vec::new())
    }

    /// Whether steps pull dense rows of frozen features, which a GPU may as well keep.
    fn pulls_features(&self) -> bool {
        false
    }

    /// From now on, steps read their frozen features through a cache.
    fn cache(&self, _: &Arc<Caching>) -> Result<()> {
        Ok(())
    }

    /// The share of its batches that is wasted, if it pads them.
    fn padding(&self) -> Option<f64> {
        None
    }
}

impl dyn Objective + '_ {
    /// The tables as they are at step 0.
    pub fn initial_tables(&self, config: &Config, worker: &Worker) -> Vec<PackedRows> {
        let initial = |spec| PackedRows::untouched(spec, config, &worker.processor);
        self.tables().iter().map(initial).collect()
    }

    /// Fills the caches that `cache.policy` asks for, if it asks for any, beside tables in these `tiers`.
    pub fn start_caching(
        &self,
        config: &Config,
        tiers: &[Tier],
        worker: &Worker,
    ) -> Result<Option<Arc<Caching>>> {
        let is_wanted = match config.cache.policy {
            Policy::None => false,
            Policy::Auto => {
                let may_stay = matches!(config.store.kind, StoreKind::Auto | StoreKind::Device);
                may_stay && worker.processor.backend != Backend::Cpu && self.pulls_features()
            }
            _ => true,
        };
        if !is_wanted {
            return Ok(None);
        }
        let spare = spare_memory(config, &self.tables(), tiers, self.step_floats(), worker);
        let popularity = self.popularity(config.cache.policy)?;
        let period = self.steps_per_epoch();
        let caching = Arc::new(Caching::new(&config.cache, period, &popularity, spare, worker));
        self.cache(&caching).map(|()| Some(caching))
    }
}

type Loss<'a> = Box<dyn FnOnce(&mut Tape) -> Result<LossSum> + Send + 'a>;

/// One step, prepared as far as it can be without trainable rows, which would go stale.
pub struct Batch<'a> {
    pub(super) loss: Loss<'a>,
    /// The number of a table, and the rows that the loss will pull from it.
    wanted: Vec<(usize, Vec<u32>)>,
}

impl<'a> Batch<'a> {
    /// `loss` gives this worker's part of the step's mean loss, from rows that it pulls through the tape.
    pub fn new(loss: impl FnOnce(&mut Tape) -> Result<LossSum> + Send + 'a) -> Self {
        Self { loss: Box::new(loss), wanted: Vec::new() }
    }

    /// Names rows that the loss will pull, so that a disk can fetch them while the step before runs.
    pub fn prefetching(mut self, table: usize, ids: Vec<u32>) -> Self {
        self.wanted.push((table, ids));
        self
    }

    pub(super) fn prefetch(&self, weights: &Weights) {
        self.wanted.iter().for_each(|(table, ids)| weights.table(*table).prefetch(ids));
    }
}
