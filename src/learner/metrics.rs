//! The results of an evaluation.

use serde::{Serialize, ser::SerializeMap};
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Debug, Default)]
pub struct Metrics {
    /// How they were measured, such as "filtered", where there is more than one way.
    pub rule: String,
    /// In the order they are shown.
    pub values: Vec<(String, f64)>,
    /// How many of how many queries they cover, if not all.
    pub sample: Option<[usize; 2]>,
    /// Those of plain methods on the same examples, by name.
    pub baselines: Vec<(String, Metrics)>,
}

impl Metrics {
    /// What early stopping maximises: the first value, or its negative if that is an error.
    pub fn merit(&self) -> f64 {
        let (name, value) = &self.values[0];
        if name.ends_with("mse") { -value } else { *value }
    }

    /// How people write the metric that JSON calls `name`.
    pub fn title(name: &str) -> String {
        match name {
            "mrr" | "mse" | "rmse" => name.to_uppercase(),
            _ => name.replace("hits", "Hits").replace("roc_auc", "ROC-AUC").replace('_', " "),
        }
    }

    /// Its lines in a report.
    pub fn line(&self, split: &str) -> String {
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
        if let Some([sampled, total]) = &self.sample {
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
        self.sample.map_or(Ok(()), |[sampled, total]| {
            write!(f, "  (on a sample: {sampled} of {total} queries)")
        })
    }
}
