//! Penalties on the size of rows, fused with their gradients.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::LossSum;
use crate::gradient::differentiable;
use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::Tensor;

/// Keeps the derivative of a cube root finite at 0.
const EPSILON: f32 = 1e-18;

/// The penalty of a row `x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Penalty {
    /// `Σ |xₖ|³` (Lacroix et al. 2018)
    N3,
    /// The same over complex numbers, stored as all real parts, then all imaginary parts.
    ComplexN3,
    /// `∛(Σ |xₖ|³)`
    L3,
}

impl Penalty {
    /// The sum of the penalties of `[batch, dim]` rows, times `weight`.
    pub fn of(self, rows: Tensor<2>, weight: f32) -> LossSum {
        LossSum::term([rows], |[rows]| {
            let (values, gradients) = self.apply(rows, None, weight);
            (values, [gradients])
        })
    }

    /// Adds [`Self::of`] to `sum`, and returns the rows, from which another of its terms must be computed.
    /// The penalty then joins their gradient on its way back, in one pass.
    pub fn on(self, rows: Tensor<2>, weight: f32, sum: &mut LossSum) -> Tensor<2> {
        let term = sum.later_term();
        differentiable([rows], |[rows]| {
            (rows.clone(), move |gradient, _| {
                let (values, gradients) = self.apply(rows.clone(), Some(gradient), weight);
                term.get_or_init(|| values);
                [Some(gradients)]
            })
        })
    }

    fn apply(
        self,
        rows: Tensor<2>,
        other: Option<Tensor<2>>,
        weight: f32,
    ) -> (Tensor<2>, Tensor<2>) {
        let is_even = rows.dims()[1].is_multiple_of(2);
        assert!(self != Self::ComplexN3 || is_even, "penalty: a complex row has an even width");
        let adds = other.is_some();
        let [other, rows] =
            [other.unwrap_or_else(|| rows.clone()), rows].map(Tensor::into_dispatch);
        let (values, gradients) = Dispatch::penalty(rows, other, self, weight, adds);
        (Tensor::from_dispatch(values), Tensor::from_dispatch(gradients))
    }

    /// `[batch, 1]`: the definition of each row's penalty.
    pub(crate) fn formula(self, rows: Tensor<2>) -> Tensor<2> {
        let [batch, dim] = rows.dims();
        let parts = 1 + usize::from(self == Self::ComplexN3);
        let squares = rows.square().reshape([batch, parts, dim / parts]).sum_dim(1);
        let cubes = squares.powf_scalar(1.5).sum_dim(2).reshape([batch, 1]);
        if self == Self::L3 { (cubes + EPSILON).powf_scalar(1.0 / 3.0) } else { cubes }
    }
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait PenaltyOp: Backend {
    /// Each row's penalty times `weight`, and the gradient of that, plus `other` if it `adds`.
    fn penalty(
        rows: FloatTensor<Self>,
        other: FloatTensor<Self>,
        penalty: Penalty,
        weight: f32,
        adds: bool,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);
}
