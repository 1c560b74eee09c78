//! The events or signals that a config names, as a problem; and what a run keeps of them.

use super::Aim;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::eval::{Origin, Purpose, Reopening};
use crate::run::archive;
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

pub const FILE: &str = "temporal.bin";
const SAMPLE_NODES: usize = 500;

/// How many hashes of its data a run keeps, to know that in a file which has changed.
const SAMPLES: usize = 256;

/// Enough to read new data as the run's was, and to know the old again.
#[derive(Clone, Serialize, Deserialize)]
pub struct Signature {
    /// Of the state that training carries from step to step.
    pub nodes: usize,
    /// From one snapshot of events to the next.
    stride: Option<Extent>,
    pub digest: u64,
    /// Unless it has format 1.
    pub(super) fitted: Option<Fitted>,
}

/// What a run has taken from its data, besides its weights.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Fitted {
    pub starts: Starts,
    /// Of some events or periods before the test.
    pub hashes: Vec<u64>,
    /// For signals: the scale of each node, and the weights of the linear baseline.
    scales: BTreeMap<String, Scale>,
    linear: Vec<f32>,
}

pub struct TemporalData {
    pub signature: Signature,
    pub cell: Cell,
    pub aim: Aim,
    pub history: History,
    /// What early stopping goes by.
    pub metric: Metric,
    pub origin: Origin,
}

/// The files as they are.
pub fn read(config: &Config) -> Result<Series> {
    read_as(config, &config.data.format())
}

fn read_as(config: &Config, format: &Format) -> Result<Series> {
    if !config.data.is_sample() {
        crate::fetch::ensure(&config.data.path)?;
        return Ok(Series::read(&config.data.location(), format, &config.data.ignore)?);
    }
    let (about, series) = match config.model.cell() {
        Some(Cell::GConvGru) => (Signals::ABOUT_SAMPLE, Series::Signals(Signals::sample())),
        _ => (Events::ABOUT_SAMPLE, Series::Events(Events::sample(SAMPLE_NODES))),
    };
    tracing::info!("data: {about}");
    Ok(series)
}

impl TemporalData {
    /// The data that `config` names: to train on, or as a run sees it.
    pub fn open(config: &Config, reopening: Option<Reopening>) -> Result<Self> {
        let Config { data, graph, task, sampling, .. } = config;
        let fault = |cause| Error::in_file(&data.path, cause);
        let run = reopening
            .map(|reopening| archive::Reader::open::<Signature>(&reopening.run.join(FILE)));
        let run = run.transpose()?.map(|(signature, _)| signature);
        let is_format_1 = run.as_ref().is_some_and(|run| run.fitted.is_none());
        let split = if is_format_1 { Some(Column::none()) } else { data.split.clone() };
        let series = read_as(config, &Format { split, ..data.format() })?;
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
        if run.is_none()
            && (task.kind.is_some() || task.target.is_some() || !sampling.fanouts.is_empty())
        {
            tracing::warn!(
                "a network over time reads neither task.kind, task.target nor sampling.fanouts"
            );
        }
        let cell = config.model.cell().expect("only recurrent networks read such data");
        let wiring = Wiring { is_directed: data.directed, has_loops: cell == Cell::Tgcn };
        let (stride, mut aim) = match series {
            Series::Events(events) => {
                let stride = run.as_ref().map_or(&graph.stride, |run| &run.stride).clone();
                let cutting =
                    Cutting { stride, snapshots: graph.snapshots, window: graph.window.clone() };
                let stride = Some(cutting.stride(&events.times));
                let mut links = FutureLinks::new(events, &cutting).map_err(fault)?;
                links.pool = if is_format_1 { Pool::All } else { Pool::Existing };
                (stride, Aim::Links(links))
            }
            Series::Signals(signals) => {
                (None, Aim::Forecast(Forecast::new(signals, graph.lags).map_err(fault)?))
            }
        };
        let origin = aim.split(config, run.as_ref().zip(reopening)).map_err(fault)?;
        let history = match &mut aim {
            Aim::Links(links) => links.history(wiring),
            Aim::Forecast(forecast) => {
                let fitted = run.as_ref().and_then(|run| run.fitted.as_ref());
                standardise(forecast, fitted.zip(reopening));
                forecast.history(wiring)
            }
        };
        let usual = if stride.is_some() { Metric::AveragePrecision } else { Metric::Mse };
        let metric = crate::gnn::dataset::metric(config, Some(aim.target()), Some(usual))?;
        let signature = run.unwrap_or(Signature { nodes, stride, digest: 0, fitted: None });
        let signature = Signature { digest: aim.digest(config), ..signature };
        Ok(Self { signature, cell, aim, history, metric, origin })
    }

    pub fn write(&self, run: &Path) -> Result<()> {
        let starts = Starts::of(self.aim.splits(), &self.aim.target_times());
        let hashes = self.aim.hashes_before(starts.test);
        let stride = hashes.len().div_ceil(SAMPLES).max(1);
        let (scales, linear) = match &self.aim {
            Aim::Forecast(forecast) => (forecast.scales(), forecast.linear().into()),
            Aim::Links(_) => Default::default(),
        };
        let fitted =
            Some(Fitted { starts, hashes: hashes.step_by(stride).collect(), scales, linear });
        archive::write(&run.join(FILE), &Signature { fitted, ..self.signature.clone() }, |_| Ok(()))
    }

    /// The features of snapshots to pass through before the first. New signals may be too short for the
    /// state to settle on, where training had a long past behind nearly every forecast.
    pub fn lead_in(&self) -> Vec<Vec<f32>> {
        match &self.aim {
            Aim::Forecast(forecast)
                if self.origin != Origin::Same && self.signature.fitted.is_some() =>
            {
                forecast.lead_in()
            }
            _ => Vec::new(),
        }
    }

    /// The problem that was worked out from the data, in a line.
    pub fn task(&self) -> String {
        let ([train, valid, test], metric) =
            (self.aim.splits().each_ref().map(Range::len), self.metric.name());
        let problem = match self.aim {
            Aim::Links(_) => "the links of the next snapshot",
            Aim::Forecast(_) => "each node's next value",
        };
        format!(
            "{problem}, judged by {metric}; {train} train, {valid} valid and {test} test snapshots"
        )
    }
}

/// Gives the nodes that a run knows their scales of training. Others get their own: from all periods to
/// predict, and else from those that are not judged.
fn standardise(forecast: &mut Forecast, run: Option<(&Fitted, Reopening)>) {
    let unjudged = forecast.splits[0].end + forecast.lags;
    let Some((fitted, reopening)) = run else {
        return forecast.standardise(&BTreeMap::new(), unjudged);
    };
    if let Some(id) = forecast.signals.ids.iter().find(|id| !fitted.scales.contains_key(&**id)) {
        tracing::warn!(
            "nodes that training never saw, such as `{id}`, are scaled by their own values"
        );
    }
    let periods =
        if reopening.purpose == Purpose::Predict { forecast.signals.times.len() } else { unjudged };
    forecast.standardise(&fitted.scales, periods);
    forecast.set_linear(fitted.linear.clone());
}
