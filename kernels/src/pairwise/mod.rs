//! The score of every query against every candidate, with no `[batch, candidates, dim]` tensor.
//!
//! Each form adds a score's terms in one fixed order, so the score does not depend on where its
//! pair stands, on the shapes or on the thread count. Equal rows therefore tie exactly, which a
//! library's matrix product does not promise.

mod backward;
mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;
pub(crate) mod terms;

use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::Tensor;

/// Added under every square root, so that a distance of 0 has a gradient of 0 and not NaN.
pub(crate) const EPSILON: f32 = 1e-24;

/// How a query `q` is compared with a candidate `t`. A higher score is a better match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// `q · t`
    Dot,
    /// `−‖q − t‖₁`
    L1,
    /// `−‖q − t‖₂`
    L2,
    /// `−Σ |qₖ − tₖ|` over complex numbers, stored as all real parts, then all imaginary parts.
    Modulus,
    /// `−‖q − (t − (w · t) w)‖₁`, where a query row is `q` followed by the normal `w`.
    ProjectedL1,
    /// `−‖q − (t − (w · t) w)‖₂`, where a query row is `q` followed by the normal `w`.
    ProjectedL2,
}

impl Metric {
    pub(crate) const ALL: [Self; 6] =
        [Self::Dot, Self::L1, Self::L2, Self::Modulus, Self::ProjectedL1, Self::ProjectedL2];

    #[inline(always)]
    pub(crate) const fn is_projected(self) -> bool {
        matches!(self, Self::ProjectedL1 | Self::ProjectedL2)
    }

    #[inline(always)]
    const fn is_euclidean(self) -> bool {
        matches!(self, Self::L2 | Self::ProjectedL2)
    }

    /// How many values of a row enter one term. They lie in as many equal parts of the row.
    #[inline(always)]
    const fn parts(self, side: Side) -> usize {
        match (self, side) {
            (Self::Modulus, _) | (Self::ProjectedL1 | Self::ProjectedL2, Side::Queries) => 2,
            _ => 1,
        }
    }

    /// The definition of the metric, on rows that broadcast against each other.
    ///
    /// # Shapes
    /// - `queries`: `[batch, 1, dim]`, or `[batch, 1, 2 dim]` with normals
    /// - `candidates`: `[1, candidates, dim]` or `[batch, candidates, dim]`
    /// - result: `[batch, candidates]`
    pub(crate) fn formula(self, queries: Tensor<3>, candidates: Tensor<3>) -> Tensor<2> {
        let halves = |rows: Tensor<3>| {
            let half = rows.dims()[2] / 2;
            (rows.clone().narrow(2, 0, half), rows.narrow(2, half, half))
        };
        let distance = |delta: Tensor<3>| match self.is_euclidean() {
            true => (delta.square().sum_dim(2) + EPSILON).sqrt(),
            false => delta.abs().sum_dim(2),
        };
        let scores = match self {
            Self::Dot => (queries * candidates).sum_dim(2),
            Self::L1 | Self::L2 => -distance(queries - candidates),
            Self::Modulus => {
                let (real, imaginary) = halves((queries - candidates).square());
                -(real + imaginary + EPSILON).sqrt().sum_dim(2)
            }
            Self::ProjectedL1 | Self::ProjectedL2 => {
                let (queries, normals) = halves(queries);
                let shifts = (normals.clone() * candidates.clone()).sum_dim(2);
                -distance(queries - candidates + shifts * normals)
            }
        };
        scores.squeeze_dim(2)
    }
}

/// Scores each query against every candidate.
///
/// # Shapes
/// - `queries`: `[batch, dim]`, or `[batch, 2 dim]` with normals
/// - `candidates`: `[candidates, dim]`
/// - result: `[batch, candidates]`
pub fn pairwise(metric: Metric, queries: Tensor<2>, candidates: Tensor<2>) -> Tensor<2> {
    grouped_pairwise(metric, queries, candidates, 1)
}

