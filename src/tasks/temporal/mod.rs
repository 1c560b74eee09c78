//! Recurrent networks over snapshots: predict the next links of events, or the next values of a signal.

mod answers;
mod bench;
mod dataset;
mod evaluation;
mod model;
mod predictor;
mod problem;
mod settings;
mod store;

use crate::config::Config;
use crate::error::Result;
use crate::task::bench::{Bench, Measurement};
use crate::task::{Dataset, Reading, Reopening, Summary, Task, TaskKind, export};
use dataset::TemporalData;
use graphburn_data::{Content, temporal::Series};
use model::TemporalModel;
use problem::Problem;
use settings::Settings;
use std::path::PathBuf;

pub const KIND: TaskKind = TaskKind {
    about: "graphs over time",
    models: || settings::CELLS.map(|(name, _)| name).into(),
    read: |keys| Box::new(Settings::read(keys)),
    workloads: bench::WORKLOADS,
    exported_files: |description| {
        export::describes(description, &["cell", "forecasts"]).then_some(&export::FILES)
    },
};

impl Task for Settings {
    fn config(&self) -> &Config {
        &self.config
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.config
    }

    fn run_files(&self) -> &'static [&'static str] {
        &[dataset::FILE]
    }

    fn read(&self, reading: Reading) -> Result<Box<dyn Dataset>> {
        let data = TemporalData::open(self, reading.reopening())?;
        tracing::info!("task: {}", data.describe());
        if reading.workers.count() > 1 {
            tracing::warn!(
                "every device passes over the whole graph, so several are no faster than one"
            );
        }
        Ok(Box::new(data))
    }

    fn reopen(&self, reopening: Reopening) -> Result<Box<dyn Dataset>> {
        self.config.data.require_present()?;
        let data = TemporalData::open(self, Some(reopening))?;
        data.origin.warn(reopening.purpose);
        Ok(Box::new(data))
    }

    fn data_files(&self) -> Result<Vec<PathBuf>> {
        Ok(Series::files(&self.config.data.location(), &self.format))
    }

    fn recognises(&self, content: Content) -> bool {
        content == Content::Series
    }

    fn inspect(&self) -> Result<Summary> {
        Ok(Summary::of(&dataset::read(self, &self.format)?.inspect()))
    }

    fn bench(&self, bench: &Bench, name: &str) -> Result<Measurement> {
        bench::run(self, bench, name)
    }
}
