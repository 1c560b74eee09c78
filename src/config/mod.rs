//! The settings of a run. `docs/config.md` explains each key, and a test keeps it complete.

mod data;
mod large;
mod layers;
mod model;
mod plugins;
mod rules;

pub use data::Data;
pub use large::{Cache, Dtype, Neighbours, Policy, Ratio, Store, StoreKind};
pub use layers::Layers;
pub use model::{Kind, Model, Projection};
pub use plugins::{Plugin, Plugins};

use graphburn_data::graphs::{Level, Metric, Mode, Target};
use graphburn_data::temporal::Extent;
use graphburn_data::triples::{Queries, Sampling, Splitter};
use graphburn_kernels::Optimizer;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    pub seed: u64,
    pub data: Data,
    pub task: Task,
    pub model: Model,
    pub loss: Loss,
    pub train: Train,
    pub batching: Batching,
    pub graph: Graph,
    pub sampling: Neighbours,
    pub cache: Cache,
    pub eval: Eval,
    pub store: Store,
    /// The user's files that it was read from.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
}

impl Config {
    pub fn splitter(&self) -> Splitter {
        Splitter {
            seed: self.seed,
            valid_fraction: self.data.valid_fraction,
            test_fraction: self.data.test_fraction,
        }
    }

    pub fn to_toml(&self) -> Result<String, toml::ser::Error> {
        toml::to_string(self)
    }

    /// Every key, such as `model.dim`, with its value, which is null if it is unset.
    pub fn flattened(&self) -> BTreeMap<String, serde_json::Value> {
        use serde_json::Value::Object;
        let Ok(Object(top)) = serde_json::to_value(self) else { return BTreeMap::new() };
        let entries = top.into_iter().flat_map(|(name, value)| match value {
            Object(section) => {
                section.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)).collect()
            }
            value => vec![(name, value)],
        });
        entries.collect()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub kind: Option<Level>,
    pub target: Option<Target>,
    pub metric: Option<Metric>,
    #[serde(deserialize_with = "class")]
    pub positive: Option<String>,
}

/// A class is text, which `task.positive = 1` or `= true` leaves without its quotes.
fn class<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    match toml::Value::deserialize(value)? {
        toml::Value::String(text) => Ok(Some(text)),
        toml::Value::Array(_) | toml::Value::Table(_) => {
            Err(serde::de::Error::custom("expected one class"))
        }
        other => Ok(Some(other.to_string())),
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Batching {
    pub mode: Mode,
    pub nodes: Option<usize>,
    pub edges: Option<usize>,
    pub graphs: Option<usize>,
}

impl Default for Batching {
    fn default() -> Self {
        Self { mode: Mode::Budget, nodes: None, edges: None, graphs: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GraphStore {
    Gpma,
    Rebuild,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Graph {
    pub store: GraphStore,
    pub snapshots: usize,
    pub stride: Option<Extent>,
    pub window: Option<Extent>,
    pub lags: usize,
}

impl Default for Graph {
    fn default() -> Self {
        Self { store: GraphStore::Gpma, snapshots: 100, stride: None, window: None, lags: 8 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LossKind {
    LogSigmoid,
    SampledSoftmax,
    #[serde(alias = "1-vs-all")]
    OneVsAll,
    Margin,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Loss {
    pub kind: LossKind,
    pub negatives: usize,
    pub answer_negatives: usize,
    pub margin: f64,
    pub temperature: f64,
    pub relation_prediction: f64,
    pub n3: f64,
    pub l3: f64,
}

impl Default for Loss {
    fn default() -> Self {
        Self {
            kind: LossKind::SampledSoftmax,
            negatives: 256,
            answer_negatives: 0,
            margin: 9.0,
            temperature: 1.0,
            relation_prediction: 0.0,
            n3: 0.0,
            l3: 0.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    Constant,
    Linear,
    Cosine,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Train {
    pub batch_size: usize,
    pub queries: Queries,
    pub sampling: Sampling,
    pub optimizer: Optimizer,
    pub learning_rate: f64,
    pub weight_decay: f64,
    pub schedule: Schedule,
    pub warmup_steps: u64,
    pub epochs: Option<u64>,
    pub steps: Option<u64>,
    pub max_minutes: Option<f64>,
    pub checkpoint_every: Option<u64>,
    pub checkpoint_minutes: f64,
    pub log_every: u64,
    pub tensorboard: bool,
    pub init_from: Option<PathBuf>,
}

impl Default for Train {
    fn default() -> Self {
        Self {
            batch_size: 1024,
            queries: Queries::Both,
            sampling: Sampling::Epoch,
            optimizer: Optimizer::Adagrad,
            learning_rate: 0.05,
            weight_decay: 0.0,
            schedule: Schedule::Constant,
            warmup_steps: 0,
            epochs: None,
            steps: None,
            max_minutes: None,
            checkpoint_every: None,
            checkpoint_minutes: 10.0,
            log_every: 50,
            tensorboard: false,
            init_from: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Eval {
    pub enabled: bool,
    pub test: bool,
    pub every: u64,
    pub patience: u64,
    pub max_triples: usize,
}

impl Default for Eval {
    fn default() -> Self {
        Self { enabled: true, test: true, every: 1, patience: 10, max_triples: 5000 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_exactly_the_keys_and_their_defaults() {
        let rows = include_str!("../../docs/config.md").lines().filter_map(|line| {
            let cells: Vec<_> =
                line.strip_prefix("| `")?.split(" | ").map(|cell| cell.trim_matches('`')).collect();
            Some((cells[0].to_string(), serde_json::from_str(cells[1]).unwrap_or_default()))
        });
        assert_eq!(rows.collect::<BTreeMap<_, _>>(), Config::default().flattened());
    }
}
