//! Trains a new run, or continues one.

mod folder;
mod report;
mod results;
mod resume;
mod start;
mod trainer;

pub use report::TrainingReport;
pub use trainer::Trainer;

pub(super) use results::require_metrics;
pub(super) use start::Claim;

use super::Engine;
use super::spec::Spec;
use crate::cluster::{Worker, Workers};
use crate::error::Result;
use crate::eval::Metrics;
use crate::observer::Event;
use crate::run::{Checkpoints, LockedRun, Results, Run};
use crate::store::{Inheritance, Weights};
use crate::task::{Dataset, Reading};
use crate::train::{Learner, Outcome, Plan};
use graphburn_data::Names;
use resume::Earlier;
use start::Start;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

pub(super) struct Training<'a> {
    pub engine: &'a Engine,
    pub spec: Spec,
    pub folder: &'a Path,
    /// Whether a run that is there already goes on.
    pub resume: bool,
    /// Whether a new run may replace files that are neither inputs nor a run's.
    pub force: bool,
    pub workers: &'a Workers,
}

/// What a training learns from.
pub(super) enum Input {
    /// The data that its config names.
    Files,
    /// Heads, relations and tails from memory.
    Triples(Vec<[String; 3]>),
    /// Data that is read already, and has the training's settings.
    Read(Arc<dyn Dataset>),
}

/// All that is settled before the workers start.
struct Prepared {
    data: Arc<dyn Dataset>,
    start: Start,
    plan: Plan,
    inheritance: Option<Inheritance>,
    /// The run, which only the lead's process has.
    run: Option<LockedRun>,
}

impl Training<'_> {
    pub fn run(mut self, input: Input) -> Result<TrainingReport> {
        let began = Instant::now();
        let prepared = self.prepare(input)?;
        self.workers.run(|worker| self.work(&prepared, worker, began))
    }

    fn prepare(&mut self, input: Input) -> Result<Prepared> {
        let peers = &self.workers.peers.group;
        start::require_same_config(&self.spec.keys, peers)?;
        let claim = peers.is_lead().then(|| Claim::of(self)).transpose()?;
        let resumes = self.resume && Run::exists(self.folder);
        let earlier =
            resumes.then(|| Earlier::open(self.engine, self.folder, &mut self.spec)).transpose()?;
        let data = self.read(input, earlier.as_ref())?;
        self.spec.keys.refuse_ineffective(&data.ineffective_keys())?;
        start::require_same_data(&*data, peers)?;
        let config = self.spec.config();
        let objective = data.clone().objective(&self.workers.process())?;
        let has_steps =
            peers.broadcast(u64::from(claim.as_ref().is_some_and(Claim::has_steps)))? > 0;
        match results::require_metrics(&*objective, config) {
            // A run that has come this far goes on as it began.
            Err(error) if has_steps => tracing::warn!("{error}"),
            outcome => outcome?,
        }
        self.engine.monitor.tell(Event::Prepared);
        // A mistyped folder must show before the run is made. Only step 0 needs it.
        let inheritance = if has_steps { None } else { data.inheritance()? };
        let started = claim.map(|claim| claim.start(self, earlier.as_ref(), &*data, &*objective));
        let (own, run) = started.transpose()?.unzip();
        let start = Start::shared(own, peers)?;
        let plan = Plan::new(config, &*objective).for_tiers(&start.tiers);
        Ok(Prepared { data, start, plan, inheritance, run })
    }

    pub fn read(&self, input: Input, earlier: Option<&Earlier>) -> Result<Arc<dyn Dataset>> {
        if let Input::Read(data) = input {
            return Ok(data);
        }
        let Self { engine, spec: Spec { task, .. }, workers, .. } = self;
        let data = &task.config().data;
        let reading = Reading {
            workers,
            earlier: earlier.map(|earlier| (&earlier.run, earlier.spec.config())),
        };
        if let (Some(names), None) = (&data.names, earlier) {
            // Its faults should not wait for the first prediction.
            Names::read(names, &[])?;
        }
        if let Some(weights) = task.public_weights().filter(|_| earlier.is_none()) {
            self.in_turn(|| engine.download(weights).map(drop))?;
        }
        if let Input::Triples(triples) = input {
            return task.take_triples(triples, reading).map(Arc::from);
        }
        let has_copy = reading
            .earlier
            .is_some_and(|(run, trained)| task.has_copy(run) && data.is_where(&trained.data));
        if !has_copy {
            self.in_turn(|| engine.ensure_present(data))?;
        }
        task.read(reading).map(Arc::from)
    }

    /// The lead downloads first, so that ranks which share its disk find the files there.
    fn in_turn(&self, download: impl Fn() -> Result<()>) -> Result<()> {
        self.workers.peers.group.agree(if self.engine.is_lead() { download() } else { Ok(()) })?;
        download()
    }

    /// One worker's part in training, and then in the final evaluation.
    fn work(&self, prepared: &Prepared, worker: &Worker, began: Instant) -> Result<TrainingReport> {
        let Prepared { data, start, plan, inheritance, run } = prepared;
        let config = self.spec.config();
        let checkpoints = Checkpoints::of(&start.folder);
        let objective = &*data.clone().objective(worker)?;
        let initial = objective.initial_tables(config, worker);
        let tables = match start.progress.step {
            0 => initial,
            step => checkpoints.open(step)?.tables(initial)?,
        };
        let caching = objective.start_caching(config, &start.tiers, worker)?;
        let row_file = |layout: &_| checkpoints.row_file(layout);
        let weights = Weights::placed(
            tables,
            &start.tiers,
            worker,
            inheritance.as_ref(),
            caching.as_ref(),
            row_file,
        )?;
        tracing::info!("run: {}, from step {}", start.folder.display(), start.progress.step);
        let progress = start.progress.clone();
        let learner = Learner::new(
            objective,
            plan.clone(),
            weights,
            progress,
            checkpoints,
            run.as_ref(),
            &worker.monitor,
        )?;
        let Outcome { progress, validation } = learner.fit()?;

        let steps = progress.steps();
        let is_current = start.progress.step == progress.step && start.results.steps == steps;
        let mut known = if is_current {
            start.results.clone()
        } else {
            Results { steps, ..Results::default() }
        };
        let whole = validation.filter(Metrics::is_final);
        known.valid = whole.map(Into::into).or(known.valid);
        let [valid, test] = results::finish(objective, config, worker, &start.folder, known)?;
        Ok(TrainingReport {
            run: start.folder.to_string_lossy().into(),
            backend: worker.processor.backend.to_string(),
            steps: progress.step,
            best_step: progress.model_step(),
            stopped_by: plan.ending(&progress),
            seconds: began.elapsed().as_secs_f64(),
            loss: progress.loss,
            valid,
            test,
            padding: objective.padding(),
            cache: caching.map(|caching| caching.usage(&worker.group)).transpose()?.flatten(),
            bytes_sent: (worker.group.size > 1)
                .then(|| worker.group.bytes_sent() + worker.ahead.bytes_sent()),
            suggestion: data.suggestion(),
        })
    }
}
