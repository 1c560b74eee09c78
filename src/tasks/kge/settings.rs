//! The keys of knowledge-graph embeddings.

use crate::config::{Config, Keys, MAX_BATCH, Plugin, Plugins, TableSize};
use crate::error::Result;
use crate::run::Run;
use crate::task::triples::{Features, TripleSettings};
use graphburn_data::triples::{Queries, Sampling, Side};
use graphburn_kernels::Metric;
use graphburn_models::Roles;
use graphburn_models::scores::{BUILT_IN, Norm, Score};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone)]
pub struct Settings {
    pub triples: TripleSettings,
    pub model: Model,
    pub loss: Loss,
    pub queries: Queries,
    pub sampling: Sampling,
    /// Factors on the learning rate of the entities, the relations and the projection.
    pub rate_factors: [f64; 3],
    pub init_from: Option<PathBuf>,
}

impl Settings {
    pub fn read(keys: &mut Keys) -> Self {
        let mut config = Config::read(keys);
        config.read_storage(keys, TableSize::Large);
        let model = Model::read(keys, &config);
        let about_queries =
            "both, or tails to train only for those, with model.reciprocal = false.";
        let rule = "would leave the rows for head queries untrained; set model.reciprocal = false";
        let triples = TripleSettings::read(keys, config, Features::Read);
        Self {
            loss: Loss::read(keys, &model),
            queries: keys
                .key("train.queries", Queries::Both, about_queries)
                .require(|&queries| queries == Queries::Both || !model.reciprocal, rule)
                .require(
                    |&queries| queries == Queries::Both || triples.side != Side::Head,
                    "task.side asks for heads",
                )
                .read(),
            sampling: keys
                .key(
                    "train.sampling",
                    Sampling::Epoch,
                    "epoch, or cube-root to favour rare relations.",
                )
                .read(),
            rate_factors: [
                ("train.entity_rate", "A factor on the learning rate of the entities."),
                ("train.relation_rate", "A factor on the learning rate of the relations."),
                (
                    "train.projection_rate",
                    "A factor on the learning rate of the features' projection.",
                ),
            ]
            .map(|(name, about)| keys.key(name, 1.0, about).not_negative().read()),
            init_from: keys
                .key(
                    "train.init_from",
                    None,
                    "A run whose embeddings to start from, matched by label.",
                )
                .whole_path()
                .read(),
            triples,
            model,
        }
    }

