//! Signals as a problem: from a node's last values and its neighbours', what is its next?

use super::{History, Signals, Splits};
use crate::graphs::{Scale, Wiring};
use crate::random::Key;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;
use xxhash_rust::xxh3::Xxh3Default;

/// Snapshot `t` has the periods from `t` on as its lags, and the one after those as its target.
pub struct Forecast {
    #[allow(missing_docs)]
    pub signals: Signals,
    /// The periods in a snapshot.
    pub lags: usize,
    /// The snapshots that train, valid and test predict from.
    pub splits: Splits,
    /// The scale of each node, over the periods of training.
    scales: Vec<Scale>,
    /// `[periods, nodes]` in standard units, with the last known value in place of a missing one.
    filled: Vec<f32>,
    /// The weights of the linear baseline, which every validation reports.
    linear: OnceLock<Vec<f32>>,
}

impl Forecast {
    /// The names of [`Self::baselines`].
    pub const BASELINES: [&str; 3] = ["last_value", "mean_of_lags", "linear"];

    /// With no snapshot in any split yet, and still to be [standardised](Self::standardise).
    pub fn new(signals: Signals, lags: usize) -> Result<Self, String> {
        let periods = signals.times.len();
        if periods < lags {
            return Err(format!("{periods} periods are too few for {lags} graph.lags"));
        }
        let (splits, scales, filled, linear) = Default::default();
        Ok(Self { signals, lags, splits, scales, filled, linear })
    }

    /// Gives each node its `known` scale, or else that of its values in the first `periods`.
    pub fn standardise(&mut self, known: &BTreeMap<String, Scale>, periods: usize) {
        let Signals { ids, values, .. } = &self.signals;
        let nodes = ids.count();
        let own =
            |node: usize| Scale::of(values[node..periods * nodes].iter().step_by(nodes).copied());
        let scale =
            |(node, id): (usize, Cow<str>)| known.get(&*id).copied().unwrap_or_else(|| own(node));
        self.scales = ids.iter().enumerate().map(scale).collect();
        self.filled = Vec::with_capacity(values.len());
        for (at, &value) in values.iter().enumerate() {
            let before = at.checked_sub(nodes).map_or(0.0, |before| self.filled[before]);
            self.filled.push(if value.is_nan() {
                before
            } else {
                self.scales[at % nodes].apply(value)
            });
        }
    }

    /// The scale of each node, by its id.
    pub fn scales(&self) -> BTreeMap<String, Scale> {
        self.signals.ids.iter().map(Into::into).zip(self.scales.iter().copied()).collect()
    }

    /// The time of the period after each snapshot, or a time after all.
    pub fn target_times(&self) -> Vec<f64> {
        let instants = &self.signals.instants;
        [&instants[self.lags..], &[instants[instants.len() - 1].next_up()]].concat()
    }

    /// A hash of each period before `end`, whatever the order of the nodes.
    pub fn hashes_before(&self, end: f64) -> impl ExactSizeIterator<Item = u64> {
        let Signals { ids, instants, values, .. } = &self.signals;
        let hash = |(values, time): (&[f32], &f64)| {
            let key = Key::new(time.to_bits());
            values
                .iter()
                .map(|value| key.at(value.to_bits().into()).bits())
                .fold(0, u64::wrapping_add)
        };
        values
            .chunks_exact(ids.count())
            .zip(&instants[..instants.partition_point(|&time| time < end)])
            .map(hash)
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

    /// The features of `graph.lags` snapshots before the first, on which a recurrent state can settle.
    ///
    /// Their periods are backcast by the linear baseline, since a stationary series follows the same
    /// autoregression in both directions of time (Box and Jenkins 1970).
    pub fn lead_in(&self) -> Vec<Vec<f32>> {
        /// How far a backcast may stray, in standard units, which holds one that would explode.
        const MARGIN: f32 = 3.0;
        let (weights, intercept) = self.linear().split_at(self.lags);
        let extend = |first: &[f32]| {
            let [least, most] =
                [f32::min, f32::max].map(|pick| first.iter().copied().fold(first[0], pick));
            let mut series = first.to_vec();
            for _ in 0..self.lags {
                let before: f32 =
                    weights.iter().rev().zip(&series).map(|(weight, value)| weight * value).sum();
                series.insert(0, (before + intercept[0]).min(most + MARGIN).max(least - MARGIN));
            }
            series
        };
        let nodes = Vec::from_iter(self.features(0).chunks_exact(self.lags).map(extend));
        (0..self.lags)
            .map(|start| {
                nodes.iter().flat_map(|series| &series[start..][..self.lags]).copied().collect()
            })
            .collect()
    }

    /// Each node's next value, in the data's unit.
    pub fn targets(&self, snapshot: usize) -> &[f32] {
        &self.signals.values[(snapshot + self.lags) * self.scales.len()..][..self.scales.len()]
    }

    /// Each node's next value, in standard units.
    pub fn standard_targets(&self, snapshot: usize) -> Vec<f32> {
        self.scales
            .iter()
            .zip(self.targets(snapshot))
            .map(|(scale, &value)| scale.apply(value))
            .collect()
    }

    /// Converts a value of each node from standard units to the data's.
    pub fn undo(&self, values: impl IntoIterator<Item = f32>) -> Vec<f32> {
        self.scales.iter().zip(values).map(|(scale, value)| scale.undo(value)).collect()
    }

    /// Forecasts that ignore the graph, each as a weight for each lag and then an intercept.
    pub fn baselines(&self) -> [Vec<f32>; 3] {
        let lags = self.lags;
        let last = (0..=lags).map(|lag| f32::from(lag + 1 == lags));
        let mean = (0..=lags).map(|lag| f32::from(lag < lags) / lags as f32);
        [last.collect(), mean.collect(), self.linear().into()]
    }

    /// The weights of the linear baseline, which are fitted when they are first needed.
    pub fn linear(&self) -> &[f32] {
        self.linear.get_or_init(|| self.least_squares())
    }

    /// Takes the linear baseline that was fitted to a run's own data.
    pub fn set_linear(&mut self, weights: Vec<f32>) {
        self.linear = weights.into();
    }

    /// What one of the [`Self::baselines`] forecasts.
    pub fn by_baseline(&self, weights: &[f32], snapshot: usize) -> Vec<f32> {
        let forecast = |lags: &[f32]| {
            lags.iter().chain(&[1.0]).zip(weights).map(|(lag, weight)| lag * weight).sum()
        };
        self.undo(self.features(snapshot).chunks_exact(self.lags).map(forecast))
    }

    /// The linear weights that fit all nodes best on the training snapshots.
    fn least_squares(&self) -> Vec<f32> {
        /// Keeps the equations solvable if lags repeat each other.
        const RIDGE: f64 = 1e-6;
        let size = self.lags + 1;
        let mut equations =
            Vec::from_iter((0..size).map(|row| {
                Vec::from_iter((0..=size).map(|column| RIDGE * f64::from(row == column)))
            }));
        for snapshot in self.splits[0].clone() {
            let features = self.features(snapshot);
            let targets = self.standard_targets(snapshot);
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
