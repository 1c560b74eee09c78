//! The keys of path networks.

use super::pretrained;
use crate::config::{Config, Keys, MAX_BATCH, whole_path};
use crate::task::triples::{Features, TripleSettings};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The `model.kind` whose relations have no parameters either.
pub const ULTRA: &str = "ultra";
const MAX_LAYERS: u64 = 16;
const MAX_DIM: usize = 512;

#[derive(Clone)]
pub struct Settings {
    pub triples: TripleSettings,
    pub layers: Option<usize>,
    /// The most edges that one layer adds to a query's subgraph. ULTRA takes the whole graph.
    pub max_edges: Option<usize>,
    pub query_dim: usize,
    pub has_frequencies: bool,
    /// ULTRA's: a file, or the name of public ones.
    pub weights: Option<PathBuf>,
    pub negatives: usize,
    pub hide: Option<Hide>,
    pub weight_decay: Option<f64>,
}

/// What a training query does not see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hide {
    /// Its own triple.
    Triple,
    /// All triples between its anchor and its answer.
    Pair,
}

impl Settings {
    pub fn read(keys: &mut Keys) -> Self {
        let config = Config::read(keys);
        let is_ultra = config.kind == ULTRA;
        let for_paths = "the model paths";
        let fits = config.dim.is_multiple_of(16) && config.dim <= MAX_DIM;
        keys.require("model.dim", fits, format!("must be a multiple of 16, up to {MAX_DIM}"));
        let max_edges = keys
            .key(
                "model.max_edges",
                16_384,
                "The most edges that a layer adds to the paths of one query.",
            )
            .only_if(!is_ultra, for_paths)
            .count(1 << 30)
            .read();
        let weights = keys
            .key(
                "model.weights",
                PathBuf::from("ultra_3g"),
                "A file of pretrained weights, or the name of public ones.",
            )
            .only_if(is_ultra, "the model ultra")
            .resolved(|path, folder| match pretrained::public(&path) {
                Some(public) => Ok(public.name.into()),
                None => whole_path(path, folder),
            })
            .read();
        Self {
            layers: keys
                .key("model.layers", None, "The most edges in a path. Unset, it fits the graph.")
                .count(MAX_LAYERS)
                .read(),
            max_edges: (!is_ultra).then_some(max_edges),
            query_dim: keys
                .key("model.query_dim", 32, "The numbers by which a query's relation shapes the rows of the others.")
                .only_if(!is_ultra, for_paths)
                .count(MAX_DIM as u64)
                .read(),
            has_frequencies: keys
                .key("model.frequencies", true, "Whether a score also reads how often the relation has that answer.")
                .only_if(!is_ultra, for_paths)
                .read(),
            weights: is_ultra.then_some(weights),
            negatives: keys
                .key("loss.negatives", 256, "The wrong answers that a query draws.")
                .count(MAX_BATCH)
                .read(),
            hide: keys
                .key("train.hide", None, "What a query does not see: its triple, or the whole pair. Unset, it follows the valid split.")
                .read(),
            weight_decay: keys.key("train.weight_decay", None, "This times a matrix is added to its gradient. Unset, it falls as the triples grow.").not_negative().read(),
triples: TripleSettings::read(keys, config, Features::Unread),
        }
    }

    pub fn is_ultra(&self) -> bool {
        self.weights.is_some()
    }
}