    /// The settings that `run` was trained with, to read its data by. They lack any plug-in's code.
    pub fn of_run(run: &Run) -> Result<Self> {
        let layers = run.layers()?;
        let plugins = Plugins::new();
        let mut keys = Keys::new(&layers, &plugins, "");
        let mut settings = Self::read(&mut keys);
        keys.finish()?;
        run.recognise(&mut settings.triples.config.data);
        Ok(settings)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Projection {
    Shared,
    Separate,
}

#[derive(Clone)]
pub struct Model {
    pub score: Arc<dyn Score>,
    pub plugin: Option<String>,
    pub norm: Norm,
    pub reciprocal: bool,
    pub dropout: f64,
    pub relation_dropout: Option<f64>,
    pub init_scale: f64,
    pub init_angle: Option<f64>,
    pub projection: Projection,
    pub feature_dropout: f64,
    pub feature_scale: Option<f64>,
}

impl Model {
    fn read(keys: &mut Keys, config: &Config) -> Self {
        let (plugin, code) = keys.plugin(|plugin| match plugin {
            Plugin::Score(score) => Ok(score.clone()),
            Plugin::Layer(_) => {
                Err("is a layer, which takes the place of sage; start from sage.toml")
            }
        });
        let named = BUILT_IN.into_iter().find(|(name, _)| *name == config.kind);
        let (_, built_in) = named.unwrap_or(BUILT_IN[0]);
        let is_distance = plugin.is_none() && built_in(Norm::L1).metric() != Metric::Dot;
        let norm = keys
            .key("model.norm", Norm::L1, "The distance: 1 or 2.")
            .only_if(is_distance, "the built-in distances: transe, rotate and transh")
            .read();
        let is_missing = plugin.is_some() && code.is_none();
        let score = code.unwrap_or_else(|| built_in(norm));
        let is_even = config.dim.is_multiple_of(2) || is_missing || !score.is_complex();
        keys.require(
            "model.dim",
            is_even,
            "must be even, since this model's rows hold complex numbers",
        );
        Self {
            init_angle: keys
                .key(
                    "model.init_angle",
                    None,
                    "Angles start uniform between this and its negative. Unset, it is π.",
                )
                .only_if(
                    is_missing || score.has_angles(),
                    "scores whose relations are angles, such as rotate",
                )
                .not_negative()
                .read(),
            score,
            plugin,
            norm,
            reciprocal: keys
                .key(
                    "model.reciprocal",
                    true,
                    "Gives each relation a second row, for predicting heads.",
                )
                .read(),
            dropout: keys
                .key("model.dropout", 0.0, "The dropout rate of embeddings.")
                .fraction()
                .read(),
            relation_dropout: keys
                .key(
                    "model.relation_dropout",
                    None,
                    "The dropout of relation rows, if not model.dropout.",
                )
                .fraction()
                .read(),
            init_scale: keys
                .key(
                    "model.init_scale",
                    0.04,
                    "Weights start uniform between this and its negative.",
                )
                .not_negative()
                .read(),
            projection: keys
                .key(
                    "model.projection",
                    Projection::Shared,
                    "The projection of features: shared, or separate for queries.",
                )
                .read(),
            feature_dropout: keys
                .key("model.feature_dropout", 0.0, "The dropout rate of the projected features.")
                .fraction()
                .read(),
            feature_scale: keys
                .key(
                    "model.feature_scale",
                    None,
                    "A factor on the features. Unset, it follows their length.",
                )
                .positive()
                .read(),
        }
    }

    /// Whether its score is a product of a triple's three rows.
    fn is_trilinear(&self) -> bool {
        self.plugin.is_none() && self.score.metric() == Metric::Dot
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

#[derive(Clone)]
pub struct Loss {
    pub kind: LossKind,
    pub negatives: usize,
    pub group_size: Option<usize>,
    pub answer_negatives: usize,
    pub margin: f64,
    pub temperature: f64,
    pub relation_prediction: f64,
    pub n3: f64,
    pub l3: f64,
    pub l3_roles: Roles,
}

impl Loss {
    fn read(keys: &mut Keys, model: &Model) -> Self {
        let about_kind = "sampled-softmax, one-vs-all, log-sigmoid or margin.";
        let kind = keys.key("loss.kind", LossKind::SampledSoftmax, about_kind).read();
        let samples = kind != LossKind::OneVsAll;
        let for_sampling = "losses that sample, and one-vs-all takes all entities";
        let has_margin = matches!(kind, LossKind::LogSigmoid | LossKind::Margin);
        let for_margins = "the losses log-sigmoid and margin";
        let negatives = keys
            .key("loss.negatives", 256, "The random entities that a group of queries shares.")
            .only_if(samples, for_sampling)
            .count(MAX_BATCH)
            .read();
        Self {
            kind,
            negatives,
            group_size: keys
                .key(
                    "loss.group_size",
                    None,
                    "The most queries in a group. Unset, a step is one group.",
                )
                .only_if(samples, for_sampling)
                .count(MAX_BATCH)
                .read(),
            answer_negatives: keys
                .key(
                    "loss.answer_negatives",
                    0,
                    "How many of those are instead the answers of other training queries.",
                )
                .only_if(samples, for_sampling)
                .require(|&count| count <= negatives, "must be at most loss.negatives")
                .read(),
            margin: keys
                .key(
                    "loss.margin",
                    9.0,
                    "The margin. With log-sigmoid, use 0 for distmult and complex.",
                )
                .only_if(has_margin, for_margins)
                .not_negative()
                .read(),
            temperature: keys
                .key(
                    "loss.temperature",
                    1.0,
                    "How much more the hardest negatives weigh; 0 weighs all equally.",
                )
                .only_if(has_margin, for_margins)
                .not_negative()
                .read(),
            relation_prediction: keys
                .key("loss.relation_prediction", 0.0, "The weight of also predicting the relation.")
                .only_if(model.is_trilinear(), "the built-in distmult and complex")
                .not_negative()
                .require(|&weight| weight == 0.0 || model.reciprocal, "needs model.reciprocal")
                .read(),
            n3: keys.key("loss.n3", 0.0, "The weight of the N3 regulariser.").not_negative().read(),
            l3: keys
                .key("loss.l3", 0.0, "The weight of the L3 norms of the projected features.")
                .not_negative()
                .read(),
            l3_roles: keys
                .key(
                    "loss.l3_roles",
                    Roles::Own,
                    "own, or both for each entity as a head and a tail, after dropout.",
                )
                .read(),
        }
    }
}
