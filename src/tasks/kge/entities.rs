//! Entities as the score function sees them: learned rows, plus projected features if there are any.

use super::settings::Projection;
use super::{ENTITIES, PROJECTION, Settings};
use crate::cluster::Share;
use crate::error::Result;
use crate::store::Weights;
use crate::store::{Cached, Caching, FeatureRows, Rows};
use crate::train::Tape;
use burn::tensor::{Device, Tensor};
use graphburn_data::{random::Key, triples::Graph};
use graphburn_models::{Encoder, EntityParts};
use std::sync::{Arc, OnceLock};

/// The mean L1 length that features are scaled to. A step moves each weight by about the learning
/// rate, so it moves the projected term at most this many times as far as the learned row, whatever
/// the features' unit and width.
const FEATURE_LENGTH: f64 = 4.0;

/// An entity's part in a query.
#[derive(Clone, Copy)]
pub enum Role {
    /// The end that is given.
    Anchor,
    /// A possible answer.
    Candidate,
}

pub struct Entities {
    features: Option<FeatureRows>,
    /// The features behind a cache, for the steps of training.
    cached: OnceLock<Cached<Box<FeatureRows>>>,
    encoder: Encoder,
    dim: usize,
    /// Whether the projection's second `dim` rows serve the anchors.
    pub is_separate: bool,
}

impl Entities {
    pub fn new(graph: &Graph, settings: &Settings, compute: &Device) -> Self {
        let model = &settings.model;
        let features = graph.features.as_ref();
        let length =
            features.map(|features| features.typical_length).filter(|&length| length > 0.0);
        Self {
            features: features.map(|features| FeatureRows {
                array: features.array.clone(),
                compute: compute.clone(),
            }),
            cached: OnceLock::new(),
            encoder: Encoder {
                scale: model.feature_scale.unwrap_or(FEATURE_LENGTH / length.unwrap_or(1.0)) as f32,
                dropout: model.feature_dropout as f32,
                l3: settings.loss.l3 as f32,
            },
            dim: settings.config.dim,
            is_separate: features.is_some() && model.projection == Projection::Separate,
        }
    }

    /// The most values that one entity has in a tensor.
    pub fn widest(&self) -> usize {
        self.dim.max(self.features.as_ref().map_or(0, |features| features.shape()[1]))
    }

    pub fn prefetch_features(&self, ids: &[u32]) {
        self.features.iter().for_each(|features| features.prefetch(ids));
    }

    pub fn prefetch(&self, weights: &Weights, ids: &[u32]) {
        weights.table(ENTITIES).prefetch(ids);
        self.prefetch_features(ids);
    }

    /// The ids of the entities in `share`, in blocks. The disk fetches a block while the one before
    /// is in use.
    pub fn scan<'s>(
        &'s self,
        weights: &'s Weights,
        share: Share,
        block: usize,
    ) -> impl Iterator<Item = Vec<u32>> + 's {
        let (_, own) = weights.share(ENTITIES);
        let mut features = self.features.as_ref().map(|features| features.scan(share, block));
        own.scan(share, block).inspect(move |_| _ = features.as_mut().map(Iterator::next))
    }

    pub fn cache(&self, caching: &Arc<Caching>) -> Result<()> {
        if let Some(features) = &self.features {
            self.cached
                .set(caching.wrap(Box::new(features.clone()), |_| true, features.shape()[0])?)
                .ok();
        }
        Ok(())
    }

    /// The features for a step of training, all of whose ids [`Self::observe`] must then see.
    pub fn step_features(&self, ids: &[u32]) -> Result<Option<Tensor<2>>> {
        self.cached.get().map_or_else(|| self.features(ids), |cached| cached.pull(ids).map(Some))
    }

    pub fn observe(&self, ids: &[u32]) -> Result<()> {
        self.cached.get().map_or(Ok(()), |cached| cached.observe(ids))
    }

    fn features(&self, ids: &[u32]) -> Result<Option<Tensor<2>>> {
        self.features.as_ref().map(|features| features.pull(ids)).transpose()
    }

    /// The `[ids, dim]` entities.
    pub fn encode(&self, weights: &Weights, role: Role, ids: &[u32]) -> Result<Tensor<2>> {
        self.complete(weights.table(ENTITIES).pull(ids)?, weights, role, ids)
    }

    /// The `[ids, dim]` entities of a block of [`Self::scan`], which needs no other worker.
    pub fn encode_own(&self, weights: &Weights, role: Role, ids: &[u32]) -> Result<Tensor<2>> {
        self.complete(weights.share(ENTITIES).1.pull(ids)?, weights, role, ids)
    }

    fn complete(
        &self,
        rows: Tensor<2>,
        weights: &Weights,
        role: Role,
        ids: &[u32],
    ) -> Result<Tensor<2>> {
        let Some(features) = self.features(ids)? else { return Ok(rows) };
        let projection = weights.table(PROJECTION).pull(&self.projection_rows(role))?;
        Ok(self.encoder.encode(EntityParts { rows, features, projection }))
    }

    /// The `[ids, dim]` entities in training, from their [`Self::step_features`], and what to add
    /// to the loss for them.
    pub fn train(
        &self,
        tape: &mut Tape,
        role: Role,
        ids: &[u32],
        features: Option<Tensor<2>>,
        dropout: Key,
    ) -> Result<(Tensor<2>, Option<Tensor<1>>)> {
        let rows = tape.pull(ENTITIES, ids)?;
        let Some(features) = features else { return Ok((rows, None)) };
        let projection = tape.pull(PROJECTION, &self.projection_rows(role))?;
        let parts = EntityParts { rows, features: features.autodiff(), projection };
        Ok(self.encoder.forward(parts, dropout.bits()))
    }

    fn projection_rows(&self, role: Role) -> Vec<u32> {
        let first = if self.is_separate && matches!(role, Role::Anchor) { self.dim } else { 0 };
        (first as u32..(first + self.dim) as u32).collect()
    }
}
