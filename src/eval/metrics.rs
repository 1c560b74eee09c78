//! The results of an evaluation.

use super::{Calibration, Standing, Unit, Verdict, bootstrap};
use crate::text::aligned;
use serde::{Deserialize, Serialize, ser::SerializeMap};
use std::collections::BTreeMap;
use std::fmt;

/// The most metrics in a line of text.
const HEADLINE: usize = 5;

/// What a model achieves on some examples. Its JSON is what `--json` prints.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Metrics {
    /// What was asked, if that is only a part of what the data could ask.
    pub question: Option<String>,
    /// How they were measured, such as "filtered", where there is more than one way.
    pub rule: String,
    /// What answers were ranked among: `all`, `typed`, `listed`, or those `given` by the data set.
    pub candidates: Option<String>,
    /// The name and the value of each metric, in the order they are shown.
    pub values: Vec<(String, f64)>,
    /// The 95% interval of each of those, as `[low, high]`. A validation during training has none.
    pub intervals: Vec<[f64; 2]>,
    /// How many queries, nodes, graphs, pairs or users were judged.
    pub examples: usize,
    /// The part of the queries that they cover, if that is not all.
    pub sample: Option<Sample>,
    /// The probability from which on a rare class is flagged, as chosen on the validation split.
    pub threshold: Option<f64>,
    /// The name and the metrics of each plain method, on the same examples.
    pub baselines: Vec<(String, Metrics)>,
    /// How the model compares with the best of those.
    pub verdict: Option<Verdict>,
    /// The metrics of all queries, where these are of a question.
    pub overall: Option<Box<Metrics>>,
    pub(crate) resamples: Resamples,
}

/// The first metric in each lane of the bootstrap, by which two models are compared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Resamples {
    lanes: Vec<f64>,
    units: usize,
}

