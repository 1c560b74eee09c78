//! The events or signals that a config names, as a problem; and what a run keeps of them.

use super::predictor::TemporalPredictor;
use super::{Problem, Settings, TemporalModel};
use crate::cluster::Worker;
use crate::config::{Ineffective, space::Spread};
use crate::error::{Error, Result};
use crate::eval::choose_metric;
use crate::run::archive;
use crate::task::{Dataset, Origin, Predictor, Purpose, Reopening, SavedModel, Task};
use crate::train::Objective;
use graphburn_data::Labels;
use graphburn_data::graphs::{Metric, Scale, Wiring};
use graphburn_data::table::{Column, Format};
use graphburn_data::temporal::{
    Cutting, Events, Extent, Forecast, FutureLinks, History, Pool, Series, Signals, Starts,
};
use graphburn_models::network::Cell;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub const FILE: &str = "temporal.bin";
const SAMPLE_NODES: usize = 500;

/// How many hashes of its data a run keeps, to know that in a file which has changed.
const SAMPLES: usize = 256;

/// Enough to read new data as the run's was, and to know the old again.
#[derive(Clone, Serialize, Deserialize)]
pub struct Signature {
    /// The rows of the state that training carries from step to step.
    pub nodes: usize,
    /// The stretch from one snapshot of events to the next.
    stride: Option<Extent>,
    pub digest: u64,
    /// What the run has fitted, unless it has format 1.
    pub(super) fitted: Option<Fitted>,
}

/// What a run has taken from its data, besides its weights.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Fitted {
    pub starts: Starts,
    /// The hashes of some events or periods before the test.
    pub hashes: Vec<u64>,
    /// The scale of each node's signal.
    scales: BTreeMap<String, Scale>,
    /// The weights of a signal's linear baseline.
    linear: Vec<f32>,
}

pub struct TemporalData {
    pub settings: Settings,
    pub signature: Signature,
    pub problem: Problem,
    pub history: Arc<History>,
    /// What early stopping goes by.
    pub metric: Metric,
    pub origin: Origin,
}

/// The files as they are.
pub fn read(settings: &Settings, format: &Format) -> Result<Series> {
    let data = &settings.config.data;
    if !data.is_sample() {
        return Ok(Series::read(&data.location(), format, &settings.ignore.0)?);
    }
    let (about, series) = match settings.cell {
        Cell::GConvGru => (Signals::ABOUT_SAMPLE, Series::Signals(Signals::sample())),
        Cell::Tgcn => (Events::ABOUT_SAMPLE, Series::Events(Events::sample(SAMPLE_NODES))),
    };
    tracing::info!("data: {about}");
    Ok(series)
}

impl TemporalData {
    /// The data that `settings` name: to train on, or as a run sees it.
    pub fn open(settings: &Settings, reopening: Option<Reopening>) -> Result<Self> {
        let data = &settings.config.data;
        let graph = &settings.graph;
        let fault = |cause| Error::in_file(&data.path, cause);
        let run = reopening.map(|reopening| {
            archive::Reader::open::<Signature>(&reopening.run.folder().join(FILE))
        });
        let run = run.transpose()?.map(|(signature, _)| signature);
        let is_format_1 = run.as_ref().is_some_and(|run| run.fitted.is_none());
        let split = if is_format_1 { Some(Column::none()) } else { data.format.split.clone() };
        let series = read(settings, &Format { split, ..settings.format.clone() })?;
        let nodes = series.ids().count();
        match &run {
            Some(run) if run.stride.is_some() != matches!(series, Series::Events(_)) => {
                return Err(fault(
                    "a run on events cannot read signals, nor one on signals events".into(),
                ));
            }
            Some(_) => {}
            None => tracing::info!("data: {}", series.inspect()),
        }
        let stated = matches!(&series, Series::Events(events) if events.is_directed);
        let wiring = Wiring {
            is_directed: settings.directed.unwrap_or(stated),
            has_loops: settings.cell == Cell::Tgcn,
        };
        let (stride, mut problem) = match series {
            Series::Events(events) => {
                let stride = run.as_ref().map_or(&graph.stride, |run| &run.stride).clone();
                let cutting =
                    Cutting { stride, snapshots: graph.snapshots, window: graph.window.clone() };
                let stride = Some(cutting.stride(&events.times));
                let mut links = FutureLinks::new(events, &cutting).map_err(fault)?;
                links.pool = if is_format_1 { Pool::All } else { Pool::Existing };
                (stride, Problem::Links(links))
            }
            Series::Signals(signals) => {
                (None, Problem::Forecast(Forecast::new(signals, graph.lags).map_err(fault)?))
            }
        };
        let origin = problem.split(settings, run.as_ref().zip(reopening)).map_err(fault)?;
        let history = match &mut problem {
            Problem::Links(links) => links.history(wiring),
            Problem::Forecast(forecast) => {
                let fitted = run.as_ref().and_then(|run| run.fitted.as_ref());
                standardise(forecast, fitted.zip(reopening));
                forecast.history(wiring)
            }
        };
        let usual = if stride.is_some() { Metric::AveragePrecision } else { Metric::Mse };
        let metric =
            choose_metric(problem.target(), settings.metric, Some(usual)).map_err(fault)?;
        let signature = run.unwrap_or(Signature { nodes, stride, digest: 0, fitted: None });
        let signature = Signature { digest: problem.digest(settings), ..signature };
        Ok(Self {
            settings: settings.clone(),
            signature,
            problem,
            history: history.into(),
            metric,
            origin,
        })
    }

