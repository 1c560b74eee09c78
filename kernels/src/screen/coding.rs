//! Rounds rows to bytes, and keeps what bounds the error of that.
//!
//! With `n` the sum over the bytes of a query `q` and a candidate `x`, their key is near
//! `(n − surplus) scale(q) scale(x) + shift(q) + shift(x)`. It is off by at most
//! `residual(q) length(x) + length(q) residual(x) + slack(q) + slack(x)`.

use super::sums::{BIAS, CHAIN_LENGTH, PANEL, STEP, STRETCH, place};
use super::{Estimate, Screen};
use crate::Metric;
use crate::cpu::{Matrix, largest_size};
use crate::form::primitive;
use crate::pairwise::Side;
use burn::backend::Flex;
use burn::tensor::Tensor;
use rayon::prelude::*;
use std::ops::Range;

/// The largest code of a product's factor.
const LARGEST_FACTOR: f32 = 63.0;
/// Covers what is lost where a square or a product is too small for a float.
const TINY: f32 = 1e-15;
/// A sum over a row that is longer may overflow, which only the plain sum would tell.
const HUGE: f32 = 1e15;

/// 256 evenly spaced values for each column.
pub struct Grid {
    lowest: Vec<f32>,
    step: f32,
}

impl Grid {
    pub fn fit(sample: &Matrix) -> Self {
        let rows = || sample.values.chunks_exact(sample.width);
        let mut means = vec![0.0; sample.width];
        rows().for_each(|row| {
            means
                .iter_mut()
                .zip(row)
                .for_each(|(mean, value)| *mean += value / sample.height as f32)
        });
        let deviations = || {
            rows().flat_map(|row| row.iter().zip(&means).map(|(value, mean)| (value - mean).abs()))
        };
        // A value far out only gives its own row a large residual, where covering it would coarsen all.
        let usual = deviations().sum::<f32>() / sample.values.len() as f32;
        let reach = deviations().fold(0.0, f32::max).min(6.0 * usual).max(TINY);
        Self { lowest: means.iter().map(|mean| mean - reach).collect(), step: reach / 127.5 }
    }
}

/// Some rows as bytes, and the terms of each in the formulas above.
pub struct Coded {
    /// Row by row for queries, and in panels for candidates. Rows are padded to whole steps.
    pub(super) bytes: Vec<u8>,
    surpluses: Vec<f32>,
    scales: Vec<f32>,
    shifts: Vec<f32>,
    pub(super) lengths: Vec<f32>,
    residuals: Vec<f32>,
    slacks: Vec<f32>,
}

impl Coded {
    pub(super) fn count(&self) -> usize {
        self.scales.len()
    }

    /// The bytes of some queries.
    pub(super) fn rows(&self, rows: Range<usize>) -> &[u8] {
        let width = self.bytes.len() / self.count().next_multiple_of(PANEL);
        &self.bytes[rows.start * width..rows.end * width]
    }

    /// Estimates the keys of one of these queries, from a candidate's place and the sum over their bytes.
    #[inline(always)]
    pub(super) fn estimator(
        &self,
        query: usize,
        candidates: &Self,
    ) -> impl Fn(usize, f32) -> Estimate {
        let surplus = self.surpluses[query];
        let [scale, shift, length, residual, slack] = self.columns().map(|column| column[query]);
        let [scales, shifts, lengths, residuals, slacks] = candidates.columns();
        #[inline(always)]
        move |at, sum| Estimate {
            key: (sum - surplus) * (scale * scales[at]) + (shift + shifts[at]),
            error: residual * lengths[at] + length * residuals[at] + (slack + slacks[at]),
        }
    }

