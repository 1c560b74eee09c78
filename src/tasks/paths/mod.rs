//! Path networks: predict the missing ends of triples from the graph around them, also for new entities.

mod bench;
mod dataset;
mod explanation;
mod inference;
mod model;
mod pretrained;
mod ranking;
mod reopen;
mod settings;
mod shape;

use crate::config::Config;
use crate::error::Result;
use crate::run::Run;
use crate::task::bench::{Bench, Measurement};
use crate::task::triples::{TripleSettings, source, store};
use crate::task::{Dataset, Reading, Reopening, Summary, Task, TaskKind};
use dataset::PathData;
use graphburn_data::fetch::DataSet;
use graphburn_data::triples::Graph;
use model::PathModel;
use settings::Settings;
use std::path::PathBuf;

pub const KIND: TaskKind = TaskKind {
    about: "path networks",
    models: || vec!["paths", settings::ULTRA],
    read: |keys| Box::new(Settings::read(keys)),
    workloads: bench::WORKLOADS,
    exported_files: |_| None,
};

impl Task for Settings {
    fn config(&self) -> &Config {
        &self.triples.config
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.triples.config
    }

    fn run_files(&self) -> &'static [&'static str] {
        &[store::FILES[0], store::FILES[1], store::FILES[2], shape::FILE, pretrained::FILE]
    }

    fn read(&self, reading: Reading) -> Result<Box<dyn Dataset>> {
        let data = PathData::to_train(self, None, reading)?;
        data.announce();
        Ok(Box::new(data))
    }

    fn take_triples(
        &self,
        triples: Vec<[String; 3]>,
        reading: Reading,
    ) -> Result<Box<dyn Dataset>> {
        let graph = source::from_labels(triples, &self.triples)?;
        Ok(Box::new(PathData::to_train(self, Some(graph), reading)?))
    }

    fn reopen(&self, reopening: Reopening) -> Result<Box<dyn Dataset>> {
        Ok(Box::new(PathData::reopened(self.clone(), reopening)?))
    }

    fn data_files(&self) -> Result<Vec<PathBuf>> {
        source::files(&self.triples)
    }

    fn public_weights(&self) -> Option<&'static DataSet> {
        self.weights.as_deref().and_then(pretrained::public)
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
