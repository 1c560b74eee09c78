//! The keys of recommenders.

use crate::config::{Config, Keys, MAX_BATCH, MAX_COUNT, read_truth};
use graphburn_data::table::Column;
use graphburn_models::LightGcnConfig;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const MAX_LAYERS: usize = 16;

#[derive(Clone)]
pub struct Settings {
    pub config: Config,
    /// The table of the interactions, in a folder of several.
    pub edges: Option<PathBuf>,
    /// The column that says which rows are true.
    pub truth: Option<Column>,
    pub network: LightGcnConfig,
    pub init_scale: f64,
    pub loss: LossKind,
    pub negatives: usize,
    pub l2: f64,
    /// The most steps in an epoch.
    pub epoch_steps: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LossKind {
    /// Each pair against the same random items.
    SampledSoftmax,
    /// Each pair against one random item of its own (Rendle et al. 2009).
    Bpr,
}

impl Settings {
    pub fn read(keys: &mut Keys) -> Self {
        let mut config = Config::read(keys);
        config.data.format.bipartite.get_or_insert(true);
        let loss =
            keys.key("loss.kind", LossKind::SampledSoftmax, "sampled-softmax or bpr.").read();
        Self {
            edges: keys
                .key("data.edges", None, "The table of interactions. Unset, it is detected.")
                .free_on_resume()
                .read(),
            truth: read_truth(keys, &config.data.format),
            network: read_network(keys),
            init_scale: keys
                .key("model.init_scale", 0.04, "Rows start uniform between this and its negative.")
                .positive()
                .read(),
            loss,
            negatives: keys
                .key("loss.negatives", 256, "The random items that the pairs of a step share.")
                .only_if(
                    loss == LossKind::SampledSoftmax,
                    "sampled-softmax, and bpr draws one for each pair",
                )
                .count(MAX_BATCH)
                .read(),
            l2: keys
                .key("loss.l2", 0.0, "The weight of half the squared lengths of a pair's rows.")
                .not_negative()
                .read(),
            epoch_steps: keys
                .key(
                    "train.epoch_steps",
                    None,
                    "The most steps in an epoch, which gives many interactions larger batches.",
                )
                .count(MAX_COUNT)
                .read(),
            config,
        }
    }
}

fn read_network(keys: &mut Keys) -> LightGcnConfig {
    let layers = keys
        .key(
            "model.layers",
            2,
            "The layers that pass messages. With 0, it is a matrix factorisation.",
        )
        .require(|&layers| layers <= MAX_LAYERS, format!("must be at most {MAX_LAYERS}"))
        .read();
    let for_layers = "layers, and model.layers is 0";
    let powers = keys
        .key("model.degree_powers", [0.5, 0.5], "A message is divided by its sender's degree to the first, and its receiver's to the second.")
        .only_if(layers > 0, for_layers)
        .require(|powers: &[f64; 2]| powers.iter().all(|power| power.abs() <= 2.0), "each must be from -2 to 2")
        .read();
    let own_share: Option<f64> = keys
        .key(
            "model.own_share",
            None,
            "The share of a node's own row in its result. Unset, it is that of a layer.",
        )
        .only_if(layers > 0, for_layers)
        .fraction()
        .read();
    LightGcnConfig {
        layers,
        normalizes: keys
            .key("model.normalize", false, "Whether rows are scaled to length 1 before each layer.")
            .only_if(layers > 0, for_layers)
            .read(),
        powers: powers.map(|power| power as f32),
        own_share: own_share.filter(|_| layers > 0).unwrap_or(1.0 / (layers + 1) as f64) as f32,
    }
}