    #[inline(always)]
    fn columns(&self) -> [&[f32]; 5] {
        let count = self.count();
        [
            &self.scales[..count],
            &self.shifts[..count],
            &self.lengths[..count],
            &self.residuals[..count],
            &self.slacks[..count],
        ]
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Terms {
    surplus: f32,
    scale: f32,
    shift: f32,
    length: f32,
    residual: f32,
    slack: f32,
}

impl Screen {
    /// Codes `[queries, dim]` rows.
    pub fn code_queries(&self, rows: &Tensor<2>) -> Coded {
        self.code(rows, Side::Queries)
    }

    /// Codes `[candidates, dim]` rows.
    pub fn code_candidates(&self, rows: &Tensor<2>) -> Coded {
        self.code(rows, Side::Candidates)
    }

    fn code(&self, rows: &Tensor<2>, side: Side) -> Coded {
        let rows = primitive::<Flex>(rows.clone());
        let matrix = Matrix::<f32>::of(&rows);
        let padded = matrix.width.next_multiple_of(STEP);
        let mut bytes = vec![0; matrix.height.next_multiple_of(PANEL) * padded];
        let mut terms = vec![Terms::default(); matrix.height];
        let panels =
            bytes.par_chunks_mut(PANEL * padded).zip(terms.par_chunks_mut(PANEL)).enumerate();
        panels.with_min_len(8).for_each(|(index, (panel, terms))| {
            let mut codes = vec![0; padded];
            for (lane, terms) in terms.iter_mut().enumerate() {
                let row = matrix.row(index * PANEL + lane);
                *terms = vectorized!(|_simd| match &self.grid {
                    Some(grid) => self.on_grid(grid, side, row, &mut codes),
                    None => self.as_factor(side, row, &mut codes),
                });
                match side {
                    Side::Queries => panel[lane * padded..][..padded].copy_from_slice(&codes),
                    Side::Candidates => place(&codes, lane, panel),
                }
            }
        });
        let column = |field: fn(&Terms) -> f32| terms.iter().map(field).collect();
        Coded {
            bytes,
            surpluses: column(|terms| terms.surplus),
            scales: column(|terms| terms.scale),
            shifts: column(|terms| terms.shift),
            lengths: column(|terms| terms.length),
            residuals: column(|terms| terms.residual),
            slacks: column(|terms| terms.slack),
        }
    }

    /// By the triangle inequality, rounding a row moves its L1 distances by at most the distance that it moves.
    #[inline(always)]
    fn on_grid(
        &self,
        Grid { lowest, step }: &Grid,
        side: Side,
        row: &[f32],
        codes: &mut [u8],
    ) -> Terms {
        let mut moved = [0.0; STEP];
        let mut beyond = [0.0; STEP];
        let per_step = step.recip();
        for ((row, lowest), codes) in
            row.chunks(STEP).zip(lowest.chunks(STEP)).zip(codes.chunks_mut(STEP))
        {
            for at in 0..row.len() {
                let place = (row[at] - lowest[at]) * per_step;
                let within = place.clamp(0.0, 255.0);
                let code = within.round_ties_even();
                codes[at] = code as u8;
                moved[at] += (within - code).abs();
                beyond[at] += (place - within).abs();
            }
        }
        let [moved, beyond] = [moved, beyond].map(|sums| step * sums.iter().sum::<f32>());
        // The second term covers the rounding of each place.
        let slack = moved + step * row.len() as f32 / 4096.0 + self.rounding * (moved + beyond);
        let slack = if moved + beyond < HUGE && *step < HUGE { slack } else { f32::NAN };
        match side {
            // Whatever a query lies beyond the grid, it lies beyond every rounded candidate.
            Side::Queries => Terms { scale: -step, shift: -beyond, slack, ..Terms::default() },
            Side::Candidates => Terms { scale: 1.0, slack: slack + beyond, ..Terms::default() },
        }
    }

    /// By Cauchy and Schwarz, `|q·x − q̂·x̂| ≤ ‖q − q̂‖ ‖x‖ + ‖q̂‖ ‖x − x̂‖`. L2 follows as `2 q·x − ‖q‖² − ‖x‖²`.
    #[inline(always)]
    fn as_factor(&self, side: Side, row: &[f32], codes: &mut [u8]) -> Terms {
        let largest = largest_size(row);
        // Rounding lengthens a chain by at most the second term.
        let room = CHAIN_LENGTH - (STRETCH as f32 / 4.0).sqrt() / 2.0 - 0.5;
        let step = (largest.max(TINY) / LARGEST_FACTOR).max(longest_chain(row) / room);
        let per_step = step.recip();
        let bias = if side == Side::Candidates { BIAS } else { 0 };
        let [mut squares, mut errors, mut total] = [[0.0; STEP]; 3];
        for (row, codes) in row.chunks(STEP).zip(codes.chunks_mut(STEP)) {
            for at in 0..row.len() {
                let code = (row[at] * per_step).round_ties_even();
                let error = row[at] - code * step;
                codes[at] = (code as i32).wrapping_add(bias) as u8;
                squares[at] += row[at] * row[at];
                errors[at] += error * error;
                total[at] += code;
            }
        }
        let [squares, errors, total] =
            [squares, errors, total].map(|sums| sums.iter().sum::<f32>());
        let length = if squares < HUGE * HUGE { squares.sqrt() + TINY } else { f32::NAN };
        let residual = errors.sqrt() + TINY + 2.0 * self.rounding * length;
        let is_distance = self.metric == Metric::L2;
        let [shift, slack] =
            if is_distance { [-squares, 2.0 * self.rounding * length * length] } else { [0.0; 2] };
        let factor = if is_distance { 2.0 } else { 1.0 };
        match side {
            Side::Candidates => Terms { surplus: 0.0, scale: step, shift, length, residual, slack },
            Side::Queries => Terms {
                surplus: BIAS as f32 * total,
                scale: factor * step,
                shift,
                length: factor * (length + residual),
                residual: factor * residual,
                slack,
            },
        }
    }
}

/// The greatest Euclidean length of a chain of `row`.
#[inline(always)]
fn longest_chain(row: &[f32]) -> f32 {
    let mut longest = 0f32;
    for stretch in row.chunks(STRETCH) {
        let mut squares = [0.0; STEP];
        for step in stretch.chunks(STEP) {
            squares.iter_mut().zip(step).for_each(|(sum, value)| *sum += value * value);
        }
        longest = squares.chunks(2).fold(longest, |longest, pair| longest.max(pair[0] + pair[1]));
    }
    longest.sqrt()
}
