//! A few vector passes over each row of scores, which turn it into its gradients in place.

use super::{Loss, LossOp};
use crate::cpu::{Matrix, row_major, rows_per_task, tensor};
use crate::simd::{Lanes, offsets};
use burn::backend::{Flex, TensorMetadata, flex::FlexTensor};
use pulp::Simd;
use rayon::prelude::*;

/// A score for the lanes past the end of a row, which adds nothing to any loss.
const ABSENT: f32 = -1e30;

impl LossOp for Flex {
    fn contrastive_loss(
        positives: FlexTensor,
        negatives: FlexTensor,
        loss: Loss,
        weight: f32,
    ) -> (FlexTensor, FlexTensor, FlexTensor) {
        let [batch, count] = negatives.shape().dims();
        let mut gradients = row_major(negatives);
        let (losses, positive_gradients) = (gradients.storage_mut().par_chunks_exact_mut(count))
            .zip(&*Matrix::of(&positives).values)
            .with_min_len(rows_per_task(count))
            .map_init(
                || vec![0.0; count],
                |weights, (row, &positive)| {
                    vectorized!(|simd| {
                        let (value, derivative) = one_query(simd, loss, positive, row, weights);
                        row.iter_mut().for_each(|gradient| *gradient *= weight);
                        (value * weight, derivative * weight)
                    })
                },
            )
            .unzip();
        (tensor(losses, [batch, 1]), tensor(positive_gradients, [batch, 1]), gradients)
    }
}

/// Returns the loss and its derivative in the true score, and replaces `row` by its gradients.
#[inline(always)]
fn one_query<S: Simd>(
    simd: S,
    loss: Loss,
    positive: f32,
    row: &mut [f32],
    weights: &mut [f32],
) -> (f32, f32) {
    let zero = Lanes::splat(simd, 0.0);
    let mut peak = zero.all(ABSENT);
    for at in offsets::<S>(row) {
        peak = peak.max(Lanes::load(simd, row, at, ABSENT));
    }
    let peak = peak.largest();

    let temperature = match loss {
        Loss::LogSigmoid { temperature, .. } | Loss::Margin { temperature, .. } => temperature,
        Loss::SampledSoftmax { .. } | Loss::OneVsAll => 1.0,
    };
    for at in offsets::<S>(row) {
        ((Lanes::load(simd, row, at, peak) - peak) * temperature).exp_negative().store(weights, at);
    }
    let mut mass = zero;
    for at in offsets::<S>(row) {
        mass = mass + Lanes::load(simd, weights, at, 0.0);
    }
    let mass = mass.sum();

    // The share of the probability that the negatives have, as a softmax sees it.
    let (value, share) = match loss {
        Loss::OneVsAll => (peak + mass.ln() - positive, 1.0),
        Loss::SampledSoftmax { correction } => {
            let (value, share) = softplus(zero.all(peak + mass.ln() + correction - positive));
            (value.largest(), share.largest())
        }
        Loss::LogSigmoid { margin, .. } => {
            let mut total = zero;
            for at in offsets::<S>(row) {
                let weight = Lanes::load(simd, weights, at, 0.0) * (0.5 / mass);
                let (value, derivative) = softplus(Lanes::load(simd, row, at, ABSENT) + margin);
                total = weight.mul_add(value, total);
                (weight * derivative).store(row, at);
            }
            let (value, derivative) = softplus(zero.all(-margin - positive));
            return (0.5 * value.largest() + total.sum(), -0.5 * derivative.largest());
        }
        Loss::Margin { margin, .. } => {
            let mut total = zero;
            let mut violating = zero;
            for at in offsets::<S>(row) {
                let excess = Lanes::load(simd, row, at, ABSENT) + (margin - positive);
                let weight = Lanes::load(simd, weights, at, 0.0) * (1.0 / mass);
                let derivative = excess.at_most(0.0, zero, weight);
                total = derivative.mul_add(excess, total);
                violating = violating + derivative;
                derivative.store(row, at);
            }
            return (total.sum(), -violating.sum());
        }
    };
    for at in offsets::<S>(row) {
        (Lanes::load(simd, weights, at, 0.0) * (share / mass)).store(row, at);
    }
    (value, -share)
}

/// `ln(1 + eˣ)` and its derivative `σ(x)`.
#[inline(always)]
fn softplus<S: Simd>(x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let small = (-x.abs()).exp_negative();
    let value = x.at_most(0.0, x.all(0.0), x) + small.ln_1p_unit();
    (value, x.at_most(0.0, small, x.all(1.0)) / (small + 1.0))
}