/// Cuts the queries and the candidates into so many equal `groups`, and scores each query against the
/// candidates of its own. The result is `[batch, candidates / groups]`.
pub fn grouped_pairwise(
    metric: Metric,
    queries: Tensor<2>,
    candidates: Tensor<2>,
    groups: usize,
) -> Tensor<2> {
    let are_equal =
        [&queries, &candidates].iter().all(|rows| rows.dims()[0].is_multiple_of(groups));
    assert!(are_equal, "pairwise: the rows do not make {groups} equal groups");
    let width = queries.dims()[1];
    let dim = candidates.dims()[1];
    let depth = dim / metric.parts(Side::Candidates);
    let expected = [Side::Queries, Side::Candidates].map(|side| depth * metric.parts(side));
    assert_eq!([width, dim], expected, "pairwise {metric:?}: the widths do not match");

    let shifts = metric.is_projected().then(|| {
        grouped_pairwise(
            Metric::Dot,
            queries.clone().narrow(1, dim, dim),
            candidates.clone(),
            groups,
        )
    });
    let queries = queries.into_dispatch();
    let candidates = candidates.into_dispatch();
    Tensor::from_dispatch(match shifts {
        None => Dispatch::pairwise(queries, candidates, metric, groups),
        Some(shifts) => {
            Dispatch::shifted(queries, candidates, shifts.into_dispatch(), metric, groups)
        }
    })
}

#[backend_extension(Autodiff, Flex, Cube: cfg(feature = "cube"))]
trait PairwiseOp: Backend {
    fn pairwise(
        queries: FloatTensor<Self>,
        candidates: FloatTensor<Self>,
        metric: Metric,
        groups: usize,
    ) -> FloatTensor<Self>;

    /// A projected metric, given the `[batch, candidates]` products `w · t`.
    fn shifted(
        queries: FloatTensor<Self>,
        candidates: FloatTensor<Self>,
        shifts: FloatTensor<Self>,
        metric: Metric,
        groups: usize,
    ) -> FloatTensor<Self>;
}

/// Makes the operation from a backend's [`Kernels`].
macro_rules! pairwise_op {
    ($backend:ty, $tensor:ty) => {
        impl super::PairwiseOp for $backend {
            fn pairwise(
                queries: $tensor,
                candidates: $tensor,
                metric: Metric,
                groups: usize,
            ) -> $tensor {
                let pairs = Pairs { metric, groups, queries, candidates, shifts: None };
                Self::sum_terms(&pairs, Sum::Score)
            }

            fn shifted(
                queries: $tensor,
                candidates: $tensor,
                shifts: $tensor,
                metric: Metric,
                groups: usize,
            ) -> $tensor {
                let pairs = Pairs { metric, groups, queries, candidates, shifts: Some(shifts) };
                Self::sum_terms(&pairs, Sum::Score)
            }
        }
    };
}
use pairwise_op;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Queries,
    Candidates,
}

impl Side {
    #[inline(always)]
    const fn other(self) -> Self {
        match self {
            Self::Queries => Self::Candidates,
            Self::Candidates => Self::Queries,
        }
    }
}

/// What to add up along the width of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sum {
    Score,
    /// The derivative of a projected score in its shift `w · t`.
    ShiftDerivative,
}

/// The operands of one call.
#[derive(Clone, Debug)]
struct Pairs<T> {
    metric: Metric,
    /// How many equal groups of rows each matrix has, of which only those at the same place meet.
    groups: usize,
    queries: T,
    candidates: T,
    /// `[batch, candidates]`, for a projected metric.
    shifts: Option<T>,
}

impl<T> Pairs<T> {
    fn rows(&self, side: Side) -> &T {
        match side {
            Side::Queries => &self.queries,
            Side::Candidates => &self.candidates,
        }
    }
}

/// The loops that a backend supplies. For a Euclidean metric, a *derivative* leaves out the
/// division by the distance, which the caller folds into the weights.
trait Kernels: Backend {
    /// `out[i, j] = Σₖ term(i, j, k)`
    fn sum_terms(pairs: &Pairs<FloatTensor<Self>>, sum: Sum) -> FloatTensor<Self>;

    /// `out[i, k] = Σⱼ weights[i, j] derivative(i, j, k)` for the queries, and the same over `i` for
    /// the candidates. `weights` is `[batch, candidates]` for both.
    fn sum_gradients(
        pairs: &Pairs<FloatTensor<Self>>,
        side: Side,
        weights: &FloatTensor<Self>,
    ) -> FloatTensor<Self>;

    /// The gradients of the queries and of the candidates, which may share work. A Euclidean metric has its `scores`.
    fn both_gradients(
        pairs: &Pairs<FloatTensor<Self>>,
        weights: &FloatTensor<Self>,
        _scores: Option<&FloatTensor<Self>>,
    ) -> [FloatTensor<Self>; 2] {
        [Side::Queries, Side::Candidates].map(|side| Self::sum_gradients(pairs, side, weights))
    }

    /// `weights` divided by the distances, which are the negatives of `scores`.
    fn per_distance(weights: FloatTensor<Self>, scores: FloatTensor<Self>) -> FloatTensor<Self> {
        Self::float_neg(Self::float_div(weights, scores))
    }
}
