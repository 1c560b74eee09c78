//! Products of complex rows, each stored as all real parts and then all imaginary parts.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::gradient::differentiable;
use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::Tensor;

/// `a ∘ b`. Both and the result are `[rows, dim]`, for an even `dim`.
pub fn complex_product(a: Tensor<2>, b: Tensor<2>) -> Tensor<2> {
    assert!(a.dims() == b.dims() && a.dims()[1].is_multiple_of(2), "complex: the shapes are amiss");
    differentiable([a, b], |[a, b]| {
        (product(&a, &b, 1.0), move |gradient: Tensor<2>, _| {
            [&b, &a].map(|other| Some(product(&gradient, other, -1.0)))
        })
    })
}

fn product(a: &Tensor<2>, b: &Tensor<2>, sign: f32) -> Tensor<2> {
    let [a, b] = [a, b].map(|rows| rows.clone().into_dispatch());
    Tensor::from_dispatch(Dispatch::complex_product(a, b, sign))
}

/// The definition of [`complex_product`].
pub(crate) fn formula(a: Tensor<2>, b: Tensor<2>) -> Tensor<2> {
    let half = a.dims()[1] / 2;
    let [[a, b], [c, d]] =
        [a, b].map(|rows| [0, half].map(|start| rows.clone().narrow(1, start, half)));
    Tensor::cat(vec![a.clone() * c.clone() - b.clone() * d.clone(), a * d + b * c], 1)
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait ComplexOp: Backend {
    /// Multiplies `a` by `b`, or with a `sign` of −1 by the conjugate of `b`.
    fn complex_product(a: FloatTensor<Self>, b: FloatTensor<Self>, sign: f32) -> FloatTensor<Self>;
}
