//! What the learner needs from a kind of problem.

use crate::error::Result;
use crate::stop::Stop;
use crate::weights::{TableSpec, Tape, Weights};
use burn::tensor::Tensor;
use serde::Serialize;
use std::fmt;
use std::sync::mpsc;
use std::thread::Scope;

pub trait Task: Sync {
    /// The ids and labels of one step. It holds no trainable rows, which would go stale.
    type Batch: Send;

    /// The tables that the model learns.
    fn tables(&self) -> Vec<TableSpec>;

    fn steps_per_epoch(&self) -> u64;

    /// The batch of `step`, from 0. It must depend on nothing but the step, for a run to resume.
    fn batch(&self, step: u64) -> Self::Batch;

    /// The mean loss of the batch, computed from rows pulled through `tape`.
    fn loss(&self, batch: Self::Batch, tape: &mut Tape) -> Tensor<1>;

    /// Whether there is anything to validate on.
    fn can_validate(&self) -> bool;

    fn validate(&self, weights: &Weights, stop: &Stop) -> Result<Metrics>;

    /// What early stopping maximises.
    fn merit(&self, metrics: &Metrics) -> f64;
}

/// The batches from step `first` on, prepared ahead on another thread until this is dropped.
pub fn prefetch<'scope, T: Task>(
    scope: &'scope Scope<'scope, '_>,
    task: &'scope T,
    first: u64,
) -> mpsc::IntoIter<T::Batch> {
    let (sender, receiver) = mpsc::sync_channel(2);
    scope.spawn(move || (first..).try_for_each(|step| sender.send(task.batch(step))).ok());
    receiver.into_iter()
}

/// Named results, in the order they are shown.
#[derive(Clone, Debug)]
pub struct Metrics(pub Vec<(&'static str, f64)>);

impl Serialize for Metrics {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = |name: &str| name.replace("mrr", "MRR").replace("hits", "Hits");
        let parts: Vec<_> =
            self.0.iter().map(|(name, value)| format!("{} {value:.4}", title(name))).collect();
        f.write_str(&parts.join("  "))
    }
}
