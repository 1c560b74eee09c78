//! What a finished training tells.

use crate::eval::Metrics;
use crate::store::Usage;
use crate::task::Suggestion;
use crate::train::Ending;
use indicatif::HumanBytes;
use serde::Serialize;
use std::fmt;

/// How a training went. Its JSON is what `graphburn train --json` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrainingReport {
    /// The run's folder.
    pub run: String,
    /// `cpu`, `wgpu` or `cuda`.
    pub backend: String,
    /// The steps that the run has taken, over all resumes.
    pub steps: u64,
    /// The step of the model that the metrics describe.
    pub best_step: u64,
    /// The setting that ended it.
    pub stopped_by: Ending,
    /// How long this call took.
    pub seconds: f64,
    /// The loss of the last step.
    pub loss: Option<f64>,
    /// The metrics of the validation split, if it was evaluated.
    pub valid: Option<Metrics>,
    /// The metrics of the test split, if it was evaluated.
    pub test: Option<Metrics>,
    /// The share of the node slots that was padding, if batches were padded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub padding: Option<f64>,
    /// What the cache achieved, if there was one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache: Option<Usage>,
    /// The bytes that the first of several workers sent to the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes_sent: Option<u64>,
    #[serde(skip)]
    pub(crate) suggestion: Option<Suggestion>,
}

impl TrainingReport {
    /// The name and the metrics of each split that was evaluated.
    pub(crate) fn splits(&self) -> impl Iterator<Item = (&'static str, &Metrics)> {
        let splits = [("valid", &self.valid), ("test", &self.test)];
        splits.into_iter().filter_map(|(name, metrics)| Some((name, metrics.as_ref()?)))
    }
}

impl fmt::Display for TrainingReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { run, steps, best_step, seconds, stopped_by, .. } = self;
        writeln!(
            f,
            "{run}: {steps} steps in {seconds:.1} s; the model is that of step {best_step}"
        )?;
        write!(f, "{stopped_by}")?;
        for (split, metrics) in self.splits() {
            write!(f, "\n{}", metrics.text(&format!("{split:5}")))?;
        }
        if let Some(Usage { hit_rate, optimal_hit_rate, bytes_moved }) = self.cache {
            let [own, best] = [hit_rate, optimal_hit_rate].map(|rate| 100.0 * rate);
            let moved = HumanBytes(bytes_moved);
            write!(
                f,
                "\nthe cache hit {own:.1}%, where the best fixed one would {best:.1}%, and moved {moved}"
            )?;
        }
        if let Some(wasted) = self.padding {
            write!(f, "\npadding took {:.1}% of the node slots", 100.0 * wasted)?;
        }
        Ok(())
    }
}
