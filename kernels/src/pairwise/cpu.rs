//! Both loops in the manner of a matrix product: one operand is packed so that it streams, and a
//! tile of sums, a few rows by two vectors, stays in registers.

// A tile's arrays are indexed together by counters, which the compiler unrolls into registers.
#![allow(clippy::needless_range_loop)]

use super::terms::{add_term, finish, gradients};
use super::{Kernels, Metric, Pairs, Side, Sum, distance, pairwise_op};
use crate::cpu::{Matrix, fill_rows, rows_per_task, tensor};
use crate::simd::{Lanes, lane_count};
use crate::stack::cpu::stack_rows;
use burn::backend::{Flex, TensorMetadata, flex::FlexTensor};
use pulp::Simd;
use rayon::prelude::*;

/// Rows of a dot product's tile, whose twelve sums and their operands fill AVX2's sixteen registers.
const DOT_ROWS: usize = 6;
/// Rows of a tile, at most: with twice the registers.
const TILE: usize = 2 * DOT_ROWS;
/// Output rows that all reuse a packed panel while it is in the first-level cache.
const STRIP: usize = 2 * TILE;
/// The terms of a task, at least: enough to outweigh handing it to a thread, and making its windows.
const TASK_TERMS: usize = 1 << 19;
/// Rows of the other side whose gradients are added in one go; this bounds a panel's size.
const BLOCK: usize = 256;
/// Columns that are transposed at a time, so that their scattered writes stay in the first-level cache.
const PIECE: usize = 64;

pairwise_op!(Flex, FlexTensor);

impl Kernels for Flex {
    fn sum_terms(pairs: &Pairs<FlexTensor>, sum: Sum) -> FlexTensor {
        if pairs.groups > 1 {
            return stack_rows(&by_group(pairs, |pairs, _| Self::sum_terms(pairs, sum)));
        }
        use {Metric::*, Sum::*};
        let pairs = borrow(pairs);
        let panels = transposed_panels(&pairs.candidates);
        let shape = [pairs.queries.height, pairs.candidates.height];
        let values = fill_rows(shape, task_rows(&pairs.candidates), |first, out| {
            for (first, out) in (first..).step_by(STRIP).zip(out.chunks_mut(STRIP * shape[1])) {
                with_constant!((pairs.metric, sum), KIND: (Metric, Sum) =
                (Dot, Score) | (L1, Score) | (L2, Score) | (Modulus, Score)
                | (ProjectedL1, Score) | (ProjectedL1, ShiftDerivative)
                | (ProjectedL2, Score) | (ProjectedL2, ShiftDerivative)
                => vectorized!(|simd| sum_terms(simd, KIND, &pairs, &panels, first, out)));
            }
        });
        tensor(values, shape)
    }

    fn sum_gradients(pairs: &Pairs<FlexTensor>, side: Side, weights: &FlexTensor) -> FlexTensor {
        if pairs.groups > 1 {
            let gradients = |pairs: &_, own: Own| Self::sum_gradients(pairs, side, &own(weights));
            return stack_rows(&by_group(pairs, gradients));
        }
        use {Metric::*, Side::*};
        let pairs = borrow(pairs);
        let weights = Matrix::of(weights);
        let panels = column_panels(pairs.rows(side.other()), pairs.metric.parts(side.other()));
        let shape = [pairs.rows(side).height, pairs.rows(side).width];
        let values = fill_rows(shape, task_rows(pairs.rows(side.other())), |first, out| {
            let mut windows = [Window::new(), Window::new()];
            for (first, out) in (first..).step_by(STRIP).zip(out.chunks_mut(STRIP * shape[1])) {
                with_constant!((pairs.metric, side), KIND: (Metric, Side) =
                (Dot, Queries) | (L1, Queries) | (L2, Queries) | (Modulus, Queries)
                | (Dot, Candidates) | (L1, Candidates) | (L2, Candidates) | (Modulus, Candidates)
                | (ProjectedL1, Queries) | (ProjectedL1, Candidates)
                | (ProjectedL2, Queries) | (ProjectedL2, Candidates)
                => vectorized!(|simd| sum_gradients(simd, KIND, &pairs, &panels, (&weights, &mut windows), first, out)));
            }
        });
        tensor(values, shape)
    }

