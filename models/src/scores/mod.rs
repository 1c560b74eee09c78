//! Score functions. Each builds a query row from an entity and a relation, and names the metric
//! that compares it with candidates; the kernels, losses and ranking are shared.
//!
//! To add one, write a file like `distmult.rs`, and give it a row in [`BUILT_IN`].

mod complex;
mod distmult;
mod rotate;
mod transe;
mod transh;

pub use complex::ComplEx;
pub use distmult::DistMult;
pub use rotate::RotatE;
pub use transe::TransE;
pub use transh::TransH;

use burn::tensor::Tensor;
use graphburn_kernels::Metric;
use serde::{Deserialize, Serialize};
use std::fmt::Debug;
use std::sync::Arc;

/// How plausible a triple is. A higher score is more plausible.
pub trait Score: Debug + Send + Sync {
    /// The rows to compare with the tails of `(head, relation, ?)`.
    ///
    /// # Shapes
    /// - `heads`: `[batch, dim]`
    /// - `relations`: `[batch, relation width]`
    /// - result: a row for each head, as wide as [`Self::metric`] needs
    fn query(&self, heads: Tensor<2>, relations: Tensor<2>) -> Tensor<2>;

    /// The relation rows that lead from a tail back to its head. Only `model.reciprocal = false` needs them.
    fn inverse(&self, relations: Tensor<2>) -> Tensor<2>;

    /// How a query is compared with a candidate.
    fn metric(&self) -> Metric;

    /// The width of a relation row, beside entity rows of `dim`.
    fn relation_width(&self, dim: usize) -> usize {
        dim
    }

    /// Whether rows hold complex numbers: all real parts, then all imaginary parts.
    fn is_complex(&self) -> bool {
        false
    }

    /// Whether relation rows hold angles, which start anywhere on the circle.
    fn has_angles(&self) -> bool {
        false
    }
}

/// Makes a score function. One that is no distance ignores the norm.
pub type Constructor = fn(Norm) -> Arc<dyn Score>;

/// The score functions that `model.kind` can name.
pub const BUILT_IN: [(&str, Constructor); 5] = [
    ("transe", |norm| Arc::new(TransE { norm })),
    ("distmult", |_| Arc::new(DistMult)),
    ("complex", |_| Arc::new(ComplEx)),
    ("rotate", |norm| Arc::new(RotatE { norm })),
    ("transh", |norm| Arc::new(TransH { norm })),
];

/// The `p` of a distance `‖x‖ₚ`, written as 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "i64", into = "i64")]
pub enum Norm {
    /// The sum of absolute values.
    L1 = 1,
    /// The Euclidean length, not squared.
    L2 = 2,
}

impl Norm {
    fn pick(self, l1: Metric, l2: Metric) -> Metric {
        if self == Self::L1 { l1 } else { l2 }
    }
}

impl TryFrom<i64> for Norm {
    type Error = &'static str;

    fn try_from(p: i64) -> Result<Self, Self::Error> {
        [Self::L1, Self::L2].into_iter().find(|&norm| norm as i64 == p).ok_or("must be 1 or 2")
    }
}

impl From<Norm> for i64 {
    fn from(norm: Norm) -> Self {
        norm as Self
    }
}

/// The left and right half of each row.
fn halves(rows: Tensor<2>) -> [Tensor<2>; 2] {
    let half = rows.dims()[1] / 2;
    [0, half].map(|start| rows.clone().narrow(1, start, half))
}
