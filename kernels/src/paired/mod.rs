//! The score of each query against candidates of its own.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::Metric;
use crate::gradient::differentiable;
use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::Tensor;

/// Scores each query against `n` candidates of its own.
///
/// # Shapes
/// - `queries`: `[batch, dim]`, or `[batch, 2 dim]` with normals
/// - `candidates`: `[batch n, dim]`
/// - result: `[batch, n]`
pub fn paired(metric: Metric, queries: Tensor<2>, candidates: Tensor<2>) -> Tensor<2> {
    // The kernel serves the true answers of a step, where the formula's passes would tell.
    if queries.dims() != candidates.dims()
        || !matches!(metric, Metric::Dot | Metric::L1 | Metric::L2)
    {
        return formula(metric, queries, candidates);
    }
    differentiable([queries, candidates], |rows| {
        let [queries, candidates] = rows.clone().map(Tensor::into_dispatch);
        let scores = Tensor::from_dispatch(Dispatch::paired(queries, candidates, metric));
        (scores.clone(), move |gradient: Tensor<2>, _| {
            let weights = if metric == Metric::L2 { -gradient / scores.clone() } else { gradient };
            let [queries, candidates] = rows.clone().map(Tensor::into_dispatch);
            let gradients: [_; 2] =
                Dispatch::paired_gradients(queries, candidates, weights.into_dispatch(), metric)
                    .into();
            gradients.map(|derivative| Some(Tensor::from_dispatch(derivative)))
        })
    })
}

/// The definition of [`paired`].
pub(crate) fn formula(metric: Metric, queries: Tensor<2>, candidates: Tensor<2>) -> Tensor<2> {
    let batch = queries.dims()[0];
    let [count, dim] = candidates.dims();
    metric.formula(queries.unsqueeze_dim(1), candidates.reshape([batch, count / batch, dim]))
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
pub(crate) trait PairedOp: Backend {
    fn paired(
        queries: FloatTensor<Self>,
        candidates: FloatTensor<Self>,
        metric: Metric,
    ) -> FloatTensor<Self>;

    /// In both, times each row's weight. As in `pairwise`, that has any division by the distance.
    fn paired_gradients(
        queries: FloatTensor<Self>,
        candidates: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        metric: Metric,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);
}
