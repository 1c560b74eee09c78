//! The gradient of one side's rows, summed over the other side's. Lanes run along the width.

use super::tile::{DOT_ROWS, Place, STRIP, TILE, load_pair, parts, task_rows};
use crate::cpu::{Matrix, add_to, tensor, write_rows};
use crate::pairwise::terms::gradients;
use crate::pairwise::{Metric, Pairs, Side};
use crate::simd::{Lanes, lane_count, lanes_of, offsets};
use burn::backend::flex::FlexTensor;
use pulp::Simd;
use rayon::prelude::*;
use std::mem::MaybeUninit;
use std::ops::Range;

/// Rows of the other side whose gradients are added in one go; this bounds a panel's size.
const BLOCK: usize = 256;
/// The other rows of a partial sum, for each own row.
const SHARE: usize = 4;

/// How a gradient is summed.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// As each pair's own derivative.
    Terms,
    /// For L2 alone: `Σ w (t − q)` as `Σ w t − q Σ w`, which is a matrix product.
    Products,
}

pub fn sum_gradients(
    pairs: &Pairs<Matrix>,
    side: Side,
    weights: &Matrix,
    form: Form,
) -> FlexTensor {
    let shape @ [height, width] = [pairs.rows(side).height, pairs.rows(side).width];
    let others = pairs.rows(side.other()).height;
    // A few own rows with many others, as in a layer's weights, would not keep all cores busy.
    let share = (SHARE * height).next_multiple_of(BLOCK);
    let partial = |first: usize| {
        let end = others.min(first + share);
        let write = |_, out: &mut [MaybeUninit<f32>]| {
            for start in (first..end).step_by(BLOCK) {
                let others = start..end.min(start + BLOCK);
                let parts = pairs.metric.parts(side.other());
                let panels = &column_panels(pairs.rows(side.other()), others.clone(), parts);
                Block { pairs, others, panels, form, is_first: start == first }
                    .add(side, weights, out);
            }
        };
        // SAFETY: the panels of the first block cover every column.
        unsafe { write_rows([height, width], height, write) }
    };
    let mut partials: Vec<_> = (0..others).into_par_iter().step_by(share).map(partial).collect();
    let mut sums = partials.remove(0);
    partials.iter().for_each(|partial| add_to(&mut sums, partial));
    tensor(sums, shape)
}

/// `[panels, parts, rows, 2 lanes]`: each panel is a group of columns of some `rows`, padded with zeros.
pub fn column_panels(matrix: &Matrix, rows: Range<usize>, parts: usize) -> Vec<f32> {
    /// The rows that a task takes at a time, so that it both reads and writes in runs.
    const RUN: usize = 4;
    const TASK_PANELS: usize = 32;
    let span = 2 * lane_count();
    let depth = matrix.width / parts;
    let shape = [depth.div_ceil(span) * parts, rows.len() * span];
    let write = |first: usize, panels: &mut [MaybeUninit<f32>]| {
        vectorized!(|simd| for top in (0..rows.len()).step_by(RUN) {
            let span = 2 * lanes_of(simd);
            for (index, panel) in (first..).zip(panels.chunks_exact_mut(shape[1])) {
                let left = index / parts * span;
                let start = index % parts * depth;
                for (row, slots) in
                    (rows.start + top..).zip(panel[top * span..].chunks_exact_mut(span).take(RUN))
                {
                    let [low, high] = load_pair(simd, &matrix.row(row)[start..][..depth], left);
                    low.write(slots, 0);
                    high.write(slots, span / 2);
                }
            }
        })
    };
    // SAFETY: each row of a panel gets two whole vectors.
    unsafe { write_rows(shape, TASK_PANELS, write) }
}

/// Reads a `[batch, candidates]` matrix for a strip of own rows and a block of other rows.
struct Factors<'a> {
    matrix: &'a Matrix<'a>,
    /// For the candidates, a copy of their columns. Where those lie, a power of two apart, they would evict each other from the cache.
    window: Vec<[f32; STRIP]>,
}

impl<'a> Factors<'a> {
    fn new(matrix: &'a Matrix<'a>) -> Self {
        Self { matrix, window: Vec::new() }
    }

    /// For each own row from `first` on, a slice that has its factor for each of `others`, [`stride`] apart.
    #[inline(always)]
    fn of(&mut self, side: Side, first: usize, others: Range<usize>) -> [&[f32]; STRIP] {
        let Self { matrix, window } = self;
        if matches!(side, Side::Queries) {
            // A short strip repeats its last row.
            return std::array::from_fn(|r| {
                &matrix.row((first + r).min(matrix.height - 1))[others.clone()]
            });
        }
        window.clear();
        window.reserve(others.len());
        for row in others {
            let values = &matrix.row(row)[first..];
            match values.first_chunk() {
                Some(&whole) => window.push(whole),
                None => {
                    window.push([0.0; STRIP]);
                    window.last_mut().expect("there is one")[..values.len()]
                        .copy_from_slice(values);
                }
            }
        }
        std::array::from_fn(|r| &window.as_flattened()[r..])
    }
}

#[inline(always)]
const fn stride(side: Side) -> usize {
    if matches!(side, Side::Queries) { 1 } else { STRIP }
}

