//! Entities as the score function sees them: learned rows, plus projected features if there are any.

use super::settings::Projection;
use super::{ENTITIES, PROJECTION, Settings};
use crate::cluster::Share;
use crate::error::Result;
use crate::store::Weights;
use crate::store::{Cached, Caching, FeatureRows, Rows};
use crate::train::Tape;
use burn::tensor::Tensor;
use graphburn_data::{random::Key, triples::Graph};
use graphburn_kernels::{LossSum, device::Backend, device::Processor};
use graphburn_models::{Encoder, EntityParts, Roles};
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
    /// The features behind a cache, once training has started one.
    cached: OnceLock<Cached<FeatureRows>>,
    encoder: Encoder,
    dim: usize,
    /// Whether the projection's second `dim` rows serve the anchors.
    pub is_separate: bool,
}

impl Entities {
    pub fn new(graph: &Graph, settings: &Settings, processor: &Processor) -> Self {
        let model = &settings.model;
        let features = graph.features.as_ref();
        let length =
            features.map(|features| features.typical_length).filter(|&length| length > 0.0);
        Self {
            features: features.map(|features| FeatureRows {
                array: features.array.clone(),
                processor: processor.clone(),
            }),
            cached: OnceLock::new(),
            encoder: Encoder {
                scale: model.feature_scale.unwrap_or(FEATURE_LENGTH / length.unwrap_or(1.0)) as f32,
                dropout: model.feature_dropout as f32,
                l3: settings.loss.l3 as f32,
                l3_roles: settings.loss.l3_roles,
            },
            dim: settings.triples.config.dim,
            is_separate: features.is_some() && model.projection == Projection::Separate,
        }
    }

    /// How many features an entity has.
    pub fn feature_width(&self) -> usize {
        self.features.as_ref().map_or(0, |features| features.shape()[1])
    }

    /// The most values that one entity has in a tensor.
    pub fn widest(&self) -> usize {
        self.dim.max(self.feature_width())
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
            self.cached.set(caching.frozen(features.clone())?).ok();
        }
        Ok(())
    }

    /// Whether a step's features have a way to go, which they then start on ahead of it. If not, only the
    /// thread of the steps talks to the device, whose queue two would wait for.
    pub fn fetches_ahead(&self) -> bool {
        !self.cached.get().is_some_and(Cached::is_on_card)
    }

    /// The features of all entities of a step of training.
    pub fn step_features(&self, ids: &[u32]) -> Result<Option<Tensor<2>>> {
        self.cached
            .get()
            .map_or_else(|| self.features(ids), |cached| cached.pull_for_step(ids).map(Some))
    }

    fn features(&self, ids: &[u32]) -> Result<Option<Tensor<2>>> {
        let pull = |features: &FeatureRows| match self.cached.get() {
            Some(cached) if features.processor.backend != Backend::Cpu => cached.pull(ids),
            _ => features.pull(ids),
        };
        self.features.as_ref().map(pull).transpose()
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
        Ok(self.encoder.encode(EntityParts { rows, features, projection, other_projection: None }))
    }

    /// The `[ids, dim]` entities in training from their learned `rows` and their features, and their penalty
    /// times `weight`.
    pub fn train(
        &self,
        tape: &mut Tape,
        role: Role,
        rows: Tensor<2>,
        features: Option<Tensor<2>>,
        dropout: Key,
        weight: f32,
    ) -> Result<(Tensor<2>, LossSum)> {
        let Some(features) = features else { return Ok((rows, LossSum::default())) };
        let Encoder { l3, l3_roles, .. } = self.encoder;
        let covers_other = self.is_separate && l3 > 0.0 && l3_roles == Roles::Both;
        let other = if let Role::Anchor = role { Role::Candidate } else { Role::Anchor };
        let mut projection = |role| tape.pull(PROJECTION, &self.projection_rows(role));
        let parts = EntityParts {
            rows,
            features: features.autodiff(),
            projection: projection(role)?,
            other_projection: covers_other.then(|| projection(other)).transpose()?,
        };
        Ok(self.encoder.forward(parts, dropout.bits(), weight))
    }

    fn projection_rows(&self, role: Role) -> Vec<u32> {
        let first = if self.is_separate && matches!(role, Role::Anchor) { self.dim } else { 0 };
        (first as u32..(first + self.dim) as u32).collect()
    }
}
