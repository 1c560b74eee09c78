//! The gates of a recurrent unit, each in one pass over memory.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::gradient::differentiable;
use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::{Tensor, activation::sigmoid};

/// `g ⊙ state + (1 − g) ⊙ tanh(Σ candidate)`, with `g = σ(Σ gate)`. No candidate counts as 0.
///
/// # Shapes
/// All are `[rows, dim]`.
pub fn gated(
    gate: [Tensor<2>; 2],
    state: Tensor<2>,
    candidate: Option<[Tensor<2>; 2]>,
) -> Tensor<2> {
    let [a, b] = gate;
    match candidate {
        Some([c, d]) => apply([a, b, state, c, d]),
        None => apply([a, b, state]),
    }
}

/// The definition of [`gated`].
pub(crate) fn formula(
    [a, b]: [Tensor<2>; 2],
    state: Tensor<2>,
    candidate: Option<[Tensor<2>; 2]>,
) -> Tensor<2> {
    let gate = sigmoid(a + b);
    let candidate = candidate.map_or(state.zeros_like(), |[c, d]| (c + d).tanh());
    gate.clone() * state + (1.0 - gate) * candidate
}

fn apply<const N: usize>(inputs: [Tensor<2>; N]) -> Tensor<2> {
    assert!(
        inputs.iter().all(|input| input.dims() == inputs[0].dims()),
        "gated: the shapes differ"
    );
    let five =
        |inputs: &[Tensor<2>; N]| [0, 1, 2, 3, 4].map(|at| inputs[at % N].clone().into_dispatch());
    differentiable(inputs, move |inputs| {
        let [a, b, state, c, d] = five(&inputs);
        (
            Tensor::from_dispatch(Dispatch::gated(a, b, state, c, d, N == 5)),
            move |gradient: Tensor<2>, _| {
                let [a, b, state, c, d] = five(&inputs);
                let gradients: [_; 3] =
                    Dispatch::gated_gradients(a, b, state, c, d, gradient.into_dispatch(), N == 5)
                        .into();
                let gradients = gradients.map(Tensor::from_dispatch);
                std::array::from_fn(|at| Some(gradients[[0, 0, 1, 2, 2][at]].clone()))
            },
        )
    })
}

/// Without `blends`, `c` and `d` are not read, and their derivative is not written.
#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait GateOp: Backend {
    fn gated(
        a: FloatTensor<Self>,
        b: FloatTensor<Self>,
        state: FloatTensor<Self>,
        c: FloatTensor<Self>,
        d: FloatTensor<Self>,
        blends: bool,
    ) -> FloatTensor<Self>;

    /// The gradients of the gate, the state and the candidate.
    fn gated_gradients(
        a: FloatTensor<Self>,
        b: FloatTensor<Self>,
        state: FloatTensor<Self>,
        c: FloatTensor<Self>,
        d: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
        blends: bool,
    ) -> (FloatTensor<Self>, FloatTensor<Self>, FloatTensor<Self>);
}
