//! An entity as its learned row plus a projection of its frozen features: `e = row + s · M f`.

use burn::tensor::Tensor;
use graphburn_kernels::{Metric, Numbers, dropout, n3, pairwise};

/// Keeps the derivative of a cube root finite at 0.
const EPSILON: f32 = 1e-18;

/// What an entity is made of.
#[derive(Clone, Debug)]
pub struct EntityParts {
    /// `[batch, dim]`
    pub rows: Tensor<2>,
    /// `[batch, features]`
    pub features: Tensor<2>,
    /// `[dim, features]`
    pub projection: Tensor<2>,
}

/// Puts entities together.
#[derive(Clone, Copy, Debug)]
pub struct Encoder {
    /// The factor `s` on the features.
    pub scale: f32,
    /// The dropout rate of the projected term.
    pub dropout: f32,
    /// The weight of the projected terms' L3 norms, which are summed.
    pub l3: f32,
}

impl Encoder {
    /// The `[batch, dim]` entities.
    pub fn encode(&self, parts: EntityParts) -> Tensor<2> {
        parts.rows + self.project(parts.features, parts.projection)
    }

    /// The entities in training, and what to add to the loss for them.
    pub fn forward(&self, parts: EntityParts, key: u64) -> (Tensor<2>, Option<Tensor<1>>) {
        let projected = self.project(parts.features, parts.projection);
        let penalty = (self.l3 > 0.0).then(|| {
            (n3(projected.clone(), Numbers::Real) + EPSILON).powf_scalar(1.0 / 3.0).sum() * self.l3
        });
        (parts.rows + dropout(projected, self.dropout, key), penalty)
    }

    /// Unlike a matrix product, `pairwise` gives an entity the same bits in every batch.
    fn project(&self, features: Tensor<2>, projection: Tensor<2>) -> Tensor<2> {
        pairwise(Metric::Dot, features, projection * self.scale)
    }
}
