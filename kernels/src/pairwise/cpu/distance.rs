//! Both gradients of an L1 or L2 distance. A pair's derivative in the candidate is the negative of
//! that in the query, so one pass computes it once for both.

use super::gradients::column_panels;
use super::tile::load_pair;
use crate::cpu::{Matrix, fill_rows, rows_per_task, tensor, write_rows};
use crate::pairwise::{Metric, Pairs};
use crate::simd::{Lanes, lane_count, lanes_of};
use burn::backend::flex::FlexTensor;
use pulp::Simd;
use std::mem::MaybeUninit;
use std::ops::Range;

/// Queries in a tile, at most.
const TILE: usize = 4;
/// Candidates at a time, whose values and sums then stay in the first-level cache.
const STRETCH: usize = 64;

pub fn both_gradients(pairs: &Pairs<Matrix>, weights: &Matrix) -> [FlexTensor; 2] {
    let batch = weights.height;
    let count = weights.width;
    let width = pairs.queries.width;
    let span = 2 * lane_count();
    // Each block of queries has its own sums for the candidates, which then take no more than the weights.
    let block = width.max(256).min(batch).next_multiple_of(TILE);
    let panels = width.div_ceil(span);
    let candidates = column_panels(&pairs.candidates, 0..count, 1);
    let task_len = (block + count) * span;
    // `[blocks, panels, block + count, span]`
    let sums = fill_rows([batch.div_ceil(block) * panels, task_len], 1, |task, out| {
        let first = task / panels * block;
        let panel = task % panels;
        let task = Task {
            pairs,
            weights,
            rows: first..batch.min(first + block),
            left: panel * span,
            panel: &candidates[panel * count * span..][..count * span],
        };
        let (own, others) = out.split_at_mut(block * span);
        match pairs.metric {
            Metric::L1 => vectorized!(|simd| task.run(simd, Metric::L1, own, others)),
            _ => vectorized!(|simd| task.run(simd, Metric::L2, own, others)),
        }
    });
    let factor = if pairs.metric == Metric::L1 { 0.5 } else { 1.0 };
    // Row `index` of the result is the sum of some blocks' `row`.
    let joined = |height: usize, source: &(dyn Fn(usize) -> (Range<usize>, usize) + Sync)| {
        let write = |first: usize, out: &mut [MaybeUninit<f32>]| {
            vectorized!(|simd| for (index, out) in (first..).zip(out.chunks_exact_mut(width)) {
                let (blocks, row) = source(index);
                let span = 2 * lanes_of(simd);
                for left in (0..width).step_by(span / 2) {
                    let mut total = Lanes::splat(simd, 0.0);
                    for block in blocks.clone() {
                        let start = (block * panels + left / span) * task_len + row * span;
                        total = total + Lanes::load(simd, &sums, start + left % span, 0.0);
                    }
                    (total * factor).write(out, left);
                }
            })
        };
        // SAFETY: the vectors cover each row.
        tensor(unsafe { write_rows([height, width], rows_per_task(width), write) }, [height, width])
    };
    [
        joined(batch, &|query| (query / block..query / block + 1, query % block)),
        joined(count, &|candidate| (0..batch.div_ceil(block), block + candidate)),
    ]
}

/// Some queries against all candidates, in the columns of one panel.
struct Task<'a> {
    pairs: &'a Pairs<Matrix<'a>>,
    weights: &'a Matrix<'a>,
    rows: Range<usize>,
    left: usize,
    panel: &'a [f32],
}

impl Task<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, metric: Metric, own: &mut [f32], others: &mut [f32]) {
        let panel = S::as_simd_f32s(self.panel).0.as_chunks::<2>().0;
        let own = S::as_mut_simd_f32s(own).0.as_chunks_mut::<2>().0;
        let others = S::as_mut_simd_f32s(others).0.as_chunks_mut::<2>().0;
        let stretches = panel.chunks(STRETCH).zip(others.chunks_mut(STRETCH));
        for (first, (panel, others)) in (0..).step_by(STRETCH).zip(stretches) {
            self.add_stretch(simd, metric, first, panel, own, &mut others[..panel.len()]);
        }
    }

    /// The gradients with the candidates from `first` on.
    #[inline(always)]
    fn add_stretch<S: Simd>(
        &self,
        simd: S,
        metric: Metric,
        first: usize,
        panel: &[[S::f32s; 2]],
        own: &mut [[S::f32s; 2]],
        others: &mut [[S::f32s; 2]],
    ) {
        let tile = if S::F32_LANES < 16 { TILE / 2 } else { TILE };
        let zero = Lanes::splat(simd, 0.0);
        for (top, own) in self.rows.clone().step_by(tile).zip(own.chunks_exact_mut(tile)) {
            let mut queries = [[zero; 2]; TILE];
            let mut totals = [[zero; 2]; TILE];
            let mut weights = [&[0.0; STRETCH][..]; TILE];
            for r in 0..tile {
                if top + r < self.rows.end {
                    queries[r] = load_pair(simd, self.pairs.queries.row(top + r), self.left);
                    weights[r] = &self.weights.row(top + r)[first..];
                }
                weights[r] = &weights[r][..panel.len()];
                totals[r] = [Lanes(simd, own[r][0]), Lanes(simd, own[r][1])];
            }
            for j in 0..panel.len() {
                for v in 0..2 {
                    let candidate = Lanes(simd, panel[j][v]);
                    let mut sum = Lanes(simd, others[j][v]);
                    for r in 0..tile {
                        let derivative = match metric {
                            Metric::L1 => queries[r][v].twice_sign_above(candidate),
                            _ => queries[r][v] - candidate,
                        };
                        let weight = zero.all(weights[r][j]);
                        totals[r][v] = weight.negate_mul_add(derivative, totals[r][v]);
                        sum = weight.mul_add(derivative, sum);
                    }
                    others[j][v] = sum.1;
                }
            }
            for r in 0..tile {
                own[r] = [totals[r][0].1, totals[r][1].1];
            }
        }
    }
}
