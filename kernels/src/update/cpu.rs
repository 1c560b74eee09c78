//! Sorted ids let threads split the table between them, with no locks.

use super::{ADAGRAD_EPSILON, ADAM_BETA_1, ADAM_BETA_2, ADAM_EPSILON, NOISE};
use super::{Entry, Optimizer, Update, UpdateOp};
use crate::cpu::{Matrix, row_major, rows_per_task};
use crate::simd::{Lanes, offsets};
use burn::backend::{Flex, flex::FlexTensor};
use pulp::Simd;

impl UpdateOp for Flex {
    fn update_rows(
        table: FlexTensor,
        entries: &[Entry],
        gradients: FlexTensor,
        update: Update,
    ) -> FlexTensor {
        let mut table = row_major(table);
        update_span(table.storage_mut(), 0, entries, &Matrix::of(&gradients), update);
        table
    }
}

/// Updates `rows`, the part of the table that starts at row `first` and holds all of `entries`.
fn update_span(
    rows: &mut [f32],
    first: u32,
    entries: &[Entry],
    gradients: &Matrix,
    update: Update,
) {
    let stacked = gradients.width + update.optimizer.state_width(gradients.width);
    if entries.len() > rows_per_task(gradients.width) {
        let middle = entries[entries.len() / 2][0].max(entries[0][0] + 1);
        let (low, high) = entries.split_at(entries.partition_point(|entry| entry[0] < middle));
        if !high.is_empty() {
            let (low_rows, high_rows) = rows.split_at_mut((middle - first) as usize * stacked);
            rayon::join(
                || update_span(low_rows, first, low, gradients, update),
                || update_span(high_rows, middle, high, gradients, update),
            );
            return;
        }
    }
    let mut sum = vec![0.0; gradients.width];
    for repeats in entries.chunk_by(|a, b| a[0] == b[0]) {
        let row = &mut rows[(repeats[0][0] - first) as usize * stacked..][..stacked];
        vectorized!(|simd| {
            sum.copy_from_slice(gradients.row(repeats[0][1] as usize));
            for &[_, at] in &repeats[1..] {
                for (sum, gradient) in sum.iter_mut().zip(gradients.row(at as usize)) {
                    *sum += gradient;
                }
            }
            drop_noise(simd, &mut sum);
            update_row(simd, row, &sum, update)
        });
    }
}

#[inline(always)]
fn drop_noise<S: Simd>(simd: S, gradient: &mut [f32]) {
    let mut peak = Lanes::splat(simd, 0.0);
    for at in offsets::<S>(gradient) {
        peak = peak.max(Lanes::load(simd, gradient, at, 0.0).abs());
    }
    let floor = peak.largest() * NOISE;
    for g in gradient {
        *g = if g.abs() < floor { 0.0 } else { *g };
    }
}

#[inline(always)]
fn update_row<S: Simd>(
    simd: S,
    row: &mut [f32],
    gradient: &[f32],
    Update { optimizer, rate, .. }: Update,
) {
    let (values, state) = row.split_at_mut(gradient.len());
    match optimizer {
        Optimizer::Adagrad => {
            for ((x, s), g) in values.iter_mut().zip(state).zip(gradient) {
                *s += g * g;
                *x -= rate * g / (s.sqrt() + ADAGRAD_EPSILON);
            }
        }
        Optimizer::RowAdagrad => {
            let mut squares = Lanes::splat(simd, 0.0);
            for at in offsets::<S>(gradient) {
                let g = Lanes::load(simd, gradient, at, 0.0);
                squares = g.mul_add(g, squares);
            }
            state[0] += squares.sum() / gradient.len() as f32;
            let scale = rate / (state[0].sqrt() + ADAGRAD_EPSILON);
            for (x, g) in values.iter_mut().zip(gradient) {
                *x -= scale * g;
            }
        }
        Optimizer::Adam => {
            let (means, variances) = state.split_at_mut(gradient.len());
            for (((x, m), v), g) in values.iter_mut().zip(means).zip(variances).zip(gradient) {
                *m = ADAM_BETA_1 * *m + (1.0 - ADAM_BETA_1) * g;
                *v = ADAM_BETA_2 * *v + (1.0 - ADAM_BETA_2) * g * g;
                *x -= rate * *m / (v.sqrt() + ADAM_EPSILON);
            }
        }
    }
}
