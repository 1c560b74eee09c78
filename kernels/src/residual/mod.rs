//! Adds rows to others that one learned number scales, in one pass each way.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::gradient::differentiable;
use crate::total::total;
use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::Tensor;

/// `rows × factor + others`, for `[rows, dim]` matrices and a `[1, 1]` factor.
pub fn add_scaled(rows: Tensor<2>, factor: Tensor<2>, others: Tensor<2>) -> Tensor<2> {
    assert!(
        rows.dims() == others.dims() && factor.dims() == [1, 1],
        "add_scaled: the shapes differ"
    );
    differentiable([rows, factor, others], |[rows, factor, others]| {
        let [a, b, c] = [rows.clone(), factor.clone(), others].map(Tensor::into_dispatch);
        (Tensor::from_dispatch(Dispatch::add_scaled(a, b, c)), move |gradient: Tensor<2>, _| {
            let [a, b, c] = [&rows, &factor, &gradient].map(|input| input.clone().into_dispatch());
            let (of_rows, dots) = Dispatch::scaled_gradients(a, b, c);
            let of_factor = total(vec![Tensor::from_dispatch(dots)]);
            [Tensor::from_dispatch(of_rows), of_factor, gradient].map(Some)
        })
    })
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait ResidualOp: Backend {
    fn add_scaled(
        rows: FloatTensor<Self>,
        factor: FloatTensor<Self>,
        others: FloatTensor<Self>,
    ) -> FloatTensor<Self>;

    /// The gradient times the factor, and the dot product of each row with its gradient.
    fn scaled_gradients(
        rows: FloatTensor<Self>,
        factor: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);
}
