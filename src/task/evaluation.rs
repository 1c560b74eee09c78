//! What to evaluate a model on, and how it did.

use super::Candidates;
use crate::error::{Error, Result};
use crate::eval::{Metrics, RelationMetrics};
use crate::text::aligned;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use graphburn_data::triples::{Side, Split};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::num::NonZeroUsize;

/// What to evaluate a model on. Its fields are the flags of `graphburn evaluate`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluationRequest {
    /// The split to measure (by default: test; valid if the test answers are hidden; all of --data that has no split)
    #[arg(long, value_parser = PossibleValuesParser::new(["valid", "test"]))]
    pub split: Option<String>,
    /// Judge only this relation, and any other that is given so (by default: task.relations)
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub relation: Vec<String>,
    /// The end of a triple to predict (by default: task.side)
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(Side::NAMES).try_map(|name| name.parse::<Side>()))]
    pub side: Option<Side>,
    /// What to rank an answer among: all, typed, or a table of labels (by default: the data set's rule)
    #[arg(long, value_name = "all|typed|FILE")]
    pub candidates: Option<Candidates>,
    /// Rank only so many triples, chosen by the run's seed
    #[arg(long, value_name = "N")]
    pub sample: Option<NonZeroUsize>,
    /// Let training tails take places in WikiKG90Mv2's top 10
    #[arg(long)]
    pub include_known: bool,
    /// Also give the metrics of each relation, the worst first
    #[arg(long)]
    pub by_relation: bool,
}

impl EvaluationRequest {
    /// The split that it names, if it names one.
    pub(crate) fn named_split(&self) -> Result<Option<Split>> {
        let held_out = |name: &String| {
            let split = Split::named(name).filter(|&split| split != Split::Train);
            split.ok_or_else(|| Error::input(format!("expected valid or test, found `{name}`")))
        };
        self.split.as_ref().map(held_out).transpose()
    }

    /// The split to measure, for a model that ranks nothing and so takes no other field.
    pub(crate) fn split_alone(&self) -> Result<Split> {
        if self.candidates.is_some() {
            return Err(Error::input("--candidates is for knowledge graphs and recommenders"));
        }
        self.split_without_triples()
    }

    /// The split to measure, for a model that ranks no triples.
    pub(crate) fn split_without_triples(&self) -> Result<Split> {
        if self.by_relation {
            return Err(Error::input("--by-relation is for knowledge graphs"));
        } else if !self.relation.is_empty() || self.side.is_some() {
            return Err(Error::input("--relation and --side are for knowledge graphs"));
        } else if self.sample.is_some() || self.include_known {
            return Err(Error::input("--sample and --include-known are for knowledge graphs"));
        }
        Ok(self.named_split()?.unwrap_or(Split::Test))
    }
}

/// How a model did. Its JSON is what `graphburn evaluate --json` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// `valid` or `test`; or `all`, for other data that has no split.
    pub split: String,
    /// The metrics of the whole split.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// The metrics of each relation, the worst first, if they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub relations: Vec<RelationMetrics>,
}

impl Evaluation {
    pub(crate) fn new(split: Split, metrics: Metrics) -> Self {
        Self { split: split.name().into(), metrics, relations: Vec::new() }
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |own: &RelationMetrics| {
            let name = own.name.as_ref().unwrap_or(&own.relation);
            [own.metrics.to_string(), format!("{} queries", own.queries), name.clone()]
        };
        let relations = aligned(self.relations.iter().map(row));
        f.write_str(format!("{}\n\n{relations}", self.metrics.text(&self.split)).trim_end())
    }
}

impl From<Evaluation> for (String, Metrics) {
    fn from(evaluation: Evaluation) -> Self {
        (evaluation.split, evaluation.metrics)
    }
}
