//! An entity as its learned row plus a projection of its frozen features: `e = row + s · M f`.

use burn::tensor::Tensor;
use graphburn_kernels::{LossSum, Metric, Penalty, dropout, pairwise};
use serde::{Deserialize, Serialize};

/// What an entity is made of.
#[derive(Clone, Debug)]
pub struct EntityParts {
    /// `[batch, dim]`
    pub rows: Tensor<2>,
    /// `[batch, features]`
    pub features: Tensor<2>,
    /// `[dim, features]`
    pub projection: Tensor<2>,
    /// The projection of the role that these entities do not have, if that is another and the penalty
    /// covers it.
    pub other_projection: Option<Tensor<2>>,
}

/// Which of an entity's projected terms the L3 penalty covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Roles {
    /// That of the role which it has in the step, before dropout.
    Own,
    /// Those of a head and of a tail, each after dropout, as in Cattaneo et al. (2022).
    Both,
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
    /// Which terms those are.
    pub l3_roles: Roles,
}

impl Encoder {
    /// The `[batch, dim]` entities.
    pub fn encode(&self, parts: EntityParts) -> Tensor<2> {
        parts.rows + self.project(parts.features, parts.projection)
    }

    /// The entities in training, and their penalty times `weight`.
    pub fn forward(&self, parts: EntityParts, key: u64, weight: f32) -> (Tensor<2>, LossSum) {
        let projected = self.project(parts.features.clone(), parts.projection);
        let dropped = dropout(projected.clone(), self.dropout, key);
        let mut penalty = LossSum::default();
        let mut penalize = |term| penalty.add(Penalty::L3.of(term, self.l3 * weight));
        match self.l3_roles {
            _ if self.l3 == 0.0 => {}
            Roles::Own => penalize(projected),
            Roles::Both => {
                let other = parts.other_projection.map(|other| self.project(parts.features, other));
                penalize(dropped.clone());
                penalize(dropout(other.unwrap_or(projected), self.dropout, !key));
            }
        }
        (parts.rows + dropped, penalty)
    }

    /// Unlike a matrix product, `pairwise` gives an entity the same bits in every batch.
    fn project(&self, features: Tensor<2>, projection: Tensor<2>) -> Tensor<2> {
        let scaled = if self.scale == 1.0 { projection } else { projection * self.scale };
        pairwise(Metric::Dot, features, scaled)
    }
}
