//! The gradient of an L1 or L2 distance on the CPU. A pair's derivative in the candidate is the negative of
//! that in the query, so one pass computes it once for both.

// A tile's arrays are indexed together by counters, which the compiler unrolls into registers.
#![allow(clippy::needless_range_loop)]

use super::cpu::{column_panels, load};
use super::terms::gradients;
use super::{Metric, Pairs, Side};
use crate::cpu::{Matrix, fill_rows, map_rows};
use crate::simd::{Lanes, lane_count};
use burn::backend::flex::FlexTensor;
use pulp::Simd;

/// Queries in a tile, at most.
const TILE: usize = 4;
/// Candidates at a time, whose values and sums then stay in the first-level cache.
const STRETCH: usize = 64;

pub(super) fn both_gradients(pairs: &Pairs<Matrix>, weights: &Matrix) -> [FlexTensor; 2] {
    let batch = weights.height;
    let count = weights.width;
    let width = pairs.queries.width;
    let span = 2 * lane_count();
    // Each block of queries has its own sums for the candidates, which then take no more than the weights.
    let block = width.max(256).min(batch).next_multiple_of(TILE);
    let panels = width.div_ceil(span);
    let candidates = column_panels(&pairs.candidates, 1);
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
    let add = |block: usize, row: usize, out: &mut [f32]| {
        for (panel, out) in out.chunks_mut(span).enumerate() {
            let part = &sums[(block * panels + panel) * task_len + row * span..];
            out.iter_mut().zip(part).for_each(|(out, sum)| *out += sum);
        }
    };
    [
        map_rows([batch, width], |query, out| add(query / block, query % block, out)),
        map_rows([count, width], |candidate, out| {
            (0..batch.div_ceil(block)).for_each(|at| add(at, block + candidate, out))
        }),
    ]
}

/// Some queries against all candidates, in the columns of one panel.
struct Task<'a> {
    pairs: &'a Pairs<Matrix<'a>>,
    weights: &'a Matrix<'a>,
    rows: std::ops::Range<usize>,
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
                    queries[r] = load(simd, self.pairs.queries.row(top + r), self.left);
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
                        let derivative = gradients(
                            (metric, Side::Queries),
                            [queries[r][v]; 2],
                            [candidate; 2],
                            zero,
                        )[0];
                        totals[r][v] = zero.all(weights[r][j]).mul_add(derivative, totals[r][v]);
                        sum = zero.all(weights[r][j]).negate_mul_add(derivative, sum);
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
