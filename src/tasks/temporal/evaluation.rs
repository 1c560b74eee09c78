//! A recurrent network's outputs over time, and their metrics beside those of plain baselines.

use super::{Problem, TemporalModel};
use crate::error::{Error, Result};
use crate::eval::{Calibration, Metrics, Outcome, Outcomes, Outputs, Resampling, Stage, Unit};
use crate::observer::Watch;
use crate::store::Weights;
use graphburn_data::temporal::{Forecast, FutureLinks};
use graphburn_data::{graphs::Metric, random::Key, triples::Split};

use std::ops::Range;

/// A model's predictions for a split, and those that are reported beside them.
pub(super) struct Predictions {
    pub own: Outcomes,
    baselines: Vec<(&'static str, Outcomes)>,
    /// For links, those of the model and of its baseline against pairs that had an event before.
    historical: Option<[Outcomes; 2]>,
}

impl Predictions {
    /// Adds what is reported beside them to the `own` metrics of these predictions, which were resampled so.
    pub fn beside(self, mut own: Metrics, first: Metric, resampling: Resampling) -> Metrics {
        let of_baselines =
            if resampling == Resampling::None { resampling } else { Resampling::Baseline };
        let measure =
            |own: &Outcomes, resampling| own.metrics(first, &Calibration::default(), resampling);
        let mut baselines = Vec::from_iter(
            self.baselines.iter().map(|(name, own)| (*name, measure(own, of_baselines))),
        );
        if let Some([model, memory]) = &self.historical {
            own.extend(measure(model, resampling), historical_name);
            baselines[0].1.extend(measure(memory, of_baselines), historical_name);
        }
        own.beside(baselines)
    }
}

/// Accuracy would only tell how many negatives there are.
fn historical_name(name: &str) -> Option<String> {
    (name != Metric::Accuracy.name()).then(|| format!("historical_{name}"))
}

/// The next links against one kind of negatives.
#[derive(Default)]
struct LinkOutcomes {
    model: Vec<Outcome>,
    /// What the baseline says, which knows only whether a pair has had an event.
    memory: Vec<Outcome>,
}

impl TemporalModel {
    /// Goes through time from the start, and gives `each` the rows after `stage` at these `snapshots`.
    pub fn replay(
        &self,
        weights: &Weights,
        stage: Stage,
        snapshots: Range<usize>,
        mut watch: impl Watch,
        mut each: impl FnMut(usize, Outputs),
    ) -> Result<()> {
        let network = self.network.pass(self.parameters().read(weights)?);
        let mut state = self.first_state();
        for features in self.data.lead_in() {
            state = self.advance(&network, &self.snapshot(features, 0)?, state);
        }
        let work = (0..snapshots.end).zip(self.snapshots(0)).try_for_each(|(at, snapshot)| {
            watch(at as f64 / snapshots.end as f64)?;
            let snapshot = snapshot?;
            state = self.advance(&network, &snapshot, state.clone());
            if snapshots.contains(&at) {
                let rows = if matches!(stage, Stage::Result) {
                    network.head(snapshot.inputs, state.clone())
                } else {
                    state.clone()
                };
                self.store()?.check()?;
                each(at, Outputs::read(rows)?);
            }
            Ok(())
        });
        self.worker.group.agree(work)
    }

    /// The rows after `stage` at the last snapshot.
    pub fn latest(&self, weights: &Weights, stage: Stage, watch: impl Watch) -> Result<Outputs> {
        let last = self.data.problem.splits()[2].end;
        let mut latest = None;
        self.replay(weights, stage, last..last + 1, watch, |_, rows| latest = Some(rows))?;
        Ok(latest.expect("there is a last snapshot"))
    }

    /// The metrics of all examples of a split together.
    pub fn evaluate(&self, weights: &Weights, split: Split, watch: impl Watch) -> Result<Metrics> {
        let predictions = self.predict_split(weights, split, watch)?;
        let own =
            predictions.own.metrics(self.data.metric, &weights.calibration, Resampling::Model);
        Ok(predictions.beside(own, self.data.metric, Resampling::Model))
    }

    pub(super) fn predict_split(
        &self,
        weights: &Weights,
        split: Split,
        watch: impl Watch,
    ) -> Result<Predictions> {
        let snapshots = self.data.problem.splits()[split as usize].clone();
        let predictions = match &self.data.problem {
            Problem::Forecast(forecast) => {
                self.predict_forecasts(forecast, weights, snapshots, watch)
            }
            Problem::Links(links) => self.predict_links(links, weights, snapshots, watch),
        }?;
        match predictions.own.can_measure(self.data.metric) {
            true => Ok(predictions),
            false => Err(Error::in_file(
                &self.data.settings.config.data.path,
                format!("there are no {} examples", split.name()),
            )),
        }
    }

