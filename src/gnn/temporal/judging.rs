//! A recurrent network's outputs over time, and their metrics beside those of plain baselines.

use super::{Aim, TemporalTask};
use crate::error::{Error, Result};
use crate::eval::Calibration;
use crate::gnn::metrics::{Outcome, Outcomes};
use crate::gnn::{Outputs, Stage, export};
use crate::learner::{Metrics, Watch};
use crate::rows::matrix;
use crate::weights::Weights;
use graphburn_data::temporal::{Forecast, FutureLinks};
use graphburn_data::{random::Key, triples::Split};
use serde_json::json;
use std::ops::Range;
use std::path::Path;

/// A model's predictions for a split, and what is reported beside their metrics.
pub(super) struct Judged {
    pub own: Outcomes,
    beside: Metrics,
}

impl Judged {
    /// `own` are the metrics of its predictions.
    pub fn beside(self, mut own: Metrics) -> Metrics {
        own.values.extend(self.beside.values);
        Metrics { baselines: self.beside.baselines, ..own }
    }
}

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
        for features in self.data.lead_in() {
            let inputs = matrix(features, self.network.inputs, &self.worker.processor.device);
            state = network.step(inputs, &self.store()?.at(0)?, state);
        }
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
        let judged = self.judge(weights, split, watch)?;
        let own = judged.own.metrics(self.data.metric, &weights.calibration);
        Ok(judged.beside(own))
    }

    pub(super) fn judge(
        &self,
        weights: &Weights,
        split: Split,
        watch: impl Watch,
    ) -> Result<Judged> {
        let snapshots = self.data.aim.splits()[split as usize].clone();
        let judged = match &self.data.aim {
            Aim::Forecast(forecast) => self.judge_forecasts(forecast, weights, snapshots, watch),
            Aim::Links(links) => self.judge_links(links, weights, snapshots, watch),
        }?;
        match judged.own.can_measure(self.data.metric) {
            true => Ok(judged),
            false => Err(Error::in_file(
                &self.config.data.path,
                format!("there are no {} examples", split.name()),
            )),
        }
    }

    /// Refuses a split that has snapshots, but nothing to predict after them.
    pub(super) fn require_examples(&self, split: Split) -> Result<()> {
        let mut snapshots = self.data.aim.splits()[split as usize].clone();
        let (count, name) = (snapshots.len(), split.name());
        let cause = match &self.data.aim {
            _ if count == 0 => return Ok(()),
            Aim::Forecast(forecast)
                if snapshots
                    .clone()
                    .flat_map(|at| forecast.targets(at))
                    .all(|value| value.is_nan()) =>
            {
                format!(
                    "all values of the {count} {name} periods are missing; raise data.{name}_fraction"
                )
            }
            Aim::Links(links) if snapshots.clone().all(|at| links.positives(at).is_empty()) => {
                format!(
                    "the {count} {name} snapshots fall in a gap between the events, such as a weekend; raise \
                 data.{name}_fraction, or change graph.stride"
                )
            }
            Aim::Links(links)
                if snapshots.all(|at| {
                    links.random_negatives(at, &links.positives(at), self.key(at)).is_empty()
                }) =>
            {
                format!(
                    "each source in the {name} snapshots reaches all other nodes; lower graph.stride"
                )
            }
            _ => return Ok(()),
        };
        Err(Error::in_file(
            &self.config.data.path,
            format!("there are no {name} examples: {cause}"),
        ))
    }

    /// Draws the negatives that judge a snapshot.
    fn key(&self, snapshot: usize) -> Key {
        Key::new(self.config.seed).named("judging").at(snapshot as u64)
    }

    fn outcomes(&self, outcomes: Vec<Outcome>) -> Outcomes {
        Outcomes::of_one_output(self.data.aim.target(), outcomes)
    }

    fn measure(&self, outcomes: Vec<Outcome>) -> Metrics {
        self.outcomes(outcomes).metrics(self.data.metric, &Calibration::default())
    }

    fn judge_forecasts(
        &self,
        forecast: &Forecast,
        weights: &Weights,
        snapshots: Range<usize>,
        watch: impl Watch,
    ) -> Result<Judged> {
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
        let baselines =
            Forecast::BASELINES.map(Into::into).into_iter().zip(forecast.baselines().map(baseline));
        Ok(Judged {
            own: self.outcomes(own),
            beside: Metrics { baselines: baselines.collect(), ..Metrics::default() },
        })
    }

    fn judge_links(
        &self,
        links: &FutureLinks,
        weights: &Weights,
        snapshots: Range<usize>,
        watch: impl Watch,
    ) -> Result<Judged> {
        let nodes = links.events.ids.count() as u32;
        // For the model and for memory, against random and against historical negatives.
        let mut outcomes: [[Vec<Outcome>; 2]; 2] = Default::default();
        self.replay(weights, Stage::Result, snapshots, watch, |snapshot, rows| {
            let (positives, key) = (links.positives(snapshot), self.key(snapshot));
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
        let historical = |outcomes| {
            let values =
                self.measure(outcomes).values.into_iter().filter(|(name, _)| name != "accuracy");
            Vec::from_iter(values.map(|(name, value)| (format!("historical_{name}"), value)))
        };
        let [[own, own_historical], [memory, memory_historical]] = outcomes;
        let mut memory = self.measure(memory);
        memory.values.extend(historical(memory_historical));
        let baselines = vec![("memory".into(), memory)];
        Ok(Judged {
            own: self.outcomes(own),
            beside: Metrics { values: historical(own_historical), baselines, ..Metrics::default() },
        })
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
