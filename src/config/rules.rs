//! The values that types alone cannot refuse, and what may change when a run resumes.

use super::{Config, Ratio};
use graphburn_data::graphs::{Level, Mode};
use graphburn_data::temporal::{Extent, MAX_SNAPSHOTS};
use graphburn_data::triples::Queries;
use graphburn_models::network::Layer;
use std::ops::RangeBounds;

const MAX_DIM: u64 = 16_384;
const MAX_LAYERS: u64 = 128;
const MAX_LAGS: u64 = 512;
const MAX_FANOUT: i32 = 100_000;
const MAX_BATCH: u64 = 1 << 20;
/// Keeps products of counts within 64 bits.
const MAX_COUNT: u64 = 1_000_000_000_000;

/// Keys that do not change what a run has learned so far. Those of `data` say where it is and how
/// it is laid out, and it is compared by its content.
const FREE_ON_RESUME: &[&str] = &[
    "cache.",
    "data.path",
    "data.features",
    "data.names",
    "data.separator",
    "data.header",
    "data.skip_rows",
    "data.columns",
    "data.date_order",
    "data.nodes",
    "data.edges",
    "data.graph",
    "data.id",
    "graph.store",
    "store.kind",
    "store.keep_best",
    "train.epochs",
    "train.steps",
    "train.max_minutes",
    "train.checkpoint_every",
    "train.log_every",
    "train.checkpoint_minutes",
    "train.tensorboard",
    "eval.enabled",
    "eval.test",
    "eval.patience",
];

