//! A block of rows at a time, with a small matrix product whose tile of sums stays in registers.

// A tile's arrays are indexed together by counters, which the compiler unrolls into registers.
#![allow(clippy::needless_range_loop)]

use super::EPSILON;
use crate::cpu::{Matrix, fill_rows, fill_together, tensor};
use crate::form::primitive;
use crate::simd::Lanes;
use burn::backend::Flex;
use burn::tensor::Tensor;
use pulp::Simd;
use std::sync::OnceLock;

/// Rows of a tile, whose twelve sums and their operands fill AVX2's sixteen registers.
const TILE: usize = 6;
/// Rows that stay in the first-level cache.
const BLOCK: usize = 8 * TILE;
const TASK: usize = 8 * BLOCK;

/// Takes the rows, the weight, the bias, the gain and the shift. Returns the new states, and if it `learns`
/// the values before the norm.
pub fn forward(inputs: [Tensor<2>; 5], learns: bool) -> (Tensor<2>, Vec<f32>) {
    let inputs = inputs.map(primitive::<Flex>);
    let [joined, weight, bias, gain, shift] = inputs.each_ref().map(Matrix::<f32>::of);
    let dim = weight.height;
    let transposed = Vec::from_iter((0..2 * dim * dim).map(|at| weight.row(at % dim)[at / dim]));
    let len = joined.height * dim;
    let [states, mapped] =
        fill_together([len, len * usize::from(learns)], TASK * dim, |first, [states, mapped]| {
            let mut kept = mapped.chunks_mut(BLOCK * dim);
            let blocks = states
                .chunks_mut(BLOCK * dim)
                .zip(joined.values[2 * first..].chunks(2 * BLOCK * dim));
            vectorized!(|simd| {
                for (states, joined) in blocks {
                    states.chunks_exact_mut(dim).for_each(|row| row.copy_from_slice(&bias.values));
                    add_product(simd, joined, [2 * dim, 1], &transposed, states, dim);
                    if let Some(kept) = kept.next() {
                        kept.copy_from_slice(states);
                    }
                    for (row, old) in states.chunks_exact_mut(dim).zip(joined.chunks_exact(2 * dim))
                    {
                        renew(simd, row, old, [&gain.values, &shift.values]);
                    }
                }
            })
        });
    (Tensor::from_primitive::<Flex>(tensor(states, [joined.height, dim])), mapped)
}

/// The gradient of each input of [`forward`], which has returned `mapped`.
pub fn backward(inputs: [Tensor<2>; 5], mapped: &[f32], gradient: Tensor<2>) -> [Tensor<2>; 5] {
    let inputs = inputs.map(primitive::<Flex>);
    let [joined, weight, _, gain, shift] = inputs.each_ref().map(Matrix::<f32>::of);
    let gradient = primitive::<Flex>(gradient);
    let gradient = Matrix::<f32>::of(&gradient);
    let dim = weight.height;
    // Each task sums the parameters' gradients over its own rows, so the order does not depend on the threads.
    let parts = vec![OnceLock::new(); joined.height.div_ceil(TASK)];
    let of_joined = fill_rows([joined.height, 2 * dim], TASK, |first, of_joined| {
        let mut sums = [2 * dim * dim, dim, dim, dim].map(|len| vec![0.0; len]);
        let [of_weight, of_bias, of_gain, of_shift] = &mut sums;
        let mut of_mapped = vec![0.0; BLOCK * dim];
        vectorized!(|simd| {
            for (top, of_joined) in
                (first..).step_by(BLOCK).zip(of_joined.chunks_mut(2 * BLOCK * dim))
            {
                let rows = of_joined.chunks_exact_mut(2 * dim).zip(of_mapped.chunks_exact_mut(dim));
                for (row, (of_joined, of_mapped)) in (top..).zip(rows) {
                    of_joined[..dim].copy_from_slice(gradient.row(row));
                    let inputs = [
                        &mapped[row * dim..][..dim],
                        gradient.row(row),
                        &gain.values,
                        &shift.values,
                    ];
                    unnormalize(simd, inputs, [of_mapped, of_bias, of_gain, of_shift]);
                }
                add_product(simd, &of_mapped, [dim, 1], &weight.values, of_joined, 2 * dim);
                let own = &joined.values[top * 2 * dim..][..of_joined.len()];
                add_product(simd, &of_mapped, [1, dim], own, of_weight, 2 * dim);
            }
        });
        parts[first / TASK].get_or_init(|| sums);
    });
    let add = |mut sums: [Vec<f32>; 4], part: [Vec<f32>; 4]| {
        for (sums, part) in sums.iter_mut().zip(part) {
            sums.iter_mut().zip(part).for_each(|(sum, value)| *sum += value);
        }
        sums
    };
    let [of_weight, of_bias, of_gain, of_shift] =
        parts.into_iter().filter_map(OnceLock::into_inner).reduce(add).expect("there is a row");
    let all = [
        (of_joined, 2 * dim),
        (of_weight, 2 * dim),
        (of_bias, dim),
        (of_gain, dim),
        (of_shift, dim),
    ];
    all.map(|(values, width)| {
        let shape = [values.len() / width, width];
        Tensor::from_primitive::<Flex>(tensor(values, shape))
    })
}

#[inline(always)]
fn vectors<S: Simd>(values: &[f32], count: usize) -> &[S::f32s] {
    &S::as_simd_f32s(values).0[..count]
}

#[inline(always)]
fn vectors_mut<S: Simd>(values: &mut [f32], count: usize) -> &mut [S::f32s] {
    &mut S::as_mut_simd_f32s(values).0[..count]
}

