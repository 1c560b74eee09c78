//! Trains a new run, or continues one.

mod folder;
mod problem;
mod report;
mod resume;
mod start;
mod suggestion;

pub use folder::default_folder;

use crate::config::{Config, Kind};
use crate::display::Display;
use crate::error::Result;
use crate::fetch;
use crate::gnn::{Dataset, temporal::TemporalData};
use crate::group::Workers;
use crate::learner::{Learner, Plan, Task};
use crate::run::Checkpoints;
use crate::stop::Stop;
use crate::weights::Weights;
use graphburn_data::Names;
use graphburn_data::triples::{Graph, Split};
use problem::Problem;
use report::Report;
use start::{Claim, Start};
use std::path::Path;
use std::time::Instant;

pub struct Training<'a> {
    pub config: &'a Config,
    pub folder: &'a Path,
    /// Whether a run that is there already goes on.
    pub resume: bool,
    pub workers: &'a Workers,
    /// It is made once there is something to save.
    pub stop: fn() -> Result<Stop>,
}

impl Training<'_> {
    /// On the data that the config names.
    pub fn run(&self) -> Result<Report> {
        match self.config.model.kind {
            Kind::Score(_) => self.train(|| self.read::<Graph>()),
            Kind::Network(_) => self.train(|| self.read::<Dataset>()),
            Kind::Recurrent(_) => self.train(|| self.read::<TemporalData>()),
        }
    }

    pub fn run_on(&self, graph: Graph) -> Result<Report> {
        self.train(|| Ok(graph))
    }

    fn read<P: Problem>(&self) -> Result<P> {
        let (data, peers) = (&self.config.data, &self.workers.peers.group);
        let downloads = peers.is_lead() && !data.is_sample();
        peers.agree(if downloads { fetch::ensure(&data.path) } else { Ok(()) })?;
        // Its faults should not wait for the first prediction.
        data.names.as_deref().map(Names::read).transpose()?;
        P::read(self.config, self.workers)
    }

    fn train<P: Problem>(&self, read: impl FnOnce() -> Result<P>) -> Result<Report> {
        let &Self { config, workers, .. } = self;
        let (began, peers) = (Instant::now(), &workers.peers.group);
        start::require_same_config(config, peers)?;
        let claim = peers.is_lead().then(|| Claim::of(self.folder, self.resume)).transpose()?;
        let (data, process) = (read()?, workers.process());
        start::require_same_data(&data, peers)?;
        let task = data.task(config, &process)?;
        if config.eval.enabled && !task.can_validate() {
            tracing::warn!(
                "there is nothing to validate on, so the run keeps its last model and cannot stop early"
            );
        }
        let stop = (self.stop)()?;
        // A mistyped folder must show before the run is made. Only step 0 needs it.
        let has_steps =
            peers.broadcast(u64::from(claim.as_ref().is_some_and(Claim::has_steps)))? > 0;
        let inheritance = if has_steps { None } else { data.inheritance(config)? };
        let (own, run) =
            claim.map(|claim| claim.start(config, &data, &task, workers)).transpose()?.unzip();
        let Start { folder, homes, progress } = Start::shared(own, peers)?;
        let (plan, checkpoints) =
            (Plan::new(config, &task).for_homes(&homes), Checkpoints::of(&folder));
        drop(task);

        workers.run(|worker| {
            let task = data.task(config, worker)?;
            let tables = match progress.step {
                0 => task.untouched(config, worker),
                step => checkpoints.open(step)?.tables(task.untouched(config, worker))?,
            };
            let caching = task.start_caching(config, worker)?;
            let weights = Weights::placed(
                tables,
                &homes,
                worker,
                inheritance.as_ref(),
                caching.as_ref(),
                |layout| checkpoints.row_file(layout),
            )?;
            tracing::info!("run: {}, from step {}", folder.display(), progress.step);
            let learner = Learner::new(
                &task,
                plan.clone(),
                weights,
                progress.clone(),
                Checkpoints::of(&folder),
                run.as_ref(),
            )?;
            let (progress, validation) = learner.fit(&stop)?;

            let (mut valid, mut test) = (None, None);
            if config.eval.enabled {
                let weights =
                    checkpoints.model()?.weights(task.untouched(config, worker), &worker.group)?;
                let assess =
                    |split| task.assess(&weights, split, Display::watch("evaluating", &stop));
                let whole = validation.filter(|metrics| metrics.sample.is_none());
                valid = if whole.is_some() { whole } else { assess(Split::Valid)? };
                test = if config.eval.test { assess(Split::Test)? } else { None };
            }
            Ok(Report {
                run: folder.to_string_lossy().into(),
                backend: worker.processor.backend,
                steps: progress.step,
                best_step: progress.model_step(),
                seconds: began.elapsed().as_secs_f64(),
                loss: progress.loss,
                valid,
                test,
                padding: task.padding(),
                cache: caching.map(|caching| caching.usage(&worker.group)).transpose()?.flatten(),
                bytes_sent: Some(worker.group.bytes_sent() + worker.ahead.bytes_sent())
                    .filter(|_| worker.group.size > 1),
                suggestion: data.suggestion(&folder.to_string_lossy()),
            })
        })
    }
}
