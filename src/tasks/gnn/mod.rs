//! Message-passing networks: predict the labels of nodes or of graphs, or the links of one graph.

mod answers;
mod baselines;
mod batch;
mod bench;
mod dataset;
mod evaluation;
mod feed;
mod model;
mod predictor;
mod sampled;
mod settings;
mod whole;

use crate::config::{Config, Resolved};
use crate::error::Result;
use crate::task::bench::{Bench, Measurement};
use crate::task::{Dataset, Reading, Reopening, Summary, Task, TaskKind, export};
use dataset::{Examples, GnnData, Store};
use graphburn_data::graphs::partition::{Labelling, Partition, Source};
use graphburn_data::{Content, graphs::Level};
use model::GnnModel;
use settings::Settings;
use std::path::PathBuf;

pub const KIND: TaskKind = TaskKind {
    about: "graph networks",
    models: || settings::LAYERS.map(|(name, _)| name).into(),
    read: |keys| Box::new(Settings::read(keys)),
    workloads: bench::WORKLOADS,
    exported_files: |description| {
        export::describes(description, &["layer", "encoding"]).then_some(&export::FILES)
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
        let data = GnnData::open(self, reading.reopening(), reading.workers)?;
        tracing::info!("task: {}", data.describe());
        if data.signature.encoding.is_tabular {
            tracing::info!(
                "the nodes have a few columns, so heavy tails are tamed and degrees are added"
            );
        }
        let is_one_whole = data.level() != Level::Graph && matches!(data.graphs, Store::Whole(_));
        if is_one_whole && reading.workers.count() > 1 {
            tracing::warn!(
                "every device passes over the whole graph, so several are no faster than one; sage-sampled.toml splits it"
            );
        }
        Ok(Box::new(data))
    }

    fn reopen(&self, reopening: Reopening) -> Result<Box<dyn Dataset>> {
        self.config.data.require_present()?;
        let data = GnnData::open(self, Some(reopening), reopening.workers)?;
        data.require_own_nodes()?;
        data.origin.warn(reopening.purpose);
        Ok(Box::new(data.with_trained(reopening)))
    }

    fn data_files(&self) -> Result<Vec<PathBuf>> {
        dataset::files(self)
    }

    /// The names of tables that are not there.
    fn stale_keys(&self) -> Vec<&'static str> {
        let data = &self.config.data;
        let is_missing = |name: &Option<PathBuf>| {
            name.as_ref().is_some_and(|name| !data.location().folder().join(name).exists())
        };
        let keys = [
            ("data.nodes", is_missing(&self.tables.nodes)),
            ("data.edges", is_missing(&self.tables.edges) || data.path.is_file()),
            ("data.graphs", is_missing(&self.tables.graphs)),
        ];
        keys.into_iter().filter_map(|(key, is_stale)| is_stale.then_some(key)).collect()
    }

    fn recognises(&self, content: Content) -> bool {
        content == Content::Graphs || self.is_partition()
    }

    fn inspect(&self) -> Result<Summary> {
        if !self.is_partition() {
            return Ok(Summary::of(&dataset::read(self, None)?.inspect()));
        }
        let (graph, labelling) = Partition::open(&self.config.data.path)?;
        Ok(Summary::of(&graph.inspect(&labelling.signature.encoding, &labelling.ids)?))
    }

    fn graph_to_partition(&self, keys: &Resolved) -> Result<(Box<dyn Source>, Labelling)> {
        dataset::to_partition(self, keys)
    }

    fn bench(&self, bench: &Bench, name: &str) -> Result<Measurement> {
        bench::run(self, bench, name)
    }
}