    /// Refuses a split that has snapshots, but nothing to predict after them.
    pub(super) fn require_examples(&self, split: Split) -> Result<()> {
        let mut snapshots = self.data.problem.splits()[split as usize].clone();
        let count = snapshots.len();
        let name = split.name();
        let cause = match &self.data.problem {
            _ if count == 0 => return Ok(()),
            Problem::Forecast(forecast)
                if snapshots
                    .clone()
                    .flat_map(|at| forecast.targets(at))
                    .all(|value| value.is_nan()) =>
            {
                format!(
                    "all values of the {count} {name} periods are missing; raise data.{name}_fraction"
                )
            }
            Problem::Links(links) if snapshots.clone().all(|at| links.positives(at).is_empty()) => {
                format!(
                    "the {count} {name} snapshots fall in a gap between the events, such as a weekend; raise \
                 data.{name}_fraction, or change graph.stride"
                )
            }
            Problem::Links(links)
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
            &self.data.settings.config.data.path,
            format!("there are no {name} examples: {cause}"),
        ))
    }

    /// Draws the negatives that a snapshot is evaluated with.
    fn key(&self, snapshot: usize) -> Key {
        Key::new(self.data.settings.config.seed).named("judging").at(snapshot as u64)
    }

    fn outcomes(&self, outcomes: Vec<Outcome>) -> Outcomes {
        Outcomes::of_one_output(self.data.problem.target(), outcomes)
    }

    fn predict_forecasts(
        &self,
        forecast: &Forecast,
        weights: &Weights,
        snapshots: Range<usize>,
        watch: impl Watch,
    ) -> Result<Predictions> {
        // The errors of one period rise and fall together, so it is one unit, unless there is no other.
        let unit = |snapshot: usize, node| {
            Unit::new(if snapshots.len() > 1 { snapshot as u64 } else { node })
        };
        let outcomes = |snapshot, values: Vec<f32>| {
            let both = (0..).zip(forecast.targets(snapshot).iter().copied().zip(values));
            let outcome = move |(node, (label, prediction))| Outcome {
                label,
                prediction,
                unit: unit(snapshot, node),
            };
            both.map(outcome).filter(|outcome| !outcome.label.is_nan())
        };
        let mut own = Vec::new();
        self.replay(weights, Stage::Result, snapshots.clone(), watch, |snapshot, rows| {
            own.extend(outcomes(snapshot, forecast.undo(rows.values)))
        })?;
        let baseline = |weights: Vec<f32>| {
            self.outcomes(
                snapshots
                    .clone()
                    .flat_map(|snapshot| {
                        outcomes(snapshot, forecast.by_baseline(&weights, snapshot))
                    })
                    .collect(),
            )
        };
        let baselines = Forecast::BASELINES.into_iter().zip(forecast.baselines().map(baseline));
        Ok(Predictions {
            own: self.outcomes(own),
            baselines: baselines.collect(),
            historical: None,
        })
    }

    fn predict_links(
        &self,
        links: &FutureLinks,
        weights: &Weights,
        snapshots: Range<usize>,
        watch: impl Watch,
    ) -> Result<Predictions> {
        let nodes = links.events.ids.count() as u32;
        let mut random = LinkOutcomes::default();
        let mut earlier = LinkOutcomes::default();
        self.replay(weights, Stage::Result, snapshots, watch, |snapshot, rows| {
            let positives = links.positives(snapshot);
            let key = self.key(snapshot);
            let add = |outcomes: &mut LinkOutcomes, negatives: Vec<[u32; 2]>| {
                let linked = positives.iter().map(|&pair| (1.0, pair));
                for (label, [source, target]) in
                    linked.chain(negatives.into_iter().map(|pair| (0.0, pair)))
                {
                    // A source's events repeat, and so are one unit.
                    let outcome =
                        |prediction| Outcome { label, prediction, unit: Unit::new(source.into()) };
                    outcomes.model.push(outcome(rows.link([source, nodes + target])));
                    outcomes
                        .memory
                        .push(outcome(links.remembers(snapshot, [source, target]).into()));
                }
            };
            add(&mut random, links.random_negatives(snapshot, &positives, key));
            add(&mut earlier, links.historical_negatives(snapshot, &positives, key));
        })?;
        Ok(Predictions {
            own: self.outcomes(random.model),
            baselines: vec![("memory", self.outcomes(random.memory))],
            historical: Some([earlier.model, earlier.memory].map(|own| self.outcomes(own))),
        })
    }
}
