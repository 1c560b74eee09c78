//! Signals as a problem: from a node's last values and its neighbours', what is its next?

use super::{History, Signals, split};
use crate::graphs::{Scale, Wiring};
use std::ops::Range;
use std::sync::OnceLock;
use xxhash_rust::xxh3::Xxh3Default;

/// Snapshot `t` has the periods from `t` on as its lags, and the one after those as its target.
pub struct Forecast {
    #[allow(missing_docs)]
    pub signals: Signals,
    /// The periods in a snapshot.
    pub lags: usize,
    /// The snapshots that train, valid and test predict from.
    pub splits: [Range<usize>; 3],
    /// Of each node, over the periods of training.
    scales: Vec<Scale>,
    /// `[periods, nodes]` in standard units, with the last known value in place of a missing one.
    filled: Vec<f32>,
    /// The weights of the linear baseline, which every validation reports.
    linear: OnceLock<Vec<f32>>,
}

impl Forecast {
    /// The names of [`Self::baselines`].
    pub const BASELINES: [&str; 3] = ["last_value", "mean_of_lags", "linear"];

    /// `fractions` are those of valid and test.
    pub fn new(signals: Signals, lags: usize, fractions: [f64; 2]) -> Result<Self, String> {
        let (nodes, periods) = (signals.ids.count(), signals.times.len());
        let splits = split(periods.saturating_sub(lags), fractions).ok_or_else(|| {
            format!("{periods} periods leave none to train on, with {lags} graph.lags")
        })?;
        let seen = &signals.values[..(splits[0].end + lags) * nodes];
        let scales = Vec::from_iter(
            (0..nodes).map(|node| Scale::of(seen[node..].iter().step_by(nodes).copied())),
        );
        let mut filled = Vec::with_capacity(signals.values.len());
        for (at, &value) in signals.values.iter().enumerate() {
            let before = at.checked_sub(nodes).map_or(0.0, |before| filled[before]);
            filled.push(if value.is_nan() { before } else { scales[at % nodes].apply(value) });
        }
        Ok(Self { signals, lags, splits, scales, filled, linear: OnceLock::new() })
    }

    /// The edges of each snapshot's last period, or of all.
    pub fn history(&self, wiring: Wiring) -> History {
        let Signals { graphs, is_directed, .. } = &self.signals;
        let wiring = Wiring { is_directed: wiring.is_directed || *is_directed, ..wiring };
        History::of_lists(
            &graphs[(self.lags - 1).min(graphs.len() - 1)..],
            self.scales.len(),
            wiring,
        )
    }

    /// How many snapshots it has.
    pub fn count(&self) -> usize {
        self.signals.times.len() + 1 - self.lags
    }

    /// `[nodes, lags]`, in standard units.
    pub fn features(&self, snapshot: usize) -> Vec<f32> {
        let nodes = self.scales.len();
        (0..nodes)
            .flat_map(|node| {
                self.filled[snapshot * nodes + node..].iter().step_by(nodes).take(self.lags)
            })
            .copied()
            .collect()
    }

    /// Each node's next value, in the data's unit.
    pub fn targets(&self, snapshot: usize) -> &[f32] {
        &self.signals.values[(snapshot + self.lags) * self.scales.len()..][..self.scales.len()]
    }

    /// The same in standard units.
    pub fn standard_targets(&self, snapshot: usize) -> Vec<f32> {
        self.scales
            .iter()
            .zip(self.targets(snapshot))
            .map(|(scale, &value)| scale.apply(value))
            .collect()
    }

    /// From standard units to the data's, for each node in turn.
    pub fn undo(&self, values: impl IntoIterator<Item = f32>) -> Vec<f32> {
        self.scales.iter().zip(values).map(|(scale, value)| scale.undo(value)).collect()
    }

    /// Forecasts that ignore the graph, each as a weight for each lag and then an intercept.
    pub fn baselines(&self) -> [Vec<f32>; 3] {
        let lags = self.lags;
        let last = (0..=lags).map(|lag| f32::from(lag + 1 == lags));
        let mean = (0..=lags).map(|lag| f32::from(lag < lags) / lags as f32);
        [last.collect(), mean.collect(), self.linear.get_or_init(|| self.least_squares()).clone()]
    }

    /// What one of the [`Self::baselines`] forecasts.
    pub fn by_baseline(&self, weights: &[f32], snapshot: usize) -> Vec<f32> {
        let forecast = |lags: &[f32]| {
            lags.iter().chain(&[1.0]).zip(weights).map(|(lag, weight)| lag * weight).sum()
        };
        self.undo(self.features(snapshot).chunks_exact(self.lags).map(forecast))
    }

    /// One fit for all nodes, on the training snapshots.
    fn least_squares(&self) -> Vec<f32> {
        /// Keeps the equations solvable if lags repeat each other.
        const RIDGE: f64 = 1e-6;
        let size = self.lags + 1;
        let mut equations =
            Vec::from_iter((0..size).map(|row| {
                Vec::from_iter((0..=size).map(|column| RIDGE * f64::from(row == column)))
            }));
        for snapshot in self.splits[0].clone() {
            let (features, targets) = (self.features(snapshot), self.standard_targets(snapshot));
            for (lags, target) in
                features.chunks_exact(self.lags).zip(targets).filter(|(_, target)| !target.is_nan())
            {
                let terms =
                    Vec::from_iter(lags.iter().chain(&[1.0, target]).map(|&term| f64::from(term)));
                for (equation, factor) in equations.iter_mut().zip(&terms) {
                    equation.iter_mut().zip(&terms).for_each(|(sum, term)| *sum += factor * term);
                }
            }
        }
        // The matrix is positive definite, so Gauss and Jordan need no pivoting.
        for pivot in 0..size {
            let own = Vec::from_iter(
                equations[pivot].iter().map(|value| value / equations[pivot][pivot]),
            );
            for equation in &mut equations {
                let factor = equation[pivot];
                equation.iter_mut().zip(&own).for_each(|(value, own)| *value -= factor * own);
            }
            equations[pivot] = own;
        }
        equations.iter().map(|equation| equation[size] as f32).collect()
    }

    /// A hash of its values, edges and splits.
    pub fn digest(&self) -> u64 {
        let mut hash = Xxh3Default::new();
        hash.update(bytemuck::cast_slice(&self.signals.values));
        for &([sender, receiver], weight) in self.signals.graphs.iter().flatten() {
            hash.update(bytemuck::cast_slice(&[sender, receiver, weight.to_bits()]));
        }
        self.splits.iter().for_each(|split| hash.update(&(split.end as u64).to_le_bytes()));
        hash.digest()
    }
}
