//! Settles most comparisons of a score with a bar from rows that are rounded to bytes.
//!
//! A pair goes through up to three stages, each with a bound on its error: a sum over bytes, a sum over
//! floats in any order, and last the sum of [`pairwise`](crate::pairwise), bit for bit. So every pair
//! ends on the same side of its bar as its score does, and one that ties has its very score.
//!
//! The stages compare *keys*. A key is the score, but for L2, where it is the negative of the squared distance.

mod budget;
mod coding;
mod index;
mod rescore;
mod sums;
#[cfg(test)]
mod tests;

pub use coding::Coded;
pub use index::Index;

use crate::cpu::{Matrix, fill_rows, tensor};
use crate::form::primitive;
use crate::pairwise::EPSILON;
use crate::{Bars, Metric};
use budget::Budget;
use burn::backend::Flex;
use burn::tensor::Tensor;
use coding::Grid;
use std::ops::RangeInclusive;
use sums::{Sums, Term};

/// The queries of a task.
const TASK: usize = 24;
/// The bytes of a shorter row are summed sooner than its bounds are worked out, and a longer one's sum may overflow.
const WIDTHS: RangeInclusive<usize> = 64..=1 << 16;

pub struct Screen {
    metric: Metric,
    /// For L1, which needs the same rounding on both sides.
    grid: Option<Grid>,
    /// Bounds the rounding of a sum along a row, as a share of the sum of its terms' magnitudes.
    rounding: f32,
    term: Term,
    sums: Sums,
}

impl Screen {
    /// The screen for candidates such as the `[candidates, dim]` `sample`, unless none can pay.
    pub fn fit(metric: Metric, sample: &Tensor<2>) -> Option<Self> {
        let width = sample.dims()[1];

        let term = match metric {
            Metric::L1 => Term::Difference,
            Metric::L2 | Metric::Dot => Term::Product,
            _ => return None,
        };
        let sums = Sums::of(*crate::simd::ARCH, term).filter(|_| WIDTHS.contains(&width))?;
        let grid = (metric == Metric::L1)
            .then(|| Grid::fit(&Matrix::of(&primitive::<Flex>(sample.clone()))));
        Some(Self { metric, grid, rounding: (width + 16) as f32 * f32::EPSILON, term, sums })
    }

    /// `[queries, candidates]`: the scores, with the least or the greatest float for those that are known to be below
    /// their `bars`, or above them and of no matter. There are none once it is behind the plain scan by
    /// `patience` times what that takes.
    pub fn scores(
        &self,
        rows: [&Tensor<2>; 2],
        [queries, candidates]: [&Coded; 2],
        bars: &Bars,
        patience: f32,
    ) -> Option<Tensor<2>> {
        let rows = rows.map(|rows| primitive::<Flex>(rows.clone()));
        let rows = rows.each_ref().map(Matrix::<f32>::of);
        let shape = [rows[0].height, rows[1].height];

        let budget = Budget::new(self.term, patience * (shape[0] * shape[1]) as f32);
        let scores = fill_rows(shape, TASK, |first, out| {
            if !budget.holds() {
                return;
            }
            let own = queries.rows(first..first + out.len() / shape[1]);
            self.sums.fill(own, &candidates.bytes, out, shape[1]);
            let mut open = Vec::new();
            vectorized!(|_simd| {
                for (query, out) in (first..).zip(out.chunks_exact_mut(shape[1])) {
                    let bar = self.bar(bars, query);
                    let estimate = queries.estimator(query, candidates);
                    for (at, sum) in out.iter_mut().enumerate() {
                        *sum = bar.verdict(estimate(at, *sum));
                    }
                    each_where(out, |verdict| verdict == OPEN, |at| open.push([query, at]));
                }
            });
            if !budget.affords_quick_sums(out.len(), open.len()) {
                return;
            }
            let place = |[query, candidate]: [usize; 2]| (query - first) * shape[1] + candidate;
            let mut close = Vec::new();
            for [query, candidate] in open {
                let key =
                    rescore::quick_key(self.metric, rows[0].row(query), rows[1].row(candidate));
                let magnitude = if self.metric == Metric::Dot {
                    queries.lengths[query] * candidates.lengths[candidate]
                } else {
                    0.0
                };
                let verdict = self
                    .bar(bars, query)
                    .verdict(Estimate { key, error: 2.0 * self.rounding * magnitude });
                out[place([query, candidate])] = verdict;
                close.extend((verdict == OPEN || !key.is_finite()).then_some([query, candidate]));
            }
            if budget.affords_exact_sums(close.len()) {
                rescore::exact_scores(self.metric, &rows, &close, |pair, score| {
                    out[place(pair)] = score
                });
            }
        });
        budget.holds().then(|| Tensor::from_primitive::<Flex>(tensor(scores, shape)))
    }

    #[inline(always)]
    fn bar(&self, bars: &Bars, query: usize) -> Bar {
        let score = bars.scores[query];
        let key = if self.metric == Metric::L2 { -score * score } else { score };
        let margin = self.margin(key);
        Bar {
            low: key - margin,
            high: if bars.keeps_higher { f32::INFINITY } else { key + margin },
        }
    }

    /// Covers the rounding of two distances near `key`. Their terms have one sign, so their own size bounds it.
    #[inline(always)]
    fn margin(&self, key: f32) -> f32 {
        if self.metric == Metric::Dot { 0.0 } else { 2.0 * (EPSILON - self.rounding * key) }
    }
}

/// Gives `take` the places of the few `values` that pass a `test`.
#[inline(always)]
fn each_where(values: &[f32], test: impl Fn(f32) -> bool, mut take: impl FnMut(usize)) {
    let (runs, rest) = values.as_chunks::<32>();
    for (first, run) in (0..).step_by(32).zip(runs) {
        // A branch for each value would often be mispredicted.
        let mut mask = (0..32).fold(0u32, |mask, at| mask | u32::from(test(run[at])) << at);
        while mask != 0 {
            take(first + mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }
    (32 * runs.len()..).zip(rest).filter(|&(_, &value)| test(value)).for_each(|(at, _)| take(at));
}

/// A pair's key is within `error` of `key`, unless one of them is NaN.
#[derive(Clone, Copy)]
struct Estimate {
    key: f32,
    error: f32,
}

/// The verdict on a pair that may be on either side of its bar.
const OPEN: f32 = 0.0;

/// The keys between which a score must be known.
#[derive(Clone, Copy)]
struct Bar {
    low: f32,
    high: f32,
}

impl Bar {
    /// What stands for the score.
    #[inline(always)]
    fn verdict(self, Estimate { key, error }: Estimate) -> f32 {
        let unless_below = if key - error > self.high { f32::MAX } else { OPEN };
        if key + error < self.low { f32::MIN } else { unless_below }
    }
}
