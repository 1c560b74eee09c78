//! What a checkpoint holds besides the weights. Randomness has no state, so this is all of it.

use crate::eval::Calibration;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Steps taken.
    pub step: u64,
    /// The loss of the last step.
    pub loss: Option<f64>,
    /// The losses since the last line of the log, summed.
    pub unlogged_loss: f64,
    pub unlogged_steps: u64,
    /// The length of the log.
    pub log_bytes: u64,
    /// The step that was last validated.
    pub validated: u64,
    pub best: Option<Best>,
    /// Validations since the best.
    pub stale: u64,
    /// Time trained under a time limit. Without one it stays 0, so that equal runs have equal bytes.
    pub seconds: f64,
    /// The last two scheduled checkpoints. A checkpoint that a
    /// signal or the clock caused is not among them, so it leaves no trace in the finished run.
    pub restore_points: Vec<Steps>,
    /// The calibration that the last validation has fitted.
    #[serde(default, skip_serializing_if = "Calibration::is_identity")]
    pub calibration: Calibration,
}

/// A step of a run, and the step of the model that the run had then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "[u64; 2]", into = "[u64; 2]")]
pub struct Steps {
    pub(super) last: u64,
    model: u64,
}

impl From<[u64; 2]> for Steps {
    fn from([last, model]: [u64; 2]) -> Self {
        Self { last, model }
    }
}

impl From<Steps> for [u64; 2] {
    fn from(steps: Steps) -> Self {
        [steps.last, steps.model]
    }
}

/// The best validation so far.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Best {
    pub step: u64,
    /// The metric that picks the model, or its negative if that is an error.
    #[serde(rename = "merit")]
    pub score: f64,
    /// The validation loss, which settles a tie in score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loss: Option<f64>,
    /// Whether the checkpoint of that step is gone, and so is not the run's model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unkept: bool,
}

impl Best {
    /// Whether it is better than `other`, whose loss may be unknown.
    pub fn beats(&self, other: &Self) -> bool {
        let has_lower_loss =
            self.loss.is_some_and(|loss| other.loss.is_none_or(|other| loss < other));
        self.score > other.score || self.score == other.score && has_lower_loss
    }
}

impl Progress {
    /// The step whose weights answer queries: the best if it is kept, or else the last.
    pub fn model_step(&self) -> u64 {
        self.kept_best().unwrap_or(self.step)
    }

    pub fn steps(&self) -> Steps {
        Steps { last: self.step, model: self.model_step() }
    }

    pub fn kept_best(&self) -> Option<u64> {
        self.best.filter(|best| !best.unkept).map(|best| best.step)
    }

    pub fn mark_restore_point(&mut self) {
        self.restore_points.retain(|point| point.last != self.step);
        self.restore_points.push(self.steps());
        self.restore_points.drain(..self.restore_points.len().saturating_sub(2));
    }

    /// Whether the checkpoint of `step` must be kept.
    pub fn needs(&self, step: u64) -> bool {
        let mut points = self.restore_points.iter().copied().chain([self.steps()]);
        points.any(|point| point.last == step || point.model == step)
    }
}
