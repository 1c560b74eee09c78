//! The Bayesian bootstrap (Rubin 1981): how far a figure would move with other examples like these.
//!
//! Each resample gives every unit a random weight. A figure is computed for all resamples at once, each in a
//! *lane* of its own, and lane 0 has the examples as they are. Units are dealt into a few buckets that share
//! their weights, so the cost hardly grows with the examples. All models meet the same weights, which pairs them.

use graphburn_data::random::Key;
use std::sync::LazyLock;

/// Lane 0, and as many resamples as put 2.5% of the chance beyond the tenth from either end.
const LANES: usize = 400;
const TAIL: usize = 10;
const BUCKETS: usize = 256;

/// `[buckets, lanes]`: exponential weights, but 1 in lane 0.
static WEIGHTS: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let quantiles: [f64; 1024] = std::array::from_fn(|at| -((at as f64 + 0.5) / 1024.0).ln());
    let key = Key::new(0).named("bootstrap");
    let weight = |at: usize| match at % LANES {
        0 => 1.0,
        _ => quantiles[key.at(at as u64).below(1024) as usize],
    };
    (0..BUCKETS * LANES).map(weight).collect()
});

/// `[4, lanes]`: the weights of half an example each, but 0 in lane 0.
static DOUBTS: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let weight = |at: usize| {
        let [first, second] =
            [0, 1].map(|draw| f64::from(Key::new(0).named("doubt").at(at as u64).at(draw).unit()));
        let gamma = -(1.0 - first).ln() * (std::f64::consts::PI * second).cos().powi(2);
        if at.is_multiple_of(LANES) { 0.0 } else { gamma }
    };
    (0..4 * LANES).map(weight).collect()
});

/// What is independent of its like: a node, a user, or a triple with both of its queries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit(u8);

impl Unit {
    pub fn new(id: u64) -> Self {
        Self(Key::new(0).at(id).below(BUCKETS as u64) as u8)
    }

    /// The unit of all that joins two nodes, in either direction.
    pub fn of_pair([a, b]: [u32; 2]) -> Self {
        Self::new(u64::from(a.min(b)) << 32 | u64::from(a.max(b)))
    }

    /// How many of these a bootstrap tells apart.
    pub fn count(units: impl IntoIterator<Item = Self>) -> usize {
        let mut is_used = [false; BUCKETS];
        units.into_iter().for_each(|unit| is_used[usize::from(unit.0)] = true);
        is_used.into_iter().filter(|&is_used| is_used).count()
    }
}

/// Whether figures are resampled, and whose they are.
#[derive(Clone, Copy, PartialEq)]
pub enum Resampling {
    None,
    Model,
    /// A baseline, which has the luck that the model lacks in each resample.
    Baseline,
}

impl Resampling {
    pub fn lanes(self) -> usize {
        if self == Self::None { 1 } else { LANES }
    }

    /// Adds the weighted `terms` to each of the `sums`, of which there is one for each lane.
    pub fn add(self, terms: impl Iterator<Item = (Unit, f64)>, sums: &mut [f64]) {
        if self == Self::None {
            return sums[0] += terms.map(|(_, term)| term).sum::<f64>();
        }
        let mut buckets = [0.0; BUCKETS];
        terms.for_each(|(unit, term)| buckets[usize::from(unit.0)] += term);
        for (weights, total) in WEIGHTS.chunks_exact(LANES).zip(buckets) {
            if total != 0.0 {
                sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight * total);
            }
        }
    }

    /// The weights of half an example that went as well as can be, and of one that went as badly; `pair` is 0 or 1.
    /// They are Jeffreys' prior, without which 20 right answers of 20 would leave no doubt.
    pub fn doubts(self, pair: usize) -> [&'static [f64]; 2] {
        let weights = |index: usize| &DOUBTS[(2 * pair + index) * LANES..][..LANES];
        match self {
            Self::None => [&[0.0]; 2],
            Self::Model => [weights(0), weights(1)],
            Self::Baseline => [weights(1), weights(0)],
        }
    }

    /// The mean of `values` in each lane.
    pub fn mean(self, values: impl Iterator<Item = (Unit, f64)> + Clone) -> Vec<f64> {
        self.mean_beside(values, [&[0.0; LANES]; 2])
    }

    /// The mean of `values` from 0 to 1 in each lane, where 1 is the best. That of none is 0.
    pub fn share(self, values: impl Iterator<Item = (Unit, f64)> + Clone) -> Vec<f64> {
        self.mean_beside(values, self.doubts(0))
    }

    fn mean_beside(
        self,
        values: impl Iterator<Item = (Unit, f64)> + Clone,
        [ones, zeros]: [&[f64]; 2],
    ) -> Vec<f64> {
        let mut sums = ones[..self.lanes()].to_vec();
        let mut counts = Vec::from_iter(sums.iter().zip(zeros).map(|(ones, zeros)| ones + zeros));
        self.add(values.clone(), &mut sums);
        self.add(values.map(|(unit, _)| (unit, 1.0)), &mut counts);
        sums.iter().zip(counts).map(|(sum, count)| sum / count.max(f64::MIN_POSITIVE)).collect()
    }
}

/// The 95% interval around `value`, from its `lanes` over so many `units`. One unit bounds nothing.
pub fn interval(value: f64, lanes: &[f64], units: usize) -> [f64; 2] {
    if units < 2 {
        return [f64::NEG_INFINITY, f64::INFINITY];
    }
    let mut moves = Vec::from_iter(lanes[1..].iter().map(|lane| lane - lanes[0]));
    moves.sort_unstable_by(f64::total_cmp);
    let stretch = stretch(units as f64 - 1.0);
    [
        value + stretch * moves[TAIL - 1].min(0.0),
        value + stretch * moves[moves.len() - TAIL].max(0.0),
    ]
}

/// What few units widen an interval by: the variance that the weights miss, and Student's `t` over the normal
/// quantile, by its series (Abramowitz and Stegun, 26.7.5).
fn stretch(freedom: f64) -> f64 {
    let student = 1.0 + 1.210 / freedom + 1.440 / freedom.powi(2) + 1.304 / freedom.powi(3);
    student * (1.0 + 2.0 / freedom).sqrt()
}
