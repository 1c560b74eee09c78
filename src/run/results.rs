//! `results.json`: the final metrics, so that a finished run need not measure them again.

use super::progress::Steps;
use crate::error::Result;
use crate::eval::{Metrics, Sample};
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
    rule: String,
    values: Vec<(String, f64)>,
    sample: Option<Sample>,
    baselines: Vec<(String, Figures)>,
}

impl Results {
    /// Reads the results. They can always be measured again, so a file that is absent or damaged is none.
    pub fn read(run: &Path) -> Self {
        let bytes = std::fs::read(run.join(FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn write(&self, run: &Path) -> Result<()> {
        files::replace(&run.join(FILE), |file| Ok(serde_json::to_writer(file, self)?))
    }
}

impl From<Metrics> for Figures {
    fn from(Metrics { rule, values, sample, baselines }: Metrics) -> Self {
        let baselines =
            baselines.into_iter().map(|(name, metrics)| (name, metrics.into())).collect();
        Self { rule, values, sample, baselines }
    }
}

impl From<Figures> for Metrics {
    fn from(Figures { rule, values, sample, baselines }: Figures) -> Self {
        let baselines =
            baselines.into_iter().map(|(name, figures)| (name, figures.into())).collect();
        Self { rule, values, sample, baselines }
    }
}
