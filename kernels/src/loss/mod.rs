//! Losses that contrast a true score with the scores of negatives, fused with their gradients.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::LossSum;
use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::Tensor;
use burn::tensor::activation::{log_sigmoid, relu, softmax};

/// The loss of one query, whose true score is `f⁺` and whose negatives score `fᵢ`.
///
/// Self-adversarial weights are `w = softmax(temperature · f)`, with no gradient through them.
/// A temperature of 0 weighs the negatives equally.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the formulas define the fields")]
pub enum Loss {
    /// `−½ [ln σ(margin + f⁺) + Σ wᵢ ln σ(−margin − fᵢ)]`
    LogSigmoid { margin: f32, temperature: f32 },
    /// `Σ wᵢ max(0, margin + fᵢ − f⁺)`
    Margin { margin: f32, temperature: f32 },
    /// `−f⁺ + ln(exp f⁺ + Σ exp(fᵢ + correction))`
    SampledSoftmax { correction: f32 },
    /// `−f⁺ + ln Σ exp fᵢ`, where the "negatives" are all entities, the true one included.
    OneVsAll,
}

impl Loss {
    /// `[batch, 1]`: the definition of the terms of [`contrastive_loss`].
    pub(crate) fn formula(self, positives: Tensor<2>, negatives: Tensor<2>) -> Tensor<2> {
        let weights = |temperature: f32| softmax(negatives.clone().detach() * temperature, 1);
        let log_sum_exp = |scores: Tensor<2>| {
            let peak = scores.clone().detach().max_dim(1);
            (scores - peak.clone()).exp().sum_dim(1).log() + peak
        };
        match self {
            Self::LogSigmoid { margin, temperature } => {
                let rejected = weights(temperature) * log_sigmoid(-negatives - margin);
                (log_sigmoid(positives + margin) + rejected.sum_dim(1)) * -0.5
            }
            Self::Margin { margin, temperature } => {
                (weights(temperature) * relu(negatives + (-positives + margin))).sum_dim(1)
            }
            Self::SampledSoftmax { correction } => {
                log_sum_exp(Tensor::cat(vec![positives.clone(), negatives + correction], 1))
                    - positives
            }
            Self::OneVsAll => log_sum_exp(negatives) - positives,
        }
    }
}

/// The sum of each query's loss, times `weight`. A NaN score makes it NaN.
///
/// # Shapes
/// - `positives`: `[batch, 1]`
/// - `negatives`: `[batch, candidates]`
pub fn contrastive_loss(
    loss: Loss,
    positives: Tensor<2>,
    negatives: Tensor<2>,
    weight: f32,
) -> LossSum {
    assert_eq!(positives.dims(), [negatives.dims()[0], 1], "loss: one true score a query");
    LossSum::term([positives, negatives], |scores| {
        let [positives, negatives] = scores.map(Tensor::into_dispatch);
        let results: [_; 3] = Dispatch::contrastive_loss(positives, negatives, loss, weight).into();
        let [losses, gradients @ ..] = results.map(Tensor::from_dispatch);
        (losses, gradients)
    })
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait LossOp: Backend {
    /// The losses, and their gradients in the positives and in the negatives, all times `weight`. The
    /// gradients come with the exponentials that the loss needs anyway.
    fn contrastive_loss(
        positives: FloatTensor<Self>,
        negatives: FloatTensor<Self>,
        loss: Loss,
        weight: f32,
    ) -> (FloatTensor<Self>, FloatTensor<Self>, FloatTensor<Self>);
}
