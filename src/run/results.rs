//! `results.json`: the final metrics, so that a finished run need not measure them again.

use super::Checkpoints;
use super::progress::Steps;
use crate::error::Result;
use crate::eval::{Metrics, Sample, Verdict};
use crate::files;
use serde::{Deserialize, Serialize};
use std::path::Path;

pub const FILE: &str = "results.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// Where the run stood when they were measured.
    pub steps: Steps,
    pub valid: Option<Figures>,
    pub test: Option<Figures>,
}

/// The stored form of [`Metrics`], whose own JSON has neither their order nor their rule.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    question: Option<String>,
    rule: String,
    candidates: Option<String>,
    values: Vec<(String, f64)>,
    intervals: Vec<[f64; 2]>,
    examples: usize,
    sample: Option<Sample>,
    threshold: Option<f64>,
    baselines: Vec<(String, Figures)>,
    verdict: Option<Verdict>,
    overall: Option<Box<Figures>>,
}

impl Results {
    /// Reads the results. They can always be measured again, so a file that is absent, damaged or incomplete is none.
    pub fn read(run: &Path) -> Self {
        let bytes = std::fs::read(run.join(FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Reads the results, unless the run has trained on since they were measured.
    pub fn current(run: &Path) -> Self {
        let results = Self::read(run);
        let is_current = Checkpoints::of(run).newest_step() == Some(results.steps.last);
        if is_current { results } else { Self::default() }
    }

    pub fn write(&self, run: &Path) -> Result<()> {
        files::replace(&run.join(FILE), |file| Ok(serde_json::to_writer(file, self)?))
    }
}

/// Converts a `$from` to a `$to`, which have the same fields, and perhaps those of a `$rest`.
macro_rules! convert {
    ($from:ty => $to:ty $(, $rest:expr)?) => {
        impl From<$from> for $to {
            fn from(from: $from) -> Self {
                Self {
                    question: from.question,
                    rule: from.rule,
                    candidates: from.candidates,
                    values: from.values,
                    intervals: from.intervals,
                    examples: from.examples,
                    sample: from.sample,
                    threshold: from.threshold,
                    baselines: from.baselines.into_iter().map(|(name, own)| (name, own.into())).collect(),
                    verdict: from.verdict,
                    overall: from.overall.map(|overall| Box::new((*overall).into())),
                    $(..$rest)?
                }
            }
        }
    };
}

convert!(Metrics => Figures);
convert!(Figures => Metrics, Metrics::default());
