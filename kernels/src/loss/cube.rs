//! One cube for each query.

use super::{Loss, LossOp};
use crate::cube::{Matrix, ROW_UNITS, cube_max, cube_sum, empty, grid, matrix, read, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

/// A [`Loss`] without its numbers, which would make a kernel for each value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    LogSigmoid,
    Margin,
    SampledSoftmax,
    OneVsAll,
}

#[cube]
pub fn softplus(x: f32) -> f32 {
    let small = (-x.abs()).exp();
    // `ln(1 + small)` would round a tiny `small` away.
    let rest = select(small < 1e-3, small - 0.5 * small * small, (1.0 + small).ln());
    select(x <= 0.0, 0.0, x) + rest
}

#[cube]
pub fn sigmoid(x: f32) -> f32 {
    let small = (-x.abs()).exp();
    select(x <= 0.0, small, 1.0) / (1.0 + small)
}

/// `offset` is the margin or the correction.
#[cube(launch)]
#[allow(clippy::too_many_arguments)]
pub fn loss_and_gradients(
    positives: &Matrix<f32>,
    negatives: &Matrix<f32>,
    losses: &mut Matrix<f32>,
    positive_gradients: &mut Matrix<f32>,
    gradients: &mut Matrix<f32>,
    offset: f32,
    temperature: f32,
    weight: f32,
    #[comptime] kind: Kind,
) {
    // A spare cube repeats the last row, since every unit must reach the barriers.
    let row = min(CUBE_POS, negatives.height - 1);
    let unit = UNIT_POS as usize;
    let count = negatives.width;
    let positive = read(positives, row, 0);

    let mut own_peak = read(negatives, row, 0);
    for j in range_stepped(unit, count, ROW_UNITS) {
        own_peak = max(own_peak, read(negatives, row, j));
    }
    let peak = cube_max::<f32>(own_peak);
    let mut own_mass = 0f32;
    for j in range_stepped(unit, count, ROW_UNITS) {
        own_mass += ((read(negatives, row, j) - peak) * temperature).exp();
    }
    let mass = cube_sum::<f32>(own_mass);
    let log_odds = peak + mass.ln() + offset - positive;

    let mut own_total = 0f32;
    let mut own_gradients = 0f32;
    for j in range_stepped(unit, count, ROW_UNITS) {
        let score = read(negatives, row, j);
        let mut derivative = ((score - peak) * temperature).exp() / mass;
        if comptime!(kind == Kind::LogSigmoid) {
            own_total += derivative * softplus(score + offset);
            derivative *= sigmoid(score + offset) * 0.5;
        } else if comptime!(kind == Kind::Margin) {
            let excess = score + (offset - positive);
            derivative = select(excess <= 0.0, 0.0, derivative);
            own_total += derivative * excess;
        } else if comptime!(kind == Kind::SampledSoftmax) {
            derivative *= sigmoid(log_odds);
        }
        own_gradients += derivative;
        if row == CUBE_POS {
            write(gradients, row, j, derivative * weight);
        }
    }

    let mut loss = log_odds;
    let mut positive_derivative = -cube_sum::<f32>(own_gradients);
    if comptime!(kind == Kind::LogSigmoid) {
        loss = (softplus(-offset - positive) + cube_sum::<f32>(own_total)) * 0.5;
        positive_derivative = -sigmoid(-offset - positive) * 0.5;
    } else if comptime!(kind == Kind::Margin) {
        loss = cube_sum::<f32>(own_total);
    } else if comptime!(kind == Kind::SampledSoftmax) {
        loss = softplus(log_odds);
    }
    if unit == 0 && row == CUBE_POS {
        write(losses, row, 0, loss * weight);
        write(positive_gradients, row, 0, positive_derivative * weight);
    }
}

impl LossOp for Cube {
    fn contrastive_loss(
        positives: CubeTensor,
        negatives: CubeTensor,
        loss: Loss,
        weight: f32,
    ) -> (CubeTensor, CubeTensor, CubeTensor) {
        let (kind, offset, temperature) = match loss {
            Loss::LogSigmoid { margin, temperature } => (Kind::LogSigmoid, margin, temperature),
            Loss::Margin { margin, temperature } => (Kind::Margin, margin, temperature),
            Loss::SampledSoftmax { correction } => (Kind::SampledSoftmax, correction, 1.0),
            Loss::OneVsAll => (Kind::OneVsAll, 0.0, 1.0),
        };
        let [batch, count] = negatives.shape().dims();
        let outputs = [1, 1, count].map(|width| empty(&negatives, [batch, width]));
        let (cubes, dim) = grid(&negatives, batch, ROW_UNITS);
        let [positives, negatives] = [&positives, &negatives].map(matrix);
        let [a, b, c] = outputs.each_ref().map(matrix);

        loss_and_gradients::launch(
            &outputs[0].client,
            cubes,
            dim,
            positives,
            negatives,
            a,
            b,
            c,
            offset,
            temperature,
            weight,
            kind,
        );
        outputs.into()
    }
}