/// The mean of a row, and the inverse of its deviation.
#[inline(always)]
fn moments<S: Simd>(simd: S, row: &[S::f32s]) -> [f32; 2] {
    let share = 1.0 / (row.len() * S::F32_LANES) as f32;
    let mut sums = Lanes::splat(simd, 0.0);
    let mut squares = sums;
    for &values in row {
        sums = sums + Lanes(simd, values);
    }
    let mean = sums.sum() * share;
    for &values in row {
        let centred = Lanes(simd, values) - mean;
        squares = centred.mul_add(centred, squares);
    }
    [mean, (squares.sum() * share + EPSILON).sqrt().recip()]
}

/// Turns a mapped row into the new state.
#[inline(always)]
fn renew<S: Simd>(simd: S, row: &mut [f32], old: &[f32], [gain, shift]: [&[f32]; 2]) {
    let count = row.len() / S::F32_LANES;
    let row = vectors_mut::<S>(row, count);
    let [old, gain, shift] =
        [vectors::<S>(old, count), vectors::<S>(gain, count), vectors::<S>(shift, count)];
    let [mean, scale] = moments(simd, row);
    for v in 0..count {
        let normal = (Lanes(simd, row[v]) - mean) * scale;
        let value = normal.mul_add(Lanes(simd, gain[v]), Lanes(simd, shift[v]));
        row[v] = (Lanes(simd, old[v]) + value.at_most(0.0, value.all(0.0), value)).1;
    }
}

/// Writes the gradient of one mapped row, and adds to those of the parameters.
#[inline(always)]
fn unnormalize<S: Simd>(
    simd: S,
    [mapped, gradient, gain, shift]: [&[f32]; 4],
    [of_mapped, of_bias, of_gain, of_shift]: [&mut [f32]; 4],
) {
    let share = 1.0 / mapped.len() as f32;
    let count = mapped.len() / S::F32_LANES;
    let [mapped, gradient] = [vectors::<S>(mapped, count), vectors::<S>(gradient, count)];
    let [gain, shift] = [vectors::<S>(gain, count), vectors::<S>(shift, count)];
    let [of_mapped, of_bias] =
        [vectors_mut::<S>(of_mapped, count), vectors_mut::<S>(of_bias, count)];
    let [of_gain, of_shift] = [vectors_mut::<S>(of_gain, count), vectors_mut::<S>(of_shift, count)];
    let [mean, scale] = moments(simd, mapped);
    let zero = Lanes::splat(simd, 0.0);
    let mut sums = zero;
    let mut products = zero;
    for v in 0..count {
        let normal = (Lanes(simd, mapped[v]) - mean) * scale;
        let value = normal.mul_add(Lanes(simd, gain[v]), Lanes(simd, shift[v]));
        let passed = value.at_most(0.0, zero, Lanes(simd, gradient[v]));
        of_gain[v] = passed.mul_add(normal, Lanes(simd, of_gain[v])).1;
        of_shift[v] = (passed + Lanes(simd, of_shift[v])).1;
        let of_normal = passed * Lanes(simd, gain[v]);
        sums = sums + of_normal;
        products = of_normal.mul_add(normal, products);
        of_mapped[v] = of_normal.1;
    }
    let [offset, slope] = [sums.sum() * share, products.sum() * share];
    for v in 0..count {
        let normal = (Lanes(simd, mapped[v]) - mean) * scale;
        let own = (Lanes(simd, of_mapped[v]) - offset - normal * slope) * scale;
        of_mapped[v] = own.1;
        of_bias[v] = (own + Lanes(simd, of_bias[v])).1;
    }
}

/// `out[i, j] += Σₖ left[i, k] right[k, j]`. `left` has these `strides`, and the others rows of `width`.
#[inline(always)]
fn add_product<S: Simd>(
    simd: S,
    left: &[f32],
    strides: [usize; 2],
    right: &[f32],
    out: &mut [f32],
    width: usize,
) {
    let right = S::as_simd_f32s(right).0;
    let out = S::as_mut_simd_f32s(out).0;
    let width = width / S::F32_LANES;
    for column in (0..width - 1).step_by(2) {
        add_strip::<S, 2>(simd, left, strides, right, out, [width, column]);
    }
    if width % 2 == 1 {
        add_strip::<S, 1>(simd, left, strides, right, out, [width, width - 1]);
    }
}

/// The part of [`add_product`] that is `N` vectors wide, from `column` on.
#[inline(always)]
fn add_strip<S: Simd, const N: usize>(
    simd: S,
    left: &[f32],
    strides: [usize; 2],
    right: &[S::f32s],
    out: &mut [S::f32s],
    [width, column]: [usize; 2],
) {
    let height = out.len() / width;
    let depth = right.len() / width;
    assert!(
        (height - 1) * strides[0] + (depth - 1) * strides[1] < left.len() && column + N <= width
    );
    for top in (0..height).step_by(TILE) {
        let mut rows = [0; TILE];
        let mut totals = [[Lanes::splat(simd, 0.0); N]; TILE];
        for r in 0..TILE {
            // A short tile repeats its last row.
            rows[r] = (top + r).min(height - 1);
            for v in 0..N {
                totals[r][v].1 = out[rows[r] * width + column + v];
            }
        }
        for k in 0..depth {
            for r in 0..TILE {
                // SAFETY: the assertion above covers the last row at the last depth.
                let factor = unsafe { *left.get_unchecked(rows[r] * strides[0] + k * strides[1]) };
                for v in 0..N {
                    // SAFETY: `k < depth`, and `column + v < width`.
                    let values = unsafe { *right.get_unchecked(k * width + column + v) };
                    totals[r][v] =
                        Lanes::splat(simd, factor).mul_add(Lanes(simd, values), totals[r][v]);
                }
            }
        }
        for r in 0..TILE {
            for v in 0..N {
                out[rows[r] * width + column + v] = totals[r][v].1;
            }
        }
    }
}
