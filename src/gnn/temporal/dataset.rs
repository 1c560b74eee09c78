//! The events or signals that a config names, as a problem; and what a run keeps of them.

use crate::config::Config;
use crate::error::{Error, Result};
use crate::run::archive;
use graphburn_data::Labels;
use graphburn_data::graphs::{Metric, Target, Wiring};
use graphburn_data::temporal::{
    Cutting, Events, Extent, Forecast, FutureLinks, History, Series, Signals,
};
use graphburn_models::network::Cell;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::Path;

pub const FILE: &str = "temporal.bin";
const SAMPLE_NODES: usize = 500;

/// Enough to cut new data as the run's was, and to know the old again.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    /// Of the state that training carries from step to step.
    pub nodes: usize,
    /// From one snapshot of events to the next.
    stride: Option<Extent>,
    pub digest: u64,
}

pub fn stored(run: &Path) -> Result<Signature> {
    Ok(archive::Reader::open(&run.join(FILE))?.0)
}

pub struct TemporalData {
    pub signature: Signature,
    pub cell: Cell,
    pub aim: Aim,
    pub history: History,
    /// What early stopping goes by.
    pub metric: Metric,
}

pub enum Aim {
    Links(FutureLinks),
    Forecast(Forecast),
}

/// The files as they are.
pub fn read(config: &Config) -> Result<Series> {
    if !config.data.is_sample() {
        crate::fetch::ensure(&config.data.path)?;
        return Ok(Series::read(&config.data.path, &config.data.format(), &config.data.ignore)?);
    }
    let (about, series) = match config.model.cell() {
        Some(Cell::GConvGru) => (Signals::ABOUT_SAMPLE, Series::Signals(Signals::sample())),
        _ => (Events::ABOUT_SAMPLE, Series::Events(Events::sample(SAMPLE_NODES))),
    };
    tracing::info!("data: {about}");
    Ok(series)
}

impl TemporalData {
    /// The data that `config` names: to train on, or as a run with this signature sees it.
    pub fn open(config: &Config, run: Option<&Signature>) -> Result<Self> {
        let (Config { data, graph, .. }, series) = (config, read(config)?);
        let (fractions, fault) =
            ([data.valid_fraction, data.test_fraction], |cause| Error::in_file(&data.path, cause));
        let cell = config.model.cell().expect("only recurrent networks read such data");
        let (wiring, nodes) = (
            Wiring { is_directed: data.directed, has_loops: cell == Cell::Tgcn },
            series.ids().count(),
        );
        if run.is_none() {
            tracing::info!("data: {}", series.inspect());
            let Config { task, sampling, .. } = config;
            if task.kind.is_some() || task.target.is_some() || !sampling.fanouts.is_empty() {
                tracing::warn!(
                    "a network over time reads neither task.kind, task.target nor sampling.fanouts"
                );
            }
        } else if run.is_some_and(|run| run.stride.is_some() != matches!(series, Series::Events(_)))
        {
            return Err(fault(
                "a run on events cannot read signals, nor one on signals events".into(),
            ));
        }
        let (history, stride, digest, aim) = match series {
            Series::Events(events) => {
                let stride = run.map_or(&graph.stride, |run| &run.stride).clone();
                let cutting =
                    Cutting { stride, snapshots: graph.snapshots, window: graph.window.clone() };
                let stride = Some(cutting.stride(&events.times));
                let links = FutureLinks::new(events, &cutting, fractions).map_err(fault)?;
                (links.history(wiring), stride, links.digest(), Aim::Links(links))
            }
            Series::Signals(signals) => {
                let forecast = Forecast::new(signals, graph.lags, fractions).map_err(fault)?;
                (forecast.history(wiring), None, forecast.digest(), Aim::Forecast(forecast))
            }
        };
        let usual = if stride.is_some() { Metric::AveragePrecision } else { Metric::Mse };
        let metric = crate::gnn::dataset::metric(config, Some(aim.target()), Some(usual))?;
        let digest = digest.wrapping_add(u64::from(data.directed));
        let signature = Signature { nodes: run.map_or(nodes, |run| run.nodes), stride, digest };
        Ok(Self { signature, cell, aim, history, metric })
    }

    pub fn write_signature(&self, run: &Path) -> Result<()> {
        archive::write(&run.join(FILE), &self.signature, |_| Ok(()))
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

impl Aim {
    pub fn target(&self) -> Target {
        if matches!(self, Self::Links(_)) { Target::Binary } else { Target::Regression }
    }

    pub fn ids(&self) -> &Labels {
        match self {
            Self::Links(links) => &links.events.ids,
            Self::Forecast(forecast) => &forecast.signals.ids,
        }
    }

    /// The snapshots that train, valid and test predict from. One more follows, whose future is unknown.
    pub fn splits(&self) -> &[Range<usize>; 3] {
        match self {
            Self::Links(links) => &links.splits,
            Self::Forecast(forecast) => &forecast.splits,
        }
    }

    /// The features of a node.
    pub fn width(&self) -> usize {
        if let Self::Forecast(forecast) = self { forecast.lags } else { FutureLinks::FEATURES }
    }

    /// `[nodes, width]` for each snapshot from `first` on.
    pub fn features(&self, first: usize) -> Box<dyn Iterator<Item = Vec<f32>> + '_> {
        match self {
            Self::Links(links) => Box::new(links.features(first)),
            Self::Forecast(forecast) => {
                Box::new((first..forecast.count()).map(|snapshot| forecast.features(snapshot)))
            }
        }
    }
}
