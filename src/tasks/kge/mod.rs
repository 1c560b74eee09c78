//! Knowledge-graph embeddings: predicts the missing ends of triples.

mod ancestry;
mod answers;
mod baseline;
mod bench;
mod candidates;
mod dataset;
mod entities;
mod evaluation;
mod export;
mod inheritance;
mod model;
mod predictor;
mod ranking;
mod reopen;
mod report;
mod settings;
mod source;
mod store;
mod suggestion;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::run::Run;
use crate::task::bench::{Bench, Measurement};
use crate::task::{Dataset, Reading, Reopening, Summary, Task, TaskKind};
use dataset::KgeData;
use graphburn_data::triples::{Graph, Inspection};
use graphburn_models::scores;
use model::KgeModel;
use settings::Settings;
use std::path::PathBuf;

pub const KIND: TaskKind = TaskKind {
    about: "embeddings of knowledge graphs",
    models: || scores::BUILT_IN.map(|(name, _)| name).into(),
    read: |keys| Box::new(Settings::read(keys)),
    workloads: bench::WORKLOADS,
    exported_files: export::described_files,
};

/// The indices of the tables. There is a projection only if there are features.
const ENTITIES: usize = 0;
const RELATIONS: usize = 1;
const PROJECTION: usize = 2;

impl Task for Settings {
    fn config(&self) -> &Config {
        &self.config
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.config
    }

    fn run_files(&self) -> &'static [&'static str] {
        &store::FILES
    }

    fn read(&self, reading: Reading) -> Result<Box<dyn Dataset>> {
        let data = KgeData::to_train(self, None, reading)?;
        let inspection = Inspection::of(&data.graph);
        if self.config.data.is_sample() {
            tracing::info!("data: a generated catalogue of clothes, with {inspection}");
        } else {
            tracing::info!("data: {inspection}");
            inspection.warn();
        }
        Ok(Box::new(data))
    }

    fn take_triples(
        &self,
        triples: Vec<[String; 3]>,
        reading: Reading,
    ) -> Result<Box<dyn Dataset>> {
        let graph = Graph::from_labels(triples, &self.config.splitter()).map_err(Error::input)?;
        let graph = source::split_for_question(graph, self)?;
        Ok(Box::new(KgeData::to_train(self, Some(graph), reading)?))
    }

    fn reopen(&self, reopening: Reopening) -> Result<Box<dyn Dataset>> {
        Ok(Box::new(KgeData::reopened(self.clone(), reopening)?))
    }

    fn data_files(&self) -> Result<Vec<PathBuf>> {
        source::files(self)
    }

    fn has_copy(&self, run: &Run) -> bool {
        store::FILES.iter().all(|name| run.folder().join(name).exists())
    }

    /// A file for each split needs no column of splits.
    fn stale_keys(&self) -> Vec<&'static str> {
        let data = &self.config.data;
        let has_split_files = Graph::has_split_files(&data.location(), &data.format);
        if has_split_files { vec!["data.split", "data.split_by"] } else { Vec::new() }
    }

    fn inspect(&self) -> Result<Summary> {
        let inspection = Inspection::of(&source::read(self)?);
        inspection.warn();
        Ok(Summary::of(&inspection))
    }

    fn split_triples(&self) -> Result<Graph> {
        source::read(self)
    }

    fn bench(&self, bench: &Bench, name: &str) -> Result<Measurement> {
        bench::run(self, bench, name)
    }
}
