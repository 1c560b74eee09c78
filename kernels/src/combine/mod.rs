//! How a path network renews a node's state from its messages: `h + ReLU(LayerNorm(W [h; a] + c))`.
//!
//! Rows are many and short, so the CPU does all of it to a few rows while they are in its cache. A GPU
//! takes the product from `pairwise`.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::gradient::differentiable;
use burn::tensor::{Tensor, activation::relu};

/// Added to the variance of a row, as in PyTorch.
const EPSILON: f32 = 1e-5;

/// The parameters of [`combine`].
#[derive(Clone, Debug)]
pub struct Combination {
    /// `[dim, 2 dim]`
    pub weight: Tensor<2>,
    /// `[1, dim]`, before the norm.
    pub bias: Tensor<2>,
    /// `[1, dim]`, the norm's factor.
    pub gain: Tensor<2>,
    /// `[1, dim]`, after the norm.
    pub shift: Tensor<2>,
}

/// The `[rows, dim]` new states, from `[rows, 2 dim]` old ones beside their messages. `dim` is a multiple of 16.
pub fn combine(
    joined: Tensor<2>,
    Combination { weight, bias, gain, shift }: Combination,
) -> Tensor<2> {
    let [dim, width] = weight.dims();
    let fits = [&bias, &gain, &shift].iter().all(|row| row.dims() == [1, dim]);
    assert!(
        fits && [joined.dims()[1], width] == [2 * dim; 2] && dim.is_multiple_of(16),
        "combine: the shapes differ"
    );
    #[cfg(feature = "cube")]
    if !crate::form::is_on_cpu(&joined) {
        let mapped =
            crate::add_bias(crate::pairwise(crate::Metric::Dot, joined.clone(), weight), bias);
        return joined.narrow(1, 0, dim) + cube::rectified_norm(mapped, gain, shift);
    }
    let inputs = [joined, weight, bias, gain, shift];
    let learns = inputs.iter().any(Tensor::is_autodiff);
    differentiable(inputs, |inputs| {
        let (states, mapped) = cpu::forward(inputs.clone(), learns);
        let mapped = std::sync::Arc::new(mapped);
        (states, move |gradient, _| cpu::backward(inputs.clone(), &mapped, gradient).map(Some))
    })
}

/// The definition of [`combine`].
pub(crate) fn formula(
    joined: Tensor<2>,
    Combination { weight, bias, gain, shift }: Combination,
) -> Tensor<2> {
    let mapped = joined.clone().matmul(weight.transpose()) + bias;
    let centred = mapped.clone() - mapped.mean_dim(1);
    let deviations = (centred.clone().square().mean_dim(1) + EPSILON).sqrt();
    joined.narrow(1, 0, gain.dims()[1]) + relu(centred / deviations * gain + shift)
}
