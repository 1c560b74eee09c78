//! Losses of outputs against labels, fused with their gradients.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::LossSum;
use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::Tensor;
use burn::tensor::activation::{log_sigmoid, log_softmax};

/// The loss of an output `x` whose label is `y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Criterion {
    /// `−y ln softmax(x)`, with the softmax over a row.
    CrossEntropy,
    /// `(1 − y) x − ln σ(x)`
    Logistic,
    /// `(x − y)²`
    Squared,
}

impl Criterion {
    /// The sum of each output's loss times its weight. Only `outputs` have a gradient.
    ///
    /// # Shapes
    /// All are `[examples, width]`.
    pub fn loss(self, outputs: Tensor<2>, labels: Tensor<2>, weights: Tensor<2>) -> LossSum {
        assert!([labels.dims(), weights.dims()] == [outputs.dims(); 2], "loss: the shapes differ");
        LossSum::term([outputs], |[outputs]| {
            let [outputs, labels, weights] = [outputs, labels, weights].map(Tensor::into_dispatch);
            let (losses, gradients) = Dispatch::supervised_loss(outputs, labels, weights, self);
            (Tensor::from_dispatch(losses), [Tensor::from_dispatch(gradients)])
        })
    }

    /// `[examples, 1]`: the definition of the terms of [`Self::loss`].
    pub(crate) fn formula(
        self,
        outputs: Tensor<2>,
        labels: Tensor<2>,
        weights: Tensor<2>,
    ) -> Tensor<2> {
        let losses = match self {
            Self::CrossEntropy => -log_softmax(outputs, 1) * labels,
            Self::Logistic => outputs.clone() * (1.0 - labels) - log_sigmoid(outputs),
            Self::Squared => (outputs - labels).square(),
        };
        (losses * weights).sum_dim(1)
    }
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait SupervisedOp: Backend {
    /// The weighted loss of each row, and its gradients.
    fn supervised_loss(
        outputs: FloatTensor<Self>,
        labels: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        criterion: Criterion,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);
}
