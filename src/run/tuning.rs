//! `tuning.json`, the record of a search, and `trials.csv`, which is the same for people.

use crate::config::space::Dimension;
use crate::error::{Error, Result};
use crate::eval::Metrics;
use crate::files;
use graphburn_data::table::{Cell, Encoding};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub const FILE: &str = "tuning.json";
pub const TABLE: &str = "trials.csv";
/// Holds a run for the best trial and for the current one, until the search ends.
pub const FOLDER: &str = "tuning";
const FORMAT: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tuning {
    /// The keys and the space that the search began with, which it must resume with.
    pub config: BTreeMap<String, Value>,
    /// The digest of its data.
    pub data: Vec<u64>,
    pub space: Vec<Dimension>,
    /// The name of the metric that trials are compared in.
    pub metric: String,
    /// The budget that it was last given.
    pub minutes: f64,
    /// The time spent, over all resumes.
    pub seconds: f64,
    /// The longest that an evaluation has taken.
    pub evaluation_seconds: f64,
    pub trials: Vec<Trial>,
    /// Whether the winner is settled, so that the test split may be read.
    pub is_decided: bool,
}

/// One training in a search. Its JSON is an entry of the `trials` that `graphburn tune --json` prints.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// Its number, from 1. The first is the config as it was given.
    #[serde(rename = "trial")]
    pub number: usize,
    /// The value of each key that is searched.
    pub settings: BTreeMap<String, Value>,
    /// How it has ended.
    pub status: TrialStatus,
    /// Its metric on the validation split. If it has not finished, this is its best until then.
    pub valid: Option<f64>,
    /// How long it took.
    pub seconds: f64,
    /// Why it has diverged or failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Its best score at each point where trials are compared. More is better.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) rungs: Vec<f64>,
}

/// How a trial has ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TrialStatus {
    /// It has trained to its end, and so can win.
    Finished,
    /// It was stopped early, since it was behind most others.
    Pruned,
    /// It was stopped, since it would not have ended in its time.
    TooSlow,
    /// Its loss or its weights turned NaN or infinite.
    Diverged,
    /// It did not fit in memory, or its settings did not go together.
    Failed,
    /// It was running when the process was killed.
    #[default]
    Lost,
}

impl TrialStatus {
    pub(crate) fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

impl Tuning {
    /// The search that `run` has a record of, if it has one.
    pub fn read(run: &Path) -> Result<Option<Self>> {
        let path = run.join(FILE);
        if !path.exists() {
            return Ok(None);
        }
        let bytes = std::fs::read(&path).map_err(|error| Error::in_file(&path, error))?;
        let damaged = |error| {
            Error::in_file(&path, format!("this is no record of a search, or is damaged: {error}"))
        };
        match serde_json::from_slice(&bytes).map_err(damaged)? {
            Versioned::<Value> { format: 1..=FORMAT, content } => {
                serde_json::from_value(content).map_err(damaged)
            }
            Versioned { format, .. } => Err(super::newer_format(&path, format, FORMAT)),
        }
    }

    pub fn exists(run: &Path) -> bool {
        matches!(Self::read(run), Ok(Some(_)))
    }

    pub fn write(&self, run: &Path) -> Result<()> {
        let stored = Versioned { format: FORMAT, content: self };
        files::replace(&run.join(FILE), |file| Ok(serde_json::to_writer(file, &stored)?))
    }

    pub fn write_table(&self, run: &Path) -> Result<()> {
        let mut rows = self.table(self.trials.iter(), |valid| valid.to_string());
        let header = rows.remove(0);
        let cells = Vec::from_iter(rows.into_iter().flatten().map(|text| Cell::Text(text.into())));
        files::replace(&run.join(TABLE), |file| Encoding::Csv.write(file, &header, &cells))
    }

    /// A header, and a row for each of `trials`, with its metric as that is `shown`.
    pub fn table<'a>(
        &self,
        trials: impl Iterator<Item = &'a Trial>,
        shown: impl Fn(f64) -> String,
    ) -> Vec<Vec<String>> {
        let keys = || self.space.iter().map(|dimension| dimension.key.clone());
        let first =
            ["trial", "status", &format!("valid_{}", self.metric), "seconds"].map(String::from);
        let header = first.into_iter().chain(keys()).chain(["error".into()]).collect();
        let row = |trial: &Trial| {
            let Trial { number, status, valid, seconds, error, .. } = trial;
            let first = [
                number.to_string(),
                status.name(),
                valid.map(&shown).unwrap_or_default(),
                format!("{seconds:.1}"),
            ];
            let values = keys().map(|key| trial.settings.get(&key).map(plain).unwrap_or_default());
            first.into_iter().chain(values).chain([error.clone().unwrap_or_default()]).collect()
        };
        [header].into_iter().chain(trials.map(row)).collect()
    }

    /// A trial's metric, or its negative if that is an error.
    pub fn score(&self, trial: &Trial) -> Option<f64> {
        trial.valid.map(|value| Metrics::score_of(&self.metric, value))
    }

    /// The trials that have finished, the best first. Of equal ones, the earlier is better.
    pub fn finished(&self) -> Vec<&Trial> {
        let mut all = Vec::from_iter(
            self.trials.iter().filter(|trial| trial.status == TrialStatus::Finished),
        );
        let score = |trial| self.score(trial).unwrap_or(f64::NEG_INFINITY);
        all.sort_by(|a, b| score(b).total_cmp(&score(a)));
        all
    }

    pub fn best(&self) -> Option<&Trial> {
        self.finished().first().copied()
    }
}

impl Trial {
    /// The folder of its own run, within that of the search.
    pub(crate) fn folder(&self, run: &Path) -> PathBuf {
        run.join(FOLDER).join(self.number.to_string())
    }
}

/// A setting as a table shows it.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
