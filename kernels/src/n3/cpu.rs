//! One vector pass over each row.

use super::{Kernel, N3Op};
use crate::cpu::{Matrix, map_rows, rows_per_task, tensor};
use crate::simd::{Lanes, offsets};
use burn::backend::{Flex, flex::FlexTensor};
use pulp::Simd;
use rayon::prelude::*;

impl N3Op for Flex {
    fn n3(rows: FlexTensor, is_complex: bool) -> FlexTensor {
        let rows = Matrix::of(&rows);
        let each = rows.values.par_chunks_exact(rows.width).with_min_len(rows_per_task(rows.width));
        let sums = each.map(|row| vectorized!(|simd| sum_of_cubes(simd, row, is_complex)));
        tensor(sums.collect(), [rows.height, 1])
    }
}

impl Kernel for Flex {
    fn n3_gradient(rows: FlexTensor, weights: FlexTensor, is_complex: bool) -> FlexTensor {
        let rows = Matrix::of(&rows);
        let weights = Matrix::of(&weights);
        map_rows([rows.height, rows.width], |index, out| {
            vectorized!(|simd| gradients(
                simd,
                rows.row(index),
                weights.values[index],
                is_complex,
                out
            ))
        })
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