    fn write(&self, run: &Path) -> Result<()> {
        let starts = Starts::of(self.problem.splits(), &self.problem.target_times());
        let hashes = self.problem.hashes_before(starts.test);
        let stride = hashes.len().div_ceil(SAMPLES).max(1);
        let (scales, linear) = match &self.problem {
            Problem::Forecast(forecast) => (forecast.scales(), forecast.linear().into()),
            Problem::Links(_) => Default::default(),
        };
        let fitted =
            Some(Fitted { starts, hashes: hashes.step_by(stride).collect(), scales, linear });
        archive::write(&run.join(FILE), &Signature { fitted, ..self.signature.clone() }, |_| Ok(()))
    }

    /// The features of snapshots to pass through before the first. New signals may be too short for the
    /// state to settle on, where training had a long past behind nearly every forecast.
    pub fn lead_in(&self) -> Vec<Vec<f32>> {
        match &self.problem {
            Problem::Forecast(forecast)
                if self.origin != Origin::Same && self.signature.fitted.is_some() =>
            {
                forecast.lead_in()
            }
            _ => Vec::new(),
        }
    }

    /// The problem that was worked out from the data, in a line.
    pub fn describe(&self) -> String {
        let [train, valid, test] = self.problem.splits().each_ref().map(Range::len);
        let metric = self.metric.name();
        let problem = match self.problem {
            Problem::Links(_) => "the links of the next snapshot",
            Problem::Forecast(_) => "each node's next value",
        };
        format!(
            "{problem}, judged by {metric}; {train} train, {valid} valid and {test} test snapshots"
        )
    }
}

impl Dataset for TemporalData {
    fn objective(self: Arc<Self>, worker: &Worker) -> Result<Box<dyn Objective>> {
        Ok(Box::new(TemporalModel::new(self, worker)?))
    }

    fn predictor(
        self: Arc<Self>,
        worker: &Worker,
        saved: &SavedModel,
    ) -> Result<Box<dyn Predictor>> {
        let model = TemporalModel::new(self, worker)?;
        let weights = saved.weights(&model, worker)?;
        Ok(Box::new(TemporalPredictor::new(model, weights)))
    }

    fn digest(&self) -> Vec<u64> {
        vec![self.signature.digest]
    }

    fn store(&self, run: &Path) -> Result<()> {
        self.write(run)
    }

    fn first_change(&self, _: &Path) -> Result<Option<String>> {
        Ok((self.origin != Origin::Same)
            .then(|| "its events, signals, edges or split differ".into()))
    }

    fn labels_mut(&mut self) -> Vec<&mut Labels> {
        vec![self.problem.ids_mut()]
    }

    fn origin(&self) -> Origin {
        self.origin
    }

    fn search_space(&self) -> Vec<(&'static str, Spread)> {
        vec![
            ("train.weight_decay", Spread::DECAY),
            ("train.batch_size", Spread::SIZE),
            ("model.dim", Spread::SIZE),
            ("model.hops", Spread::Among(&[1.0, 2.0, 3.0])),
            ("model.dropout", Spread::Among(&[0.0, 0.1, 0.2, 0.3, 0.5])),
        ]
    }

    fn adopt(&mut self, task: &dyn Task) -> Result<()> {
        self.settings = task.settings::<Settings>().clone();
        Ok(())
    }

    fn ineffective_keys(&self) -> Vec<Ineffective> {
        let (names, purpose): (&[&str], _) = match self.problem {
            Problem::Links(_) => {
                (&["graph.lags", "data.ignore", "data.gaps"], "signals, and these are events")
            }
            Problem::Forecast(_) => (
                &["graph.snapshots", "graph.stride", "graph.window", "data.bipartite"],
                "events, and these are signals",
            ),
        };
        let columns = match &self.problem {
            Problem::Links(links) => &links.events.columns,
            Problem::Forecast(forecast) => &forecast.signals.columns,
        };
        let of_tables =
            Ineffective::table_keys(!columns.is_empty(), &["data.label", "data.weight"]);
        Ineffective::all(names, purpose)
            .chain(of_tables.into_iter().filter(|key| key.name != "data.split_by"))
            .chain(Ineffective::fractions(self.problem.own_starts().is_some()))
            .collect()
    }
}

/// Gives the nodes that a run knows their scales of training. Others get their own: from all periods to
/// predict, and else from those that are not evaluated.
fn standardise(forecast: &mut Forecast, run: Option<(&Fitted, Reopening)>) {
    let unevaluated = forecast.splits[0].end + forecast.lags;
    let Some((fitted, reopening)) = run else {
        return forecast.standardise(&BTreeMap::new(), unevaluated);
    };
    if let Some(id) = forecast.signals.ids.iter().find(|id| !fitted.scales.contains_key(&**id)) {
        tracing::warn!(
            "nodes that training never saw, such as `{id}`, are scaled by their own values"
        );
    }
    let periods = if reopening.purpose == Purpose::Predict {
        forecast.signals.times.len()
    } else {
        unevaluated
    };
    forecast.standardise(&fitted.scales, periods);
    forecast.set_linear(fitted.linear.clone());
}
