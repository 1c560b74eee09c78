//! What `train` needs from data, whichever kind of model learns from it.

use super::suggestion;
use crate::config::Config;
use crate::error::Result;
use crate::eval::{Origin, Reopening};
use crate::gnn::temporal::{self, TemporalData, TemporalTask};
use crate::gnn::{Dataset, GnnTask, Spread, dataset};
use crate::group::{Worker, Workers};
use crate::learner::Task;
use crate::link::{self, Ancestry, LinkTask};
use crate::run::Run;
use crate::weights::Inheritance;
use graphburn_data::graphs::Level;
use graphburn_data::triples::{Graph, Inspection, Triples};
use std::path::Path;

pub trait Problem: Sync + Sized {
    /// What [`Self::store`] may write.
    const FILES: &[&str];

    /// Reads the data, as the `earlier` run has if that goes on, and says what it found.
    fn read(config: &Config, workers: &Workers, earlier: Option<&Run>) -> Result<Self>;

    /// The same for data that is in memory already.
    fn prepared(self, _: &Config, _earlier: Option<&Run>) -> Result<Self> {
        Ok(self)
    }

    /// Whether `run` can go on without its data.
    fn has_copy(_run: &Run) -> bool {
        false
    }

    fn task<'a>(&'a self, config: &'a Config, worker: &'a Worker) -> Result<impl Task + 'a>;

    /// Numbers that differ if the data does.
    fn digest(&self) -> Vec<u64>;

    fn store(&self, run: &Path, config: &Config) -> Result<()>;

    /// How it differs from what `run` has stored, if it does.
    fn first_change(&self, run: &Path) -> Result<Option<String>>;

    /// What `train.init_from` gives it to start from.
    fn inheritance(&self, _: &Config) -> Result<Option<Inheritance>> {
        Ok(None)
    }

    /// What to try next.
    fn suggestion(&self, run: &str) -> String {
        format!(
            "\nWrite its predictions:\n  {}",
            suggestion::command(&["predict", run, "--out", "predictions.csv"])
        )
    }
}

impl Problem for Graph {
    const FILES: &[&str] = &link::store::FILES;

    fn read(config: &Config, _: &Workers, earlier: Option<&Run>) -> Result<Self> {
        let graph = match earlier {
            Some(run) => link::source::resumed(run, config, None)?,
            None => link::source::read(config)?.prepared(config, None)?,
        };
        let inspection = Inspection::of(&graph);
        if config.data.is_sample() {
            tracing::info!("data: a generated catalogue of clothes, with {inspection}");
        } else {
            tracing::info!("data: {inspection}");
            inspection.warn();
        }
        Ok(graph)
    }

    fn prepared(mut self, config: &Config, earlier: Option<&Run>) -> Result<Self> {
        if let Some(run) = earlier {
            return link::source::resumed(run, config, Some(self));
        }
        Ancestry::of(config)?.inspect(|ancestry| ancestry.split(&mut self, config));
        Ok(self)
    }

    fn has_copy(run: &Run) -> bool {
        link::store::FILES.iter().all(|name| run.folder().join(name).exists())
    }

    fn task<'a>(&'a self, config: &'a Config, worker: &'a Worker) -> Result<impl Task + 'a> {
        let task = LinkTask::new(self, config, worker);
        task.check_step_size().map(|()| task)
    }

    fn digest(&self) -> Vec<u64> {
        let features = self.features.iter().map(|features| features.digest);
        self.splits
            .iter()
            .map(Triples::digest)
            .chain(features)
            .chain([self.entities.count() as u64])
            .collect()
    }

    fn store(&self, run: &Path, config: &Config) -> Result<()> {
        let inherited = Ancestry::of(config)?.map(|ancestry| ancestry.beyond(self));
        link::store::write(run, self, &inherited.unwrap_or_default())
    }

    fn first_change(&self, run: &Path) -> Result<Option<String>> {
        link::store::Stored::open(run)?.first_change(self)
    }

    fn inheritance(&self, config: &Config) -> Result<Option<Inheritance>> {
        config
            .train
            .init_from
            .as_deref()
            .map(|run| link::inheritance(run, self, config))
            .transpose()
    }

    fn suggestion(&self, run: &str) -> String {
        suggestion::text(run, self)
    }
}

impl Problem for Dataset {
    const FILES: &[&str] = &[dataset::FILE];

    fn read(config: &Config, workers: &Workers, earlier: Option<&Run>) -> Result<Self> {
        let data = Self::open(
            config,
            earlier.map(|run| Reopening::to_resume(run.folder())),
            Spread::over(workers),
        )?;
        tracing::info!("task: {}", data.task());
        if workers.count() > 1
            && data.level() != Level::Graph
            && matches!(data.graphs, dataset::Store::Whole(_))
        {
            tracing::warn!(
                "every device passes over the whole graph, so several are no faster than one; sage-sampled.toml splits it"
            );
        }
        Ok(data)
    }

    fn task<'a>(&'a self, config: &'a Config, worker: &'a Worker) -> Result<impl Task + 'a> {
        GnnTask::new(self, config, worker)
    }

    fn digest(&self) -> Vec<u64> {
        // Ranks must also agree on who owns what.
        let parts =
            if let dataset::Store::Parts(graph) = &self.graphs { graph.digest() } else { 0 };
        vec![self.signature.digest, parts]
    }

    fn store(&self, run: &Path, _: &Config) -> Result<()> {
        self.write(run)
    }

    fn first_change(&self, _: &Path) -> Result<Option<String>> {
        Ok((self.origin != Origin::Same)
            .then(|| "its features, edges, labels or split differ".into()))
    }
}

impl Problem for TemporalData {
    const FILES: &[&str] = &[temporal::dataset::FILE];

    fn read(config: &Config, workers: &Workers, earlier: Option<&Run>) -> Result<Self> {
        let data = Self::open(config, earlier.map(|run| Reopening::to_resume(run.folder())))?;
        tracing::info!("task: {}", data.task());
        if workers.count() > 1 {
            tracing::warn!(
                "every device passes over the whole graph, so several are no faster than one"
            );
        }
        Ok(data)
    }

    fn task<'a>(&'a self, config: &'a Config, worker: &'a Worker) -> Result<impl Task + 'a> {
        TemporalTask::new(self, config, worker)
    }

    fn digest(&self) -> Vec<u64> {
        vec![self.signature.digest]
    }

    fn store(&self, run: &Path, _: &Config) -> Result<()> {
        self.write(run)
    }

    fn first_change(&self, _: &Path) -> Result<Option<String>> {
        Ok((self.origin != Origin::Same)
            .then(|| "its events, signals, edges or split differ".into()))
    }
}