    fn both_gradients(pairs: &Pairs<FlexTensor>, weights: &FlexTensor) -> Option<[FlexTensor; 2]> {
        let both =
            |pairs: &_, weights: &_| distance::both_gradients(&borrow(pairs), &Matrix::of(weights));
        matches!(pairs.metric, Metric::L1 | Metric::L2).then(|| {
            if pairs.groups == 1 {
                return both(pairs, weights);
            }
            let groups = by_group(pairs, |pairs, own| both(pairs, &own(weights)));
            [0, 1].map(|side| {
                stack_rows(&Vec::from_iter(groups.iter().map(|both| both[side].clone())))
            })
        })
    }
}

/// The output rows of a task, each of which meets all `others`. It stays within a core's own cache.
fn task_rows(others: &Matrix) -> usize {
    STRIP * (TASK_TERMS / (STRIP * others.values.len())).clamp(1, 32)
}

/// Cuts one group's rows out of a matrix.
type Own<'a> = &'a dyn Fn(&FlexTensor) -> FlexTensor;

/// What `compute` makes of each group alone.
fn by_group<T: Send>(
    pairs: &Pairs<FlexTensor>,
    compute: impl Fn(&Pairs<FlexTensor>, Own) -> T + Sync,
) -> Vec<T> {
    let one = |group: usize| {
        let own = |all: &FlexTensor| {
            let height = all.shape()[0] / pairs.groups;
            all.narrow(0, group * height, height)
        };
        let [queries, candidates] = [&pairs.queries, &pairs.candidates].map(own);
        let shifts = pairs.shifts.as_ref().map(own);
        compute(&Pairs { metric: pairs.metric, groups: 1, queries, candidates, shifts }, &own)
    };
    (0..pairs.groups).into_par_iter().map(one).collect()
}

fn borrow(pairs: &Pairs<FlexTensor>) -> Pairs<Matrix<'_>> {
    Pairs {
        metric: pairs.metric,
        groups: pairs.groups,
        queries: Matrix::of(&pairs.queries),
        candidates: Matrix::of(&pairs.candidates),
        shifts: pairs.shifts.as_ref().map(Matrix::of),
    }
}

/// `[panels, width, 2 lanes]`: each panel is a group of rows, transposed and padded with zeros.
fn transposed_panels(rows: &Matrix) -> Vec<f32> {
    let span = 2 * lane_count();
    let shape = [rows.height.div_ceil(span), rows.width * span];
    fill_rows(shape, rows_per_task(shape[1]), |first, panels| {
        let first = first * span;
        for (panel, top) in panels.chunks_exact_mut(shape[1]).zip((first..).step_by(span)) {
            for (piece, left) in panel.chunks_mut(PIECE * span).zip((0..).step_by(PIECE)) {
                for lane in 0..span.min(rows.height - top) {
                    let values = &rows.row(top + lane)[left..];
                    for (slots, &value) in piece.chunks_exact_mut(span).zip(values) {
                        slots[lane] = value;
                    }
                }
            }
        }
    })
}

