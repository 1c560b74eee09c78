//! Each column's factors are made once, and then plain loops apply them.

use super::{Counts, MOMENTUM, NormalizeOp, Population};
use crate::cpu::{Matrix, map_rows, tensor};
use burn::backend::{Flex, flex::FlexTensor};

/// One over the deviation of each column.
fn inverses(variance: &Matrix) -> Vec<f32> {
    variance.values.iter().map(|variance| (variance + Population::EPSILON).sqrt().recip()).collect()
}

fn products(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

impl NormalizeOp for Flex {
    fn normalize(
        rows: FlexTensor,
        mean: FlexTensor,
        variance: FlexTensor,
        scale: FlexTensor,
        shift: FlexTensor,
        running_mean: FlexTensor,
        running_variance: FlexTensor,
        counts: Counts,
    ) -> (FlexTensor, FlexTensor, FlexTensor) {
        let [rows, mean, variance, scale, shift] =
            [&rows, &mean, &variance, &scale, &shift].map(Matrix::<f32>::of);
        let factors = products(&inverses(&variance), &scale.values);
        let result = map_rows([rows.height, rows.width], |row, out| {
            let width = if row < counts.own { out.len() } else { 0 };
            let [x, mean, factors, shift] =
                [rows.row(row), mean.row(0), &factors, shift.row(0)].map(|row| &row[..width]);
            vectorized!(|_simd| for (k, out) in out[..width].iter_mut().enumerate() {
                *out = (x[k] - mean[k]) * factors[k] + shift[k];
            })
        });
        let moved = |old: &FlexTensor, new: &Matrix, momentum: f32| {
            let old = Matrix::<f32>::of(old);
            let pairs = old.values.iter().zip(new.row(0));
            tensor(
                pairs.map(|(old, new)| old * (1.0 - MOMENTUM) + new * momentum).collect(),
                [1, new.width],
            )
        };
        (
            result,
            moved(&running_mean, &mean, MOMENTUM),
            moved(&running_variance, &variance, counts.variance_momentum()),
        )
    }

    fn normalize_gradients(
        rows: FlexTensor,
        mean: FlexTensor,
        variance: FlexTensor,
        scale: FlexTensor,
        gradient: FlexTensor,
        sum: FlexTensor,
        moment: FlexTensor,
        own_moment: FlexTensor,
        counts: Counts,
    ) -> (FlexTensor, FlexTensor) {
        let [rows, mean, variance, scale, gradient, sum, moment, own_moment] =
            [&rows, &mean, &variance, &scale, &gradient, &sum, &moment, &own_moment]
                .map(Matrix::<f32>::of);
        let inverses = inverses(&variance);
        let share = 1.0 / counts.all;
        let factors = products(&inverses, &scale.values);
        let tilts = products(&products(&inverses, &inverses), &moment.values);
        let of_rows = map_rows([rows.height, rows.width], |row, out| {
            let width = if row < counts.own { out.len() } else { 0 };
            let [x, g, mean, sum, factors, tilts] =
                [rows.row(row), gradient.row(row), mean.row(0), sum.row(0), &factors, &tilts]
                    .map(|row| &row[..width]);
            vectorized!(|_simd| for (k, out) in out[..width].iter_mut().enumerate() {
                *out = factors[k] * (g[k] - (sum[k] + (x[k] - mean[k]) * tilts[k]) * share);
            })
        });
        (of_rows, tensor(products(&inverses, &own_moment.values), [1, rows.width]))
    }
}
