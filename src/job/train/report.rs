//! What a finished training tells.

use crate::learner::Metrics;
use crate::rows::Usage;
use graphburn_kernels::device::Backend;
use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub run: String,
    pub backend: Backend,
    pub steps: u64,
    /// The step of the model that the metrics describe.
    pub best_step: u64,
    pub seconds: f64,
    pub loss: Option<f64>,
    pub valid: Option<Metrics>,
    pub test: Option<Metrics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub padding: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache: Option<Usage>,
    /// By the first of several workers, to the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes_sent: Option<u64>,
    /// What to try next.
    #[serde(skip)]
    pub suggestion: String,
}

impl Report {
    /// How to get the metrics of all queries, for each split that has only those of a sample.
    pub fn advice(&self) -> String {
        let splits = [("valid", &self.valid), ("test", &self.test)];
        let sampled = splits.into_iter().filter(|(_, metrics)| {
            metrics.as_ref().is_some_and(|metrics| metrics.sample.is_some())
        });
        let line = |(split, _)| {
            let command = super::suggestion::command(&["evaluate", &self.run, "--split", split]);
            format!("only a sample of {split} was ranked; for all of it: {command}\n")
        };
        sampled.map(line).collect()
    }

    pub fn text(&self) -> String {
        let Self { run, steps, best_step, seconds, .. } = self;
        let mut text = format!(
            "{run}: {steps} steps in {seconds:.1} s; the model is that of step {best_step}\n"
        );
        for (split, metrics) in [("valid", &self.valid), ("test", &self.test)] {
            text.extend(metrics.iter().map(|metrics| metrics.line(&format!("{split:5}")) + "\n"));
        }
        text.extend(self.cache.map(|Usage { hit_rate, optimal_hit_rate, bytes_moved }| {
            let [own, best] = [hit_rate, optimal_hit_rate].map(|rate| 100.0 * rate);
            format!("the cache hit {own:.1}%, where the best fixed one would {best:.1}%, and moved {}\n", indicatif::HumanBytes(bytes_moved))
        }));
        text.extend(
            self.padding
                .map(|wasted| format!("padding took {:.1}% of the node slots\n", 100.0 * wasted)),
        );
        text + &self.advice() + &self.suggestion
    }
}
