//! The final metrics of a run.

use crate::cluster::Worker;
use crate::config::Config;
use crate::error::Result;
use crate::eval::Metrics;
use crate::run::{Checkpoints, Results};
use crate::task::SavedModel;
use crate::train::Objective;
use graphburn_data::triples::Split;
use std::path::Path;

/// The splits that the run is evaluated on.
fn evaluated_splits(config: &Config) -> impl Iterator<Item = Split> {
    let count = usize::from(config.eval.enabled) * (1 + usize::from(config.eval.test));
    [Split::Valid, Split::Test].into_iter().take(count)
}

/// Refuses a run that could not be evaluated as its config asks.
pub fn require_metrics(objective: &dyn Objective, config: &Config) -> Result<()> {
    evaluated_splits(config).try_for_each(|split| objective.require_metric(split))?;
    if config.eval.enabled && !objective.can_validate() {
        tracing::warn!(
            "there is nothing to validate on, so the run keeps its last model and cannot stop early"
        );
    }
    Ok(())
}

/// The final metrics of valid and test. Those that `results` lack are measured, and stored with them.
pub fn finish(
    objective: &dyn Objective,
    config: &Config,
    worker: &Worker,
    folder: &Path,
    mut results: Results,
) -> Result<[Option<Metrics>; 2]> {
    let saved = SavedModel { checkpoints: Checkpoints::of(folder), config };
    let mut model = None;
    let mut all = [None, None];
    for (split, metrics) in evaluated_splits(config).zip(&mut all) {
        let stored = if split == Split::Valid { &mut results.valid } else { &mut results.test };
        if stored.is_none() {
            let weights = model.take().map_or_else(|| saved.weights(objective, worker), Ok)?;
            let mut watch = worker.monitor.watch("evaluating");
            *stored = objective.assess(&weights, split, &mut watch)?.map(Into::into);
            model = Some(weights);
        }
        *metrics = stored.clone().map(Into::into);
        if worker.group.is_lead() && results != Results::read(folder) {
            results.write(folder)?;
        }
    }
    Ok(all)
}
