//! One vector pass over the rows for their sums, and one for their gradients.

use super::{EPSILON, Penalty, PenaltyOp};
use crate::cpu::{Matrix, map_rows, rows_per_task, tensor};
use crate::simd::{Lanes, offsets};
use burn::backend::{Flex, flex::FlexTensor};
use pulp::Simd;
use rayon::prelude::*;

impl PenaltyOp for Flex {
    fn penalty(
        rows: FlexTensor,
        other: FlexTensor,
        penalty: Penalty,
        weight: f32,
        adds: bool,
    ) -> (FlexTensor, FlexTensor) {
        let [rows, other] = [&rows, &other].map(Matrix::<f32>::of);
        let is_complex = penalty == Penalty::ComplexN3;
        let each = rows.values.par_chunks_exact(rows.width).with_min_len(rows_per_task(rows.width));
        // A row's value, and the derivative of that in its sum of cubes.
        let (values, factors): (Vec<_>, Vec<_>) = each
            .map(|row| {
                let cubes = vectorized!(|simd| sum_of_cubes(simd, row, is_complex));
                if penalty != Penalty::L3 {
                    return (cubes * weight, weight);
                }
                let norm = (cubes + EPSILON).cbrt();
                (norm * weight, weight / (3.0 * norm * norm))
            })
            .unzip();
        let gradients = map_rows([rows.height, rows.width], |index, out| {
            vectorized!(|simd| {
                gradients(simd, rows.row(index), factors[index], is_complex, out);
                if adds {
                    out.iter_mut().zip(other.row(index)).for_each(|(out, other)| *out += other);
                }
            })
        });
        (tensor(values, [rows.height, 1]), gradients)
    }
}

/// The real and the imaginary parts of `row`. A real row has none of the latter.
#[inline(always)]
fn parts(row: &[f32], is_complex: bool) -> (&[f32], &[f32]) {
    row.split_at(if is_complex { row.len() / 2 } else { row.len() })
}

/// The real parts, imaginary parts and moduli of the numbers from `at` on.
#[inline(always)]
fn numbers<S: Simd>(simd: S, (real, imaginary): (&[f32], &[f32]), at: usize) -> [Lanes<S>; 3] {
    let x = Lanes::load(simd, real, at, 0.0);
    if imaginary.is_empty() {
        return [x, x.all(0.0), x.abs()];
    }
    let y = Lanes::load(simd, imaginary, at, 0.0);
    [x, y, x.mul_add(x, y * y).sqrt()]
}

#[inline(always)]
fn sum_of_cubes<S: Simd>(simd: S, row: &[f32], is_complex: bool) -> f32 {
    let parts = parts(row, is_complex);
    let mut total = Lanes::splat(simd, 0.0);
    for at in offsets::<S>(parts.0) {
        let [_, _, modulus] = numbers(simd, parts, at);
        total = (modulus * modulus).mul_add(modulus, total);
    }
    total.sum()
}

#[inline(always)]
fn gradients<S: Simd>(simd: S, row: &[f32], weight: f32, is_complex: bool, out: &mut [f32]) {
    let parts = parts(row, is_complex);
    let (real_gradients, imaginary_gradients) = out.split_at_mut(parts.0.len());
    for at in offsets::<S>(parts.0) {
        let [x, y, modulus] = numbers(simd, parts, at);
        let scale = modulus * (3.0 * weight);
        (x * scale).store(real_gradients, at);
        if is_complex {
            (y * scale).store(imaginary_gradients, at);
        }
    }
}
