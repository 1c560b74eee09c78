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
use crate::group::{Worker, Workers};
use crate::learner::{Learner, Metrics, Plan, Task};
use crate::run::{Checkpoints, Results, Run};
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
    /// Whether a new run may replace files that are neither inputs nor a run's.
    pub force: bool,
    pub workers: &'a Workers,
    /// It is made once there is something to save.
    pub stop: fn() -> Result<Stop>,
}

impl Training<'_> {
    /// On the data that the config names.
    pub fn run(&self) -> Result<Report> {
        match self.config.model.kind {
            Kind::Score(_) => self.train::<Graph>(None),
            Kind::Network(_) => self.train::<Dataset>(None),
            Kind::Recurrent(_) => self.train::<TemporalData>(None),
        }
    }

    pub fn run_on(&self, graph: Graph) -> Result<Report> {
        self.train(Some(graph))
    }

    fn read<P: Problem>(&self, config: &Config, earlier: Option<&Run>) -> Result<P> {
        let (data, peers) = (&config.data, &self.workers.peers.group);
        let downloads = peers.is_lead() && !data.is_sample() && !earlier.is_some_and(P::has_copy);
        peers.agree(if downloads { fetch::ensure(&data.path) } else { Ok(()) })?;
        // Its faults should not wait for the first prediction.
        data.names.as_deref().filter(|_| earlier.is_none()).map(Names::read).transpose()?;
        P::read(config, self.workers, earlier)
    }

    /// On the `given` data, or else on what the config names.
    fn train<P: Problem>(&self, given: Option<P>) -> Result<Report> {
        let (began, workers) = (Instant::now(), self.workers);
        let peers = &workers.peers.group;
        start::require_same_config(self.config, peers)?;
        let claim = peers.is_lead().then(|| Claim::of::<P>(self)).transpose()?;
        let earlier = (self.resume && Run::exists(self.folder))
            .then(|| Run::open(self.folder))
            .transpose()?;
        let config = &earlier
            .as_ref()
            .map_or(Ok(self.config.clone()), |run| resume::config(run, self.config))?;
        let data = match given {
            Some(data) => data.prepared(config, earlier.as_ref())?,
            None => self.read(config, earlier.as_ref())?,
        };
        let process = workers.process();
        start::require_same_data(&data, peers)?;
        let task = data.task(config, &process)?;
        let has_steps =
            peers.broadcast(u64::from(claim.as_ref().is_some_and(Claim::has_steps)))? > 0;
        match require_metrics(&task, config) {
            // A run that has come this far goes on as it began.
            Err(error) if has_steps => tracing::warn!("{error}"),
            outcome => outcome?,
        }
        let stop = (self.stop)()?;
        // A mistyped folder must show before the run is made. Only step 0 needs it.
        let inheritance = if has_steps { None } else { data.inheritance(config)? };
        let (own, run) =
            claim.map(|claim| claim.start(config, &data, &task, workers)).transpose()?.unzip();
        let Start { folder, homes, progress, results } = Start::shared(own, peers)?;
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
            let first_step = progress.step;
            let (progress, validation) = learner.fit(&stop)?;
            let steps = [progress.step, progress.model_step()];
            let is_current = first_step == progress.step && results.steps == steps;
            let mut results =
                if is_current { results.clone() } else { Results { steps, ..Results::default() } };
            let whole = validation.filter(|metrics| metrics.sample.is_none());
            results.valid = whole.map(Into::into).or(results.valid);
            let [valid, test] = finish(&task, config, worker, &folder, results, &stop)?;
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

/// The splits that the run is judged on.
fn judged_splits(config: &Config) -> impl Iterator<Item = Split> {
    let count = usize::from(config.eval.enabled) * (1 + usize::from(config.eval.test));
    [Split::Valid, Split::Test].into_iter().take(count)
}

/// Refuses a run that could not be judged as its config asks.
fn require_metrics(task: &impl Task, config: &Config) -> Result<()> {
    judged_splits(config).try_for_each(|split| task.require_metric(split))?;
    if config.eval.enabled && !task.can_validate() {
        tracing::warn!(
            "there is nothing to validate on, so the run keeps its last model and cannot stop early"
        );
    }
    Ok(())
}

/// The final metrics of valid and test. Those that `results` lack are measured, and stored with them.
fn finish(
    task: &impl Task,
    config: &Config,
    worker: &Worker,
    folder: &Path,
    mut results: Results,
    stop: &Stop,
) -> Result<[Option<Metrics>; 2]> {
    let open =
        || Checkpoints::of(folder).model()?.weights(task.untouched(config, worker), &worker.group);
    let mut model = None;
    let mut all = [None, None];
    for (split, metrics) in judged_splits(config).zip(&mut all) {
        let stored = if split == Split::Valid { &mut results.valid } else { &mut results.test };
        if stored.is_none() {
            let weights = model.take().map_or_else(open, Ok)?;
            *stored =
                task.assess(&weights, split, Display::watch("evaluating", stop))?.map(Into::into);
            model = Some(weights);
        }
        *metrics = stored.clone().map(Into::into);
        if worker.group.is_lead() && results != Results::read(folder) {
            results.write(folder)?;
        }
    }
    Ok(all)
}