/// A key, and what is wrong with its value.
pub type Fault = (&'static str, String);

fn require(key: &'static str, holds: bool, rule: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err((key, rule.into())) }
}

fn count(key: &'static str, value: impl Into<Option<u64>>, most: u64) -> Result<(), Fault> {
    let holds = value.into().is_none_or(|value| (1..=most).contains(&value));
    require(key, holds, &format!("must be from 1 to {most}"))
}

/// The number must also be finite as an `f32`, in which kernels compute.
fn number(
    key: &'static str,
    value: impl Into<Option<f64>>,
    range: impl RangeBounds<f32>,
    rule: &str,
) -> Result<(), Fault> {
    let holds = value
        .into()
        .is_none_or(|value| (value as f32).is_finite() && range.contains(&(value as f32)));
    require(key, holds, &format!("must be a number {rule}"))
}

impl Config {
    pub(super) fn check(&self) -> Result<(), Fault> {
        let Self { data, model, loss, train, batching, graph, eval, .. } = self;
        let share =
            |key, value: Option<f64>| number(key, value, 0.0..1.0, "of at least 0 and below 1");
        let not_negative = |key, value: f64| number(key, value, 0.0.., "of at least 0");

        share("data.valid_fraction", Some(data.valid_fraction))?;
        share("data.test_fraction", Some(data.test_fraction))?;
        let leaves_training = data.valid_fraction + data.test_fraction < 1.0;
        require(
            "data.test_fraction",
            leaves_training,
            "must add up to less than 1 with data.valid_fraction",
        )?;
        count("model.dim", model.dim as u64, MAX_DIM)?;
        let whole_numbers = model.dim % 2 == 0 || !model.has_score() || !model.score().is_complex();
        require(
            "model.dim",
            whole_numbers,
            "must be even, since this model's rows hold complex numbers",
        )?;
        share("model.dropout", Some(model.dropout))?;
        share("model.relation_dropout", model.relation_dropout)?;
        not_negative("model.init_scale", model.init_scale)?;
        share("model.feature_dropout", Some(model.feature_dropout))?;
        number("model.feature_scale", model.feature_scale, f32::MIN_POSITIVE.., "above 0")?;
        count("model.layers", model.layers as u64, MAX_LAYERS)?;
        count("model.heads", model.heads as u64, MAX_DIM)?;
        let heads_fit = model.layer() != Some(Layer::Gat) || model.dim % model.heads == 0;
        require(
            "model.dim",
            heads_fit,
            &format!("must be a multiple of model.heads, which is {}", model.heads),
        )?;
        let fanouts = &self.sampling.fanouts;
        let are_counts =
            fanouts.iter().all(|&count| count == -1 || (1..=MAX_FANOUT).contains(&count));
        require(
            "sampling.fanouts",
            are_counts,
            &format!("each must be from 1 to {MAX_FANOUT}, or -1 for all"),
        )?;
        let rule = format!("needs a number for each of the {} model.layers", model.layers);
        require("sampling.fanouts", fanouts.is_empty() || fanouts.len() == model.layers, &rule)?;
        if let Ratio::Share(ratio) = self.cache.ratio {
            number("cache.ratio", ratio, 0.0..=1.0, "from 0 to 1")?;
        }
        share("model.attention_dropout", Some(model.attention_dropout))?;
        for (key, limit) in [
            ("batching.nodes", batching.nodes),
            ("batching.edges", batching.edges),
            ("batching.graphs", batching.graphs),
        ] {
            count(key, limit.map(|limit| limit as u64), i32::MAX as u64)?;
            require(
                key,
                limit.is_none() || batching.mode == Mode::Budget,
                "needs batching.mode = \"budget\"",
            )?;
        }
        count("model.hops", model.hops as u64, MAX_LAYERS)?;
        count("graph.lags", graph.lags as u64, MAX_LAGS)?;
        require(
            "graph.snapshots",
            (2..=MAX_SNAPSHOTS).contains(&graph.snapshots),
            &format!("must be from 2 to {MAX_SNAPSHOTS}"),
        )?;
        for (key, extent) in [("graph.stride", &graph.stride), ("graph.window", &graph.window)] {
            let rule = "must be a number of events, or a time in weeks or less, such as \"7 days\"";
            require(key, extent.as_ref().is_none_or(Extent::is_valid), rule)?;
        }
        not_negative("train.weight_decay", train.weight_decay)?;
        let has_use = train.weight_decay == 0.0 || !model.has_score();
        require("train.weight_decay", has_use, "is for graph networks; embeddings have loss.n3")?;
        let can_inherit = train.init_from.is_none() || model.has_score();
        require("train.init_from", can_inherit, "is for knowledge graphs; a network trains anew")?;
        let has_classes = self.task.positive.is_none()
            || model.layer().is_some() && self.task.kind != Some(Level::Link);
        require("task.positive", has_classes, "is for the labels of nodes or graphs")?;
        count("loss.negatives", loss.negatives as u64, MAX_BATCH)?;
        let are_among = loss.answer_negatives <= loss.negatives;
        require("loss.answer_negatives", are_among, "must be at most loss.negatives")?;
        not_negative("loss.margin", loss.margin)?;
        not_negative("loss.temperature", loss.temperature)?;
        not_negative("loss.relation_prediction", loss.relation_prediction)?;
        require(
            "loss.relation_prediction",
            loss.relation_prediction == 0.0 || model.is_trilinear() && model.reciprocal,
            "is for the built-in distmult and complex, with model.reciprocal",
        )?;
        not_negative("loss.n3", loss.n3)?;
        not_negative("loss.l3", loss.l3)?;
        require(
            "train.queries",
            train.queries == Queries::Both || !model.reciprocal,
            "would leave the rows for head queries untrained; set model.reciprocal = false",
        )?;
        count("train.batch_size", train.batch_size as u64, MAX_BATCH)?;
        number("train.learning_rate", train.learning_rate, f32::MIN_POSITIVE.., "above 0")?;
        count("train.epochs", train.epochs, MAX_COUNT)?;
        count("train.steps", train.steps, MAX_COUNT)?;
        number("train.max_minutes", train.max_minutes, f32::MIN_POSITIVE.., "above 0")?;
        count("train.checkpoint_every", train.checkpoint_every, MAX_COUNT)?;
        number(
            "train.checkpoint_minutes",
            train.checkpoint_minutes,
            f32::MIN_POSITIVE..,
            "above 0",
        )?;
        count("train.log_every", train.log_every, 100_000)?;
        count("eval.every", eval.every, MAX_COUNT)?;
        count("eval.max_triples", eval.max_triples as u64, MAX_COUNT)
    }

    /// Each change from `stored` that would make a resumed run a different run.
    pub fn conflicts_with(&self, stored: &Self) -> Vec<String> {
        let old = stored.flattened();
        let fixed = self
            .flattened()
            .into_iter()
            .filter(|(key, _)| !FREE_ON_RESUME.iter().any(|free| key.starts_with(free)));
        fixed
            .filter(|(key, value)| old[key] != *value)
            .map(|(key, value)| format!("{key} was {} and is now {value}", old[&key]))
            .collect()
    }
}