/// The name of each metric, with its value in each lane of a bootstrap.
pub type Lanes = Vec<(String, Vec<f64>)>;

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

    /// The 95% interval of the metric `name`.
    pub fn interval(&self, name: &str) -> Option<[f64; 2]> {
        self.intervals.get(self.values.iter().position(|(own, _)| own == name)?).copied()
    }

    /// The values in the first of these lanes, for so many examples.
    pub(crate) fn new(lanes: Lanes, examples: usize) -> Self {
        let values = lanes.into_iter().map(|(name, lanes)| (name, lanes[0])).collect();
        Self { values, examples, ..Self::default() }
    }

    /// The values and the intervals in these lanes, for examples of these `units`.
    pub(crate) fn resampled(lanes: Lanes, units: &[Unit]) -> Self {
        Self::new(lanes.clone(), units.len())
            .with_intervals(lanes, Unit::count(units.iter().copied()))
    }

    /// Adds the intervals that follow from `resampled`, which has the same metrics over so many `units`.
    pub(crate) fn with_intervals(self, resampled: Lanes, units: usize) -> Self {
        let interval = |((name, value), (_, lanes)): (&(String, f64), &(String, Vec<f64>))| {
            let most = if Self::is_error(name) { f64::INFINITY } else { 1.0 };
            bootstrap::interval(*value, lanes, units).map(|end| end.clamp(0.0, most))
        };
        let intervals = self.values.iter().zip(&resampled).map(interval).collect();
        let lanes = resampled.into_iter().next().map(|(_, lanes)| lanes).unwrap_or_default();
        Self { intervals, resamples: Resamples { lanes, units }, ..self }
    }

    /// Adds `baselines`, and compares the model with the best of them in its first metric.
    pub(crate) fn beside(self, baselines: Vec<(impl Into<String>, Self)>) -> Self {
        let baselines = Vec::from_iter(baselines.into_iter().map(|(name, own)| (name.into(), own)));
        let resampled = baselines.iter().filter(|(_, own)| !own.resamples.lanes.is_empty());
        let best = resampled.rev().max_by(|a, b| a.1.score().total_cmp(&b.1.score()));
        let verdict = best.map(|(baseline, best)| Verdict {
            standing: self.standing(best),
            baseline: baseline.clone(),
            metric: self.values[0].0.clone(),
        });
        Self { baselines, verdict, ..self }
    }

    /// Both have met the same resamples, so an example that is hard for both adds no doubt.
    fn standing(&self, other: &Self) -> Standing {
        let Resamples { lanes, units } = &self.resamples;
        let sign = if Self::is_error(&self.values[0].0) { -1.0 } else { 1.0 };
        let leads =
            lanes.iter().zip(&other.resamples.lanes).map(|(own, other)| sign * (own - other));
        match bootstrap::interval(self.score() - other.score(), &Vec::from_iter(leads), *units) {
            [low, _] if low > 0.0 => Standing::Better,
            [_, high] if high < 0.0 => Standing::Worse,
            _ => Standing::Undecided,
        }
    }

    /// Adds further metrics of the same model: those of `other` that `rename` gives a name.
    pub(crate) fn extend(&mut self, other: Self, rename: impl Fn(&str) -> Option<String>) {
        for (at, (name, value)) in other.values.iter().enumerate() {
            if let Some(name) = rename(name) {
                self.values.push((name, *value));
                self.intervals.extend(other.intervals.get(at));
            }
        }
    }

    /// Whether a validation has measured all that a final evaluation would.
    pub(crate) fn is_final(&self) -> bool {
        !self.intervals.is_empty() && self.sample.is_none() && self.question.is_none()
    }

    /// The values alone, and those of its baselines, as a log has them.
    pub(crate) fn bare(&self) -> Self {
        let baselines =
            self.baselines.iter().map(|(name, own)| (name.clone(), own.bare())).collect();
        Self { values: self.values.clone(), sample: self.sample, baselines, ..Self::default() }
    }

    /// Whether less of the metric `name` is better. All others run from 0 to 1.
    pub(crate) fn is_error(name: &str) -> bool {
        name.ends_with("mse")
    }

    /// What early stopping maximises: the first value, or its negative if that is an error.
    pub(crate) fn score(&self) -> f64 {
        let (name, value) = &self.values[0];
        Self::score_of(name, *value)
    }

    /// The `value` of the metric `name`, so that more is better.
    pub(crate) fn score_of(name: &str, value: f64) -> f64 {
        if Self::is_error(name) { -value } else { value }
    }

    /// How people write the metric or the baseline that JSON calls `name`.
    pub(crate) fn title(name: &str) -> String {
        let spellings = [("hits", "Hits"), ("roc_auc", "ROC-AUC"), ("ndcg", "NDCG"), ("_", " ")];
        match name {
            "mrr" | "mse" | "rmse" => name.to_uppercase(),
            _ => spellings.iter().fold(name.into(), |title, (from, to)| title.replace(from, to)),
        }
    }

    /// The first line that a command prints for these metrics of a split.
    pub(crate) fn line(&self, split: &str) -> String {
        format!("{split}  {}", format!("{} {self}", self.rule).trim_start())
    }

    /// All that a command prints for these metrics of a split.
    pub(crate) fn text(&self, split: &str) -> String {
        let mut parts = Vec::from_iter(self.question.iter().map(|it| format!("for {it}")));
        parts.push(self.table());
        parts.extend(self.threshold.map(|threshold| {
            format!("An example is flagged from a probability of {threshold:.4}, which had the best F1 in validation.")
        }));
        parts.extend(self.verdict.as_ref().map(Verdict::to_string));
        parts.extend(self.overall.as_ref().map(|overall| format!("Over all queries: {overall}")));
        let indent = " ".repeat(split.len());
        let lines = parts.iter().flat_map(|part| part.lines());
        lines.fold(self.line(split), |text, line| format!("{text}\n{indent}  {line}"))
    }

    /// A row for each metric: the model, its interval, and each baseline.
    fn table(&self) -> String {
        let number = |value: f64| format!("{value:.4}");
        let header = [format!("{} examples", self.examples), "model".into(), "95% interval".into()];
        let names = self.baselines.iter().map(|(name, _)| Self::title(name));
        let row = |((name, value), [low, high]): (&(String, f64), &[f64; 2])| {
            let own = [Self::title(name), number(*value), format!("{low:.4} to {high:.4}")];
            let others = self.baselines.iter().map(|(_, other)| other.get(name).map(number));
            Vec::from_iter(own.into_iter().chain(others.map(Option::unwrap_or_default)))
        };
        let rows = self.values.iter().zip(&self.intervals).map(row);
        aligned([header.into_iter().chain(names).collect()].into_iter().chain(rows))
    }
}

impl Serialize for Metrics {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.question.iter().try_for_each(|it| map.serialize_entry("question", it))?;
        self.values.iter().try_for_each(|(name, value)| map.serialize_entry(name, value))?;
        if !self.intervals.is_empty() {
            let names = self.values.iter().map(|(name, _)| name);
            map.serialize_entry("examples", &self.examples)?;
            map.serialize_entry("interval", &BTreeMap::from_iter(names.zip(&self.intervals)))?;
        }
        if let Some(Sample { sampled, total }) = &self.sample {
            map.serialize_entry("sampled_queries", sampled)?;
            map.serialize_entry("total_queries", total)?;
        }
        if let Some(candidates) = &self.candidates {
            map.serialize_entry("rule", &self.rule)?;
            map.serialize_entry("candidates", candidates)?;
        }
        self.threshold.iter().try_for_each(|it| map.serialize_entry("threshold", it))?;
        if !self.baselines.is_empty() {
            map.serialize_entry("baselines", &BTreeMap::from_iter(self.baselines.iter().cloned()))?;
        }
        if let Some(verdict) = &self.verdict {
            map.serialize_entry("verdict", &verdict.to_string())?;
            map.serialize_entry("standing", &verdict.standing)?;
        }
        self.overall.iter().try_for_each(|it| map.serialize_entry("overall", it))?;
        map.end()
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |(name, value): &(String, f64)| format!("{} {value:.4}", Self::title(name));
        f.write_str(&Vec::from_iter(self.values.iter().take(HEADLINE).map(part)).join("  "))?;
        self.sample.map_or(Ok(()), |Sample { sampled, total }| {
            write!(f, "  (on a sample: {sampled} of {total} queries)")
        })
    }
}
