//! The results of an evaluation.

use super::Calibration;
use serde::{Deserialize, Serialize, ser::SerializeMap};
use std::collections::BTreeMap;
use std::fmt;

/// What a model achieves on some examples. Its JSON is what `--json` prints.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Metrics {
    /// How they were measured, such as "filtered", where there is more than one way.
    pub rule: String,
    /// The name and the value of each metric, in the order they are shown.
    pub values: Vec<(String, f64)>,
    /// The part of the queries that they cover, if that is not all.
    pub sample: Option<Sample>,
    /// The name and the metrics of each plain method, on the same examples.
    pub baselines: Vec<(String, Metrics)>,
}

/// How many queries were ranked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[usize; 2]", into = "[usize; 2]")]
pub struct Sample {
    /// The queries in the sample.
    pub sampled: usize,
    /// The queries in the whole split.
    pub total: usize,
}

impl From<[usize; 2]> for Sample {
    fn from([sampled, total]: [usize; 2]) -> Self {
        Self { sampled, total }
    }
}

impl From<Sample> for [usize; 2] {
    fn from(sample: Sample) -> Self {
        [sample.sampled, sample.total]
    }
}

/// What a model achieves on the validation split.
pub struct Validation {
    pub metrics: Metrics,
    /// The loss of the model's own outputs, which tells apart models that the metrics do not.
    pub loss: f64,
    /// What the metrics were measured with.
    pub calibration: Calibration,
}

impl Metrics {
    /// The value of the metric `name`, such as `mrr` or `accuracy`.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.values.iter().find(|(own, _)| own == name).map(|(_, value)| *value)
    }

    /// What early stopping maximises: the first value, or its negative if that is an error.
    pub(crate) fn score(&self) -> f64 {
        let (name, value) = &self.values[0];
        if name.ends_with("mse") { -value } else { *value }
    }

    /// How people write the metric that JSON calls `name`.
    pub(crate) fn title(name: &str) -> String {
        match name {
            "mrr" | "mse" | "rmse" => name.to_uppercase(),
            _ => name.replace("hits", "Hits").replace("roc_auc", "ROC-AUC").replace('_', " "),
        }
    }

    /// The lines that a command prints for these metrics of a split.
    pub(crate) fn line(&self, split: &str) -> String {
        let own = format!("{split}  {}", format!("{} {self}", self.rule).trim_start());
        let indent = " ".repeat(split.len());
        self.baselines.iter().fold(own, |text, (name, baseline)| {
            format!("{text}\n{indent}  {baseline}  ({})", name.replace('_', " "))
        })
    }
}

impl Serialize for Metrics {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.values.iter().try_for_each(|(name, value)| map.serialize_entry(name, value))?;
        if let Some(Sample { sampled, total }) = &self.sample {
            map.serialize_entry("sampled_queries", sampled)?;
            map.serialize_entry("total_queries", total)?;
        }
        if !self.baselines.is_empty() {
            map.serialize_entry("baselines", &BTreeMap::from_iter(self.baselines.iter().cloned()))?;
        }
        map.end()
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<_> = self
            .values
            .iter()
            .map(|(name, value)| format!("{} {value:.4}", Self::title(name)))
            .collect();
        f.write_str(&parts.join("  "))?;
        self.sample.map_or(Ok(()), |Sample { sampled, total }| {
            write!(f, "  (on a sample: {sampled} of {total} queries)")
        })
    }
}
