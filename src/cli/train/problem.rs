//! What `train` needs from data, whichever kind of model learns from it.

use super::suggestion;
use crate::cli::data;
use crate::config::Config;
use crate::error::Result;
use crate::gnn::{Dataset, GnnTask, dataset};
use crate::group::Worker;
use crate::learner::Task;
use crate::link::{self, LinkTask};
use graphburn_data::graphs::{Graphs, Level};
use graphburn_data::triples::{Graph, Inspection};
use std::path::Path;

pub trait Problem: Sync + Sized {
    /// What [`Self::store`] may write.
    const FILES: &[&str];

    /// Reads the data, and says what it found.
    fn read(config: &Config, workers: usize) -> Result<Self>;

    fn task<'a>(&'a self, config: &'a Config, worker: &'a Worker) -> Result<impl Task + 'a>;

    fn store(&self, run: &Path) -> Result<()>;

    /// How it differs from what `run` has stored, if it does.
    fn first_change(&self, run: &Path) -> Result<Option<String>>;

    /// What to try next.
    fn suggestion(&self, run: &str) -> String;
}

impl Problem for Graph {
    const FILES: &[&str] = &link::store::FILES;

    fn read(config: &Config, _: usize) -> Result<Self> {
        let graph = link::source::read(config)?;
        let inspection = Inspection::of(&graph);
        if config.data.is_sample() {
            tracing::info!(
                "data: a generated catalogue of clothes, with {}",
                data::summary(&inspection)
            );
        } else {
            tracing::info!("data: {}", data::summary(&inspection));
            data::warn_of(&inspection);
        }
        Ok(graph)
    }

    fn task<'a>(&'a self, config: &'a Config, worker: &'a Worker) -> Result<impl Task + 'a> {
        let task = LinkTask::new(self, config, worker);
        task.check_step_size().map(|()| task)
    }

    fn store(&self, run: &Path) -> Result<()> {
        link::store::write(run, self)
    }

    fn first_change(&self, run: &Path) -> Result<Option<String>> {
        Ok(link::store::Stored::open(run)?.first_change(self))
    }

    fn suggestion(&self, run: &str) -> String {
        suggestion::text(run, self)
    }
}

impl Problem for Dataset {
    const FILES: &[&str] = &[dataset::FILE];

    fn read(config: &Config, workers: usize) -> Result<Self> {
        let graphs = dataset::read(config, None)?;
        let origin = config
            .data
            .is_sample()
            .then(|| format!("{}, with ", Graphs::about_sample(graphs.level)));
        tracing::info!("data: {}{}", origin.unwrap_or_default(), graphs.inspect());
        let data = Self::fit(graphs, config)?;
        tracing::info!("task: {}", data.task());
        if workers > 1 && data.level() != Level::Graph {
            tracing::warn!(
                "every device passes over the whole graph, so several are no faster than one"
            );
        }
        Ok(data)
    }

    fn task<'a>(&'a self, config: &'a Config, worker: &'a Worker) -> Result<impl Task + 'a> {
        GnnTask::new(self, config, worker)
    }

    fn store(&self, run: &Path) -> Result<()> {
        self.stored.write(run)
    }

    fn first_change(&self, run: &Path) -> Result<Option<String>> {
        let is_changed = dataset::Stored::open(run)? != self.stored;
        Ok(is_changed.then(|| "its features, edges, labels or split differ".into()))
    }

    fn suggestion(&self, run: &str) -> String {
        format!(
            "\nWrite its predictions:\n  {}",
            suggestion::command(&["predict", run, "--out", "predictions.csv"])
        )
    }
}
