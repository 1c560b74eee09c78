//! A recurrent network's outputs over time, and their metrics beside those of plain baselines.

use super::{Aim, TemporalTask};
use crate::error::{Error, Result};
use crate::gnn::metrics::{self, Outcome};
use crate::gnn::{Outputs, Stage, export};
use crate::learner::{Metrics, Watch};
use crate::weights::Weights;
use graphburn_data::temporal::{Forecast, FutureLinks};
use graphburn_data::{random::Key, triples::Split};
use serde_json::json;
use std::ops::Range;
use std::path::Path;

impl TemporalTask<'_> {
    /// Goes through time from the start, and gives `each` the rows after `stage` at these `snapshots`.
    pub fn replay(
        &self,
        weights: &Weights,
        stage: Stage,
        snapshots: Range<usize>,
        mut watch: impl Watch,
        mut each: impl FnMut(usize, Outputs),
    ) -> Result<()> {
        let (network, mut state) =
            (self.network.init(self.parameters.read(weights)?), self.first_state());
        let work = (0..snapshots.end).zip(self.snapshots(0)).try_for_each(|(at, snapshot)| {
            watch(at as f64 / snapshots.end as f64)?;
            let (inputs, edges) = snapshot?;
            state = network.step(inputs.clone(), &edges, state.clone());
            if snapshots.contains(&at) {
                let rows = if matches!(stage, Stage::Result) {
                    network.head(inputs, state.clone())
                } else {
                    state.clone()
                };
                self.store()?.check()?;
                each(
                    at,
                    Outputs { width: rows.dims()[1], values: rows.try_into_vec_as()? }.finite()?,
                );
            }
            Ok(())
        });
        self.worker.group.agree(work)
    }

    /// The rows after `stage` at the last snapshot.
    pub fn latest(&self, weights: &Weights, stage: Stage, watch: impl Watch) -> Result<Outputs> {
        let (last, mut latest) = (self.data.aim.splits()[2].end, None);
        self.replay(weights, stage, last..last + 1, watch, |_, rows| latest = Some(rows))?;
        Ok(latest.expect("there is a last snapshot"))
    }

    /// The metrics of all examples of a split together.
    pub fn evaluate(&self, weights: &Weights, split: Split, watch: impl Watch) -> Result<Metrics> {
        let snapshots = self.data.aim.splits()[split as usize].clone();
        let mut metrics = match &self.data.aim {
            Aim::Forecast(forecast) => self.judge_forecasts(forecast, weights, snapshots, watch),
            Aim::Links(links) => self.judge_links(links, weights, snapshots, watch),
        }?;
        metrics.baselines.retain(|(_, baseline)| !baseline.values.is_empty());
        match metrics.values.first().is_some_and(|(name, _)| *name == self.data.metric.name()) {
            true => Ok(metrics),
            false => Err(Error::in_file(
                &self.config.data.path,
                format!("there are no {} examples", split.name()),
            )),
        }
    }

    fn measure(&self, outcomes: Vec<Outcome>) -> Metrics {
        metrics::of(self.data.aim.target(), self.data.metric, &[outcomes])
    }

    fn judge_forecasts(
        &self,
        forecast: &Forecast,
        weights: &Weights,
        snapshots: Range<usize>,
        watch: impl Watch,
    ) -> Result<Metrics> {
        let outcomes = |snapshot, values: Vec<f32>| {
            forecast
                .targets(snapshot)
                .iter()
                .copied()
                .zip(values)
                .filter(|(target, _)| !target.is_nan())
        };
        let mut own = Vec::new();
        self.replay(weights, Stage::Result, snapshots.clone(), watch, |snapshot, rows| {
            own.extend(outcomes(snapshot, forecast.undo(rows.values)))
        })?;
        let baseline = |weights: Vec<f32>| {
            self.measure(
                snapshots
                    .clone()
                    .flat_map(|snapshot| {
                        outcomes(snapshot, forecast.by_baseline(&weights, snapshot))
                    })
                    .collect(),
            )
        };
        Ok(Metrics {
            baselines: Forecast::BASELINES
                .into_iter()
                .zip(forecast.baselines().map(baseline))
                .collect(),
            ..self.measure(own)
        })
    }

    fn judge_links(
        &self,
        links: &FutureLinks,
        weights: &Weights,
        snapshots: Range<usize>,
        watch: impl Watch,
    ) -> Result<Metrics> {
        let (key, nodes) =
            (Key::new(self.config.seed).named("judging"), links.events.ids.count() as u32);
        // For the model and for memory, against random and against historical negatives.
        let mut outcomes: [[Vec<Outcome>; 2]; 2] = Default::default();
        self.replay(weights, Stage::Result, snapshots, watch, |snapshot, rows| {
            let (positives, key) = (links.positives(snapshot), key.at(snapshot as u64));
            let negatives = [
                links.random_negatives(snapshot, &positives, key),
                links.historical_negatives(snapshot, &positives, key),
            ];
            for (kind, negatives) in negatives.iter().enumerate() {
                for (label, pairs) in [(1.0, &positives), (0.0, negatives)] {
                    outcomes[0][kind].extend(
                        pairs
                            .iter()
                            .map(|&[source, target]| (label, rows.link([source, nodes + target]))),
                    );
                    outcomes[1][kind].extend(
                        pairs
                            .iter()
                            .map(|&pair| (label, f32::from(links.remembers(snapshot, pair)))),
                    );
                }
            }
        })?;
        let [own, memory] = outcomes.map(|outcomes| {
            let [mut random, historical] = outcomes.map(|outcomes| self.measure(outcomes));
            let renamed = |(name, value)| match name {
                "average_precision" => Some(("historical_average_precision", value)),
                "roc_auc" => Some(("historical_roc_auc", value)),
                _ => None,
            };
            random.values.extend(historical.values.into_iter().filter_map(renamed));
            random
        });
        Ok(Metrics { baselines: vec![("memory", memory)], ..own })
    }

    /// Returns the names of the files.
    pub fn export(
        &self,
        weights: &Weights,
        folder: &Path,
        watch: impl Watch,
    ) -> Result<&'static [&'static str]> {
        let network = &self.network;
        let description = json!({ "cell": network.cell, "inputs": network.inputs, "dim": network.dim, "hops": network.hops, "forecasts": network.forecasts });
        let tables = &weights.tables[..self.parameters.count()];
        export::write(
            folder,
            || self.latest(weights, Stage::Embedding, watch),
            self.data.aim.ids(),
            tables,
            description,
        )
    }
}
