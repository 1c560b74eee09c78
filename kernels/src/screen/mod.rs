//! Settles most comparisons of a score with a bar from rows that are rounded to bytes.
//!
//! A pair goes through up to three stages, each with a bound on its error: a sum over bytes, a sum over
//! floats in any order, and last the sum of [`pairwise`](crate::pairwise), bit for bit. So every pair
//! ends on the same side of its bar as its score does, and one that ties has its very score.
//!
//! The stages compare *keys*. A key is the score, but for L2, where it is the negative of the squared distance.

mod block;
mod budget;
mod coding;
mod index;
mod rescore;
mod sums;
#[cfg(test)]
mod tests;

pub use block::Queries;
pub use coding::Coded;
pub use index::Index;

use crate::cpu::Matrix;
use crate::form::primitive;
use crate::pairwise::EPSILON;
use crate::simd::Lanes;
use crate::{Bars, Metric};
use burn::backend::Flex;
use burn::tensor::Tensor;
use coding::Grid;
use pulp::Simd;
use std::ops::RangeInclusive;
use sums::{Sums, Term};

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

/// Gives `take` the places of the few `verdicts` that are [`OPEN`].
#[inline(always)]
fn each_open<S: Simd>(simd: S, verdicts: &[f32], mut take: impl FnMut(usize)) {
    let (runs, rest) = verdicts.as_chunks::<64>();
    for (first, run) in (0..).step_by(64).zip(runs) {
        // A branch for each value would often be mispredicted.
        let mut mask = 0;
        for (index, &lanes) in S::as_simd_f32s(run).0.iter().enumerate() {
            mask |=
                u64::from(Lanes(simd, lanes).abs().bits_at_most(OPEN)) << (index * S::F32_LANES);
        }
        while mask != 0 {
            take(first + mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }
    (64 * runs.len()..)
        .zip(rest)
        .filter(|&(_, &verdict)| verdict == OPEN)
        .for_each(|(at, _)| take(at));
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
    /// What stands for a score whose key is from `low` to `high`.
    #[inline(always)]
    fn verdict(self, low: f32, high: f32) -> f32 {
        let unless_below = if low > self.high { f32::MAX } else { OPEN };
        if high < self.low { f32::MIN } else { unless_below }
    }
}
