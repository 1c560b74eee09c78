//! The `model` keys of a network, and the layers that they can name.

use super::{FOR_LEARNED_ROWS, FOR_MANY_GRAPHS};
use crate::config::{Config, Keys, Plugin};
use graphburn_kernels::Reduction;
use graphburn_models::network::Convolution;
use graphburn_models::network::layers::{Gat, Gcn, Gin, GraphNetwork, Rgcn, Sage};
use std::sync::Arc;

type Constructor = fn(&LayerKeys) -> Arc<dyn Convolution>;

/// The layers that `model.kind` can name.
pub const LAYERS: [(&str, Constructor); 6] = [
    ("gcn", |_| Arc::new(Gcn)),
    ("sage", |_| Arc::new(Sage)),
    ("gat", |keys| Arc::new(Gat { heads: keys.heads, dropout: keys.attention_dropout as f32 })),
    ("gin", |keys| Arc::new(Gin { virtual_node: keys.virtual_node })),
    ("graphnet", |_| Arc::new(GraphNetwork)),
    ("rgcn", |_| Arc::new(Rgcn)),
];

/// The keys that only one kind of layer has.
#[derive(Clone)]
pub struct LayerKeys {
    pub heads: usize,
    attention_dropout: f64,
    pub virtual_node: bool,
}

impl LayerKeys {
    fn read(keys: &mut Keys, Config { kind, dim, .. }: &Config) -> Self {
        let heads = keys
            .key("model.heads", 1, "The heads of attention, which share model.dim.")
            .only_if(kind == "gat", "gat")
            .count(16_384)
            .read();
        let rule = format!("must be a multiple of model.heads, which is {heads}");
        keys.require("model.dim", dim.is_multiple_of(heads), rule);
        Self {
            heads,
            attention_dropout: keys
                .key("model.attention_dropout", 0.0, "The dropout rate of the attention.")
                .only_if(kind == "gat", "gat")
                .fraction()
                .read(),
            virtual_node: keys
                .key(
                    "model.virtual_node",
                    false,
                    "Adds a node that is linked to all others of its graph.",
                )
                .only_if(kind == "gin", "gin")
                .read(),
        }
    }
}

#[derive(Clone)]
pub struct Model {
    pub convolution: Arc<dyn Convolution>,
    pub plugin: Option<String>,
    pub layer: LayerKeys,
    pub layers: usize,
    pub batch_norm: bool,
    pub readout: Reduction,
    pub dropout: f64,
    pub feature_dropout: f64,
    /// Whether nodes that have a few columns are treated as the rows of a table.
    pub tabular: bool,
    /// What such columns have in place of `feature_dropout`.
    pub column_dropout: f64,
    /// The spread of the rows that sampled nodes with no features learn.
    pub init_scale: f64,
}

impl Model {
    pub(super) fn read(keys: &mut Keys, config: &Config, layers: usize, is_sampled: bool) -> Self {
        let (plugin, code) = keys.plugin(|plugin| match plugin {
            Plugin::Layer(layer) if config.kind == "sage" => Ok(layer.clone()),
            Plugin::Layer(_) => {
                Err("is a layer, which takes the place of sage; start from sage.toml")
            }
            Plugin::Score(_) => Err("is a score function; start from complex.toml or transe.toml"),
        });
        let layer = LayerKeys::read(keys, config);
        let named = LAYERS.into_iter().find(|(name, _)| *name == config.kind);
        let (_, built_in) = named.unwrap_or(LAYERS[0]);
        let feature_dropout = keys
            .key("model.feature_dropout", 0.0, "The dropout rate of the nodes' features.")
            .fraction()
            .read();
        // A preset's rate is for long vectors, but the user's own holds for any features.
        let column_dropout =
            if keys.is_users("model.feature_dropout") { feature_dropout } else { 0.0 };
        Self {
            convolution: code.unwrap_or_else(|| built_in(&layer)),
            plugin,
            layer,
            layers,
            batch_norm: keys
                .key("model.batch_norm", false, "Whether layers normalise by the batch.")
                .only_if(config.kind != "rgcn", "layers other than rgcn")
                .read(),
            readout: keys
                .key(
                    "model.readout",
                    Reduction::Mean,
                    "How nodes become their graph: sum, mean or max.",
                )
                .only_if(!is_sampled, FOR_MANY_GRAPHS)
                .read(),
            dropout: keys
                .key("model.dropout", 0.0, "The dropout rate between layers.")
                .fraction()
                .read(),
            feature_dropout,
            tabular: keys
                .key("model.tabular", false, "Where nodes have a few columns: tames their tails, adds degrees, and gives them a path of their own.")
                .read(),
            column_dropout: keys
                .key("model.column_dropout", column_dropout, "The dropout rate of such columns. Unset, it is 0, or a model.feature_dropout that you set.")
                .fraction()
                .read(),
            init_scale: keys
                .key(
                    "model.init_scale",
                    0.04,
                    "The learned rows of nodes with no features start within this of 0.",
                )
                .only_if(is_sampled, FOR_LEARNED_ROWS)
                .not_negative()
                .read(),
        }
    }
}
