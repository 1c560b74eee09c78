//! Knowledge-graph embeddings: predicts the missing ends of triples.

mod ancestry;

mod bench;

mod dataset;
mod entities;

mod export;
mod inheritance;
mod model;

mod ranking;
mod reopen;
mod report;
mod settings;

use crate::config::Config;
use crate::error::Result;
use crate::run::Run;
use crate::task::bench::{Bench, Measurement};
use crate::task::triples::{TripleSettings, source, store};
use crate::task::{Dataset, Reading, Reopening, Summary, Task, TaskKind};
use dataset::KgeData;
use graphburn_data::triples::Graph;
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
        &self.triples.config
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.triples.config
    }

    fn run_files(&self) -> &'static [&'static str] {
        &store::FILES
    }

    fn read(&self, reading: Reading) -> Result<Box<dyn Dataset>> {
        let data = KgeData::to_train(self, None, reading)?;
        data.triples.announce();
        Ok(Box::new(data))
    }

    fn take_triples(
        &self,
        triples: Vec<[String; 3]>,
        reading: Reading,
    ) -> Result<Box<dyn Dataset>> {
        let graph = source::from_labels(triples, &self.triples)?;
        Ok(Box::new(KgeData::to_train(self, Some(graph), reading)?))
    }

    fn reopen(&self, reopening: Reopening) -> Result<Box<dyn Dataset>> {
        Ok(Box::new(KgeData::reopened(self.clone(), reopening)?))
    }

    fn data_files(&self) -> Result<Vec<PathBuf>> {
        source::files(&self.triples)
    }

    fn has_copy(&self, run: &Run) -> bool {
        TripleSettings::has_copy(run)
    }

    fn stale_keys(&self) -> Vec<&'static str> {
        self.triples.stale_keys()
    }

    fn inspect(&self) -> Result<Summary> {
        self.triples.inspect()
    }

    fn split_triples(&self) -> Result<Graph> {
        source::read(&self.triples)
    }

    fn bench(&self, bench: &Bench, name: &str) -> Result<Measurement> {
        bench::run(self, bench, name)
    }
}