/// `[panels, parts, height, 2 lanes]`: each panel is a group of columns, padded with zeros.
pub(super) fn column_panels(rows: &Matrix, parts: usize) -> Vec<f32> {
    let span = 2 * lane_count();
    let depth = rows.width / parts;
    let shape = [depth.div_ceil(span) * parts, rows.height * span];
    fill_rows(shape, 1, |index, panel| {
        let left = index / parts * span;
        let part = index % parts;
        vectorized!(|simd| {
            for (row, slots) in panel.chunks_exact_mut(span).enumerate() {
                store(load(simd, &rows.row(row)[part * depth..][..depth], left), slots, 0);
            }
        })
    })
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> [Lanes<S>; 2] {
    [Lanes::load(simd, values, at, 0.0), Lanes::load(simd, values, at + S::F32_LANES, 0.0)]
}

#[inline(always)]
fn store<S: Simd>(vectors: [Lanes<S>; 2], values: &mut [f32], at: usize) {
    vectors[0].store(values, at);
    vectors[1].store(values, at + S::F32_LANES);
}

/// The first and the last `len` items: the two parts of a row, or its only part twice.
#[inline(always)]
fn parts<T>(row: &[T], len: usize) -> [&[T]; 2] {
    [&row[..len], &row[row.len() - len..][..len]]
}

/// The rows of a tile whose sums and operands fill the registers. A distance needs some for its
/// differences, so fewer fit.
#[inline(always)]
fn tile_rows<S: Simd>(metric: Metric) -> usize {
    let in_sixteen = if matches!(metric, Metric::Dot) { DOT_ROWS } else { 4 };
    let is_plain = matches!(metric, Metric::Dot | Metric::L1 | Metric::L2);
    if is_plain && S::REGISTER_COUNT >= 32 { 2 * in_sixteen } else { in_sixteen }
}

/// Fills the output rows from `first` on. Lanes run over candidates.
#[inline(always)]
fn sum_terms<S: Simd>(
    simd: S,
    kind: (Metric, Sum),
    pairs: &Pairs<Matrix>,
    panels: &[f32],
    first: usize,
    out: &mut [f32],
) {
    let count = pairs.candidates.height;
    let width = pairs.candidates.width;
    let rows = out.len() / count;
    let depth = width / kind.0.parts(Side::Candidates);
    let tile = tile_rows::<S>(kind.0);
    let zero = Lanes::splat(simd, 0.0);
    let panels = S::as_simd_f32s(panels).0.as_chunks::<2>().0.chunks_exact(width);
    for (panel, left) in panels.zip((0..).step_by(2 * S::F32_LANES)) {
        let panel = parts(panel, depth);
        for top in (0..rows).step_by(tile) {
            let mut queries = [[&[][..]; 2]; TILE];
            let mut shifts = [[zero; 2]; TILE];
            for r in 0..tile {
                // A short tile repeats its last row.
                let row = first + (top + r).min(rows - 1);
                queries[r] = parts(pairs.queries.row(row), depth);
                if let (true, Some(all)) = (kind.0.is_projected(), &pairs.shifts) {
                    shifts[r] = load(simd, all.row(row), left);
                }
            }
            let mut totals = [[zero; 2]; TILE];
            for k in 0..depth {
                for r in 0..tile {
                    let query = [zero.all(queries[r][0][k]), zero.all(queries[r][1][k])];
                    for v in 0..2 {
                        let candidate = [Lanes(simd, panel[0][k][v]), Lanes(simd, panel[1][k][v])];
                        totals[r][v] = add_term(kind, totals[r][v], query, candidate, shifts[r][v]);
                    }
                }
            }
            for r in 0..tile {
                if top + r < rows {
                    let results = [finish(kind, totals[r][0]), finish(kind, totals[r][1])];
                    store(results, &mut out[(top + r) * count..][..count], left);
                }
            }
        }
    }
}

/// [`STRIP`] own rows by [`BLOCK`] other rows of a `[batch, candidates]` matrix, copied in the
/// matrix's orientation, so that both sides read it at small, constant strides.
struct Window(Box<[f32; STRIP * BLOCK]>);

impl Window {
    fn new() -> Self {
        Self(Box::new([0.0; STRIP * BLOCK]))
    }

    #[inline(always)]
    fn copy(&mut self, side: Side, matrix: &Matrix, own: usize, other: usize) {
        let (top, left, stride) = match side {
            Side::Queries => (own, other, BLOCK),
            Side::Candidates => (other, own, STRIP),
        };
        let len = stride.min(matrix.width - left);
        for (slots, row) in self.0.chunks_exact_mut(stride).zip(top..matrix.height) {
            slots[..len].copy_from_slice(&matrix.row(row)[left..][..len]);
        }
    }

    /// # Safety
    /// `own` is below [`STRIP`], and `other` below [`BLOCK`].
    #[inline(always)]
    unsafe fn get(&self, side: Side, own: usize, other: usize) -> f32 {
        let at = match side {
            Side::Queries => own * BLOCK + other,
            Side::Candidates => other * STRIP + own,
        };
        // SAFETY: the caller's bounds keep it below `STRIP * BLOCK`.
        unsafe { *self.0.get_unchecked(at) }
    }
}

/// Adds to the output rows from `first` on. Lanes run along the width.
#[inline(always)]
fn sum_gradients<S: Simd>(
    simd: S,
    kind @ (metric, side): (Metric, Side),
    pairs: &Pairs<Matrix>,
    panels: &[f32],
    (all_weights, [weights, shifts]): (&Matrix, &mut [Window; 2]),
    first: usize,
    out: &mut [f32],
) {
    let own_rows = pairs.rows(side);
    let others = pairs.rows(side.other()).height;
    let width = own_rows.width;
    let own_parts = metric.parts(side);
    let rows = out.len() / width;
    let depth = width / own_parts;
    // A distance keeps its own values in registers beside the sums, so fewer rows fit.
    let tile = if matches!(metric, Metric::Dot) { DOT_ROWS } else { 4 / own_parts };
    let zero = Lanes::splat(simd, 0.0);

    let panels = S::as_simd_f32s(panels).0.as_chunks::<2>().0;

    for start in (0..others).step_by(BLOCK) {
        let len = BLOCK.min(others - start);
        weights.copy(side, all_weights, first, start);
        if let Some(all) = &pairs.shifts {
            shifts.copy(side, all, first, start);
        }
        let panels = panels.chunks_exact(others * metric.parts(side.other()));
        for (panel, left) in panels.zip((0..).step_by(2 * S::F32_LANES)) {
            let [low, high] = parts(panel, others);
            let panel = [&low[start..][..len], &high[start..][..len]];
            for top in (0..rows).step_by(tile) {
                assert!(top + tile <= STRIP);
                let mut own = [[[zero; 2]; 2]; TILE];
                let mut totals = own;
                for r in 0..tile {
                    let row = (top + r).min(rows - 1);
                    let values = parts(own_rows.row(first + row), depth);
                    let sums = parts(&out[row * width..][..width], depth);
                    own[r] = [load(simd, values[0], left), load(simd, values[1], left)];
                    totals[r] = [load(simd, sums[0], left), load(simd, sums[1], left)];
                }
                for j in 0..len {
                    for r in 0..tile {
                        // SAFETY: `top + tile <= STRIP` is asserted, and `j < len <= BLOCK`.
                        let (weight, shift) = unsafe {
                            (weights.get(side, top + r, j), shifts.get(side, top + r, j))
                        };
                        let weight = zero.all(weight);
                        let shift = zero.all(shift);
                        for v in 0..2 {
                            let other = [Lanes(simd, panel[0][j][v]), Lanes(simd, panel[1][j][v])];
                            let gradients =
                                gradients(kind, [own[r][0][v], own[r][1][v]], other, shift);
                            for part in 0..own_parts {
                                totals[r][part][v] =
                                    weight.mul_add(gradients[part], totals[r][part][v]);
                            }
                        }
                    }
                }
                for r in 0..tile {
                    for part in 0..own_parts {
                        if top + r < rows {
                            let sums = &mut out[(top + r) * width + part * depth..][..depth];
                            store(totals[r][part], sums, left);
                        }
                    }
                }
            }
        }
    }
}
