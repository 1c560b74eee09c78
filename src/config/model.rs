//! The `model` keys, which serve both knowledge-graph embeddings and graph networks.

use super::Plugin;
use graphburn_kernels::Reduction;
use graphburn_models::network::{Cell, Convolution, Layer};
use graphburn_models::scores::{self, Norm, Score};
use serde::de::{IntoDeserializer, value::Error};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Kind {
    Score(scores::Kind),
    Network(Layer),
    Recurrent(Cell),
}

/// Unlike the derived form, its error lists the names.
fn kind<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Kind, D::Error> {
    let name = String::deserialize(value)?;
    let text = || IntoDeserializer::<Error>::into_deserializer(name.as_str());
    match (scores::Kind::deserialize(text()), Layer::deserialize(text()), Cell::deserialize(text()))
    {
        (Ok(score), ..) => Ok(Kind::Score(score)),
        (_, Ok(layer), _) => Ok(Kind::Network(layer)),
        (.., Ok(cell)) => Ok(Kind::Recurrent(cell)),
        (Err(scores), Err(layers), Err(cells)) => {
            let [layers, cells] =
                [(layers, "one of"), (cells, "expected")].map(|(error, before)| {
                    error.to_string().rsplit(before).take(1).collect::<String>()
                });
            Err(serde::de::Error::custom(format!("{scores},{layers},{cells}")))
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Model {
    #[serde(deserialize_with = "kind")]
    pub kind: Kind,
    pub plugin: Option<String>,
    /// That of the `plugin`, once the config is [plugged](super::Config::plugged).
    #[serde(skip)]
    pub code: Option<Plugin>,
    pub dim: usize,
    pub norm: Norm,
    pub reciprocal: bool,
    pub dropout: f64,
    pub relation_dropout: Option<f64>,
    pub init_scale: f64,
    pub projection: Projection,
    pub feature_dropout: f64,
    pub feature_scale: Option<f64>,
    pub layers: usize,
    pub heads: usize,
    pub batch_norm: bool,
    pub virtual_node: bool,
    pub readout: Reduction,
    pub attention_dropout: f64,
    pub hops: usize,
}

impl Model {
    pub fn has_score(&self) -> bool {
        matches!(self.kind, Kind::Score(_))
    }

    /// Whether its score is a product of a triple's three rows.
    pub fn is_trilinear(&self) -> bool {
        use scores::Kind::{ComplEx, DistMult};
        matches!(self.kind, Kind::Score(ComplEx | DistMult)) && self.plugin.is_none()
    }

    /// If it is a recurrent network.
    pub fn cell(&self) -> Option<Cell> {
        if let Kind::Recurrent(cell) = self.kind { Some(cell) } else { None }
    }

    /// If it is a network for graphs that do not change.
    pub fn layer(&self) -> Option<Layer> {
        if let Kind::Network(layer) = self.kind { Some(layer) } else { None }
    }

    /// Only for a model that [`Self::has_score`].
    pub fn score(&self) -> Arc<dyn Score> {
        match (&self.code, self.kind) {
            (Some(Plugin::Score(score)), _) => score.clone(),
            (_, Kind::Score(kind)) => kind.init(self.norm),
            _ => unreachable!("a network has no score function"),
        }
    }

    /// If its layers are a plug-in's.
    pub fn convolution(&self) -> Option<Arc<dyn Convolution>> {
        if let Some(Plugin::Layer(layer)) = &self.code { Some(layer.clone()) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Projection {
    Shared,
    Separate,
}

impl Default for Model {
    fn default() -> Self {
        Self {
            kind: Kind::Score(scores::Kind::TransE),
            plugin: None,
            code: None,
            dim: 256,
            norm: Norm::L1,
            reciprocal: true,
            dropout: 0.0,
            relation_dropout: None,
            init_scale: 0.04,
            projection: Projection::Shared,
            feature_dropout: 0.0,
            feature_scale: None,
            layers: 2,
            heads: 1,
            batch_norm: false,
            virtual_node: false,
            readout: Reduction::Mean,
            attention_dropout: 0.0,
            hops: 1,
        }
    }
}