/// The sum of each own row's `factors`.
#[inline(always)]
fn sums<S: Simd>(simd: S, side: Side, factors: &[&[f32]; STRIP]) -> [f32; STRIP] {
    let mut sums = [0.0; STRIP];
    if matches!(side, Side::Candidates) {
        for row in factors[0].as_chunks::<STRIP>().0 {
            (0..STRIP).for_each(|r| sums[r] += row[r]);
        }
        return sums;
    }
    for (sum, row) in sums.iter_mut().zip(factors) {
        let mut total = Lanes::splat(simd, 0.0);
        for at in offsets::<S>(row) {
            total = total + Lanes::load(simd, row, at, 0.0);
        }
        *sum = total.sum();
    }
    sums
}

/// Some other rows.
struct Block<'a> {
    pairs: &'a Pairs<Matrix<'a>>,
    others: Range<usize>,
    panels: &'a [f32],
    form: Form,
    /// Whether the output has yet to be written.
    is_first: bool,
}

impl Block<'_> {
    /// Adds their share to all rows of `out`.
    fn add(&self, side: Side, weights: &Matrix, out: &mut [MaybeUninit<f32>]) {
        use {Metric::*, Side::*};
        let metric = if self.form == Form::Products { Dot } else { self.pairs.metric };
        let width = self.pairs.rows(side).width;
        let task_rows = task_rows(self.panels.len());
        let shifts = self.pairs.shifts.as_ref().unwrap_or(weights);
        let factors = || [weights, shifts].map(Factors::new);
        let tasks = out.par_chunks_mut(task_rows * width).enumerate();
        tasks.for_each_init(factors, |factors, (task, out)| {
            for (first, out) in
                (task * task_rows..).step_by(STRIP).zip(out.chunks_mut(STRIP * width))
            {
                with_constant!((metric, side), KIND: (Metric, Side) =
                (Dot, Queries) | (L1, Queries) | (L2, Queries) | (Modulus, Queries)
                | (Dot, Candidates) | (L1, Candidates) | (L2, Candidates) | (Modulus, Candidates)
                | (ProjectedL1, Queries) | (ProjectedL1, Candidates)
                | (ProjectedL2, Queries) | (ProjectedL2, Candidates)
                => vectorized!(|simd| self.add_strip(simd, KIND, factors, first, out)));
            }
        });
    }

    /// Adds their share to the output rows from `first` on.
    #[inline(always)]
    fn add_strip<S: Simd>(
        &self,
        simd: S,
        kind @ (metric, side): (Metric, Side),
        [weights, shifts]: &mut [Factors; 2],
        first: usize,
        out: &mut [MaybeUninit<f32>],
    ) {
        let Self { pairs, ref others, panels, form, is_first } = *self;
        let len = others.len();
        let width = pairs.rows(side).width;
        let own_rows = &pairs.rows(side).values[first * width..];
        let own_parts = metric.parts(side);
        let rows = out.len() / width;
        let depth = width / own_parts;
        // A distance keeps its own values in registers beside the sums, so fewer rows fit.
        let height = if matches!(metric, Metric::Dot) { DOT_ROWS } else { 4 / own_parts };
        let zero = Lanes::splat(simd, 0.0);
        let panels = S::as_simd_f32s(panels).0.as_chunks::<2>().0;

        let weights = weights.of(side, first, others.clone());
        let shifts =
            if metric.is_projected() { shifts.of(side, first, others.clone()) } else { weights };
        let sums = match (metric, form) {
            (Metric::Dot, Form::Products) => Some(sums(simd, side, &weights)),
            _ => None,
        };
        let panels = panels.chunks_exact(len * metric.parts(side.other()));
        for (panel, left) in panels.zip((0..).step_by(2 * S::F32_LANES)) {
            let panel = parts(panel, len);
            for top in (0..rows).step_by(height) {
                let place = |part: usize| Place {
                    height,
                    start: top * width + part * depth + left,
                    stride: width,
                    room: [rows - top, depth - left],
                };
                let mut totals = [[[zero; 2]; TILE]; 2];
                let mut own = totals;
                if !matches!(metric, Metric::Dot) {
                    own =
                        [place(0).load(simd, own_rows), place(own_parts - 1).load(simd, own_rows)];
                }
                if !is_first {
                    // SAFETY: the first block has written all.
                    totals[0] = unsafe { place(0).read(simd, out) };
                }
                if !is_first && own_parts == 2 {
                    // SAFETY: the first block has written all.
                    totals[1] = unsafe { place(1).read(simd, out) };
                }
                let weights = &weights[top..top + height];
                let shifts = &shifts[top..top + height];
                for j in 0..len {
                    for r in 0..height {
                        let at = j * stride(side);
                        // SAFETY: they were made for `len` other rows.
                        let [weight, shift] = unsafe {
                            [*weights[r].get_unchecked(at), *shifts[r].get_unchecked(at)]
                        };
                        for v in 0..2 {
                            let other = [Lanes(simd, panel[0][j][v]), Lanes(simd, panel[1][j][v])];
                            let own = [own[0][r][v], own[1][r][v]];
                            let gradients = gradients(kind, own, other, zero.all(shift));
                            for part in 0..own_parts {
                                totals[part][r][v] =
                                    zero.all(weight).mul_add(gradients[part], totals[part][r][v]);
                            }
                        }
                    }
                }
                if let Some(sums) = &sums {
                    let own = place(0).load(simd, own_rows);
                    let sums = &sums[top..top + height];
                    for r in 0..height {
                        for v in 0..2 {
                            totals[0][r][v] =
                                zero.all(sums[r]).negate_mul_add(own[r][v], totals[0][r][v]);
                        }
                    }
                }
                place(0).write(totals[0], out);
                if own_parts == 2 {
                    place(1).write(totals[1], out);
                }
            }
        }
    }
}
