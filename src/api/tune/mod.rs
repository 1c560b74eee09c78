//! Searches for better settings. Each trial is an ordinary run on data that is read once, and the
//! winner's run becomes the search's.

mod pruner;
mod report;
mod sampler;
mod space;
mod start;

pub use report::TuningReport;

use super::Engine;
use super::host::Host;
use super::spec::Spec;
use super::train::{Input, Training};
use crate::config::Layers;
use crate::config::space::{Dimension, is_same};
use crate::error::{Error, ErrorKind, Result};
use crate::eval::Metrics;

use crate::observer::{Event, Job};
use crate::run::{Run, Trial, TrialStatus, Tuning, tuning};
use crate::task::Dataset;

use graphburn_data::{Lock, random::Key};
use pruner::{Budget, Pruner};
use serde_json::{Value, json};
use std::collections::BTreeMap;

use std::sync::Arc;
use std::time::Instant;
use tracing::subscriber::{NoSubscriber, with_default};

/// After so many trials of which none has finished, the fault is not in the keys that are searched.
const MAX_FAILURES: usize = 30;

type Settings = BTreeMap<String, Value>;

pub struct Search<'a> {
    /// The training of the config as it was given.
    base: Training<'a>,
    layers: Layers,
    data: Arc<dyn Dataset>,
    tuning: Tuning,
    budget: Budget,
    lock: Lock,
}

impl Search<'_> {
    pub fn run(mut self) -> Result<TuningReport> {
        let monitor = &self.base.engine.monitor;
        monitor.tell(Event::Prepared);
        if self.tuning.is_decided {
            tracing::warn!("this search has chosen its winner, and so takes no further trial");
        } else {
            let keys = Vec::from_iter(self.tuning.space.iter().map(|own| own.key.as_str()));
            tracing::info!("searching: {}", keys.join(", "));
            let job = Arc::new(monitor.job(Event::TUNING));
            job.advance(self.budget.fraction());
            while let Some(settings) = self.next_settings() {
                self.try_out(settings, &job)?;
            }
        }
        self.finish()
    }

    fn next_settings(&self) -> Option<Settings> {
        let Tuning { trials, space, evaluation_seconds, .. } = &self.tuning;
        let Training { spec, .. } = &self.base;
        if trials.is_empty() {
            return Some(
                space
                    .iter()
                    .map(|own| (own.key.clone(), spec.keys.value(&own.key).clone()))
                    .collect(),
            );
        }
        let left = self.budget.left(*evaluation_seconds);
        let is_over = match self.shortest_seconds() {
            Some(shortest) => left < shortest.min(self.budget.total / 20.0),
            None => left <= 0.0 || trials.len() >= MAX_FAILURES,
        };
        let key = Key::new(spec.config().seed).named("tune").at(trials.len() as u64);
        (!is_over).then(|| sampler::propose(&self.tuning, key))?
    }

    /// The time of the quickest trial that has finished.
    fn shortest_seconds(&self) -> Option<f64> {
        self.tuning.finished().iter().map(|trial| trial.seconds).reduce(f64::min)
    }

    /// Runs a trial and records it. It fails only if the search cannot go on.
    fn try_out(&mut self, settings: Settings, job: &Arc<Job>) -> Result<()> {
        let began = Instant::now();
        let mut trial =
            Trial { number: self.tuning.trials.len() + 1, settings, ..Trial::default() };
        let pruner = Pruner::new(&self.tuning, self.budget, job.clone());
        // A trial that gets the process killed must not be tried again.
        self.tuning.trials.push(trial.clone());
        self.save()?;
        self.remove_runs()?;
        let engine = self.base.engine.clone().with_observer(pruner.clone());
        let mut train = || Host::Caller.run(|| self.train(&engine, &trial));
        // The later trials would only repeat what the first says.
        let outcome =
            if trial.number == 1 { train() } else { with_default(NoSubscriber::new(), train) };
        self.tuning.trials.pop();

        let watched = pruner.finish();
        self.tuning.evaluation_seconds = watched.evaluation_seconds;
        let (status, valid) = match (outcome, watched.verdict) {
            (Ok(metrics), _) => (TrialStatus::Finished, metrics.values.into_iter().next()),
            (Err(error), Some(status)) if error.is_interruption() => (status, watched.best),
            (Err(error), _) if error.is_bad_input() || error.kind == ErrorKind::NotFinite => {
                trial.error = Some(error.cause().into());
                (
                    if error.is_bad_input() { TrialStatus::Failed } else { TrialStatus::Diverged },
                    None,
                )
            }
            (Err(error), _) => {
                self.save().and_then(|()| self.remove_runs()).ok();
                let kept = self.tuning.trials.len();
                return Err(error
                    .with_advice(format!("; {kept} trials are kept. Add --resume to continue")));
            }
        };
        if let Some((metric, value)) = valid {
            self.tuning.metric = metric;
            trial.valid = Some(value);
        }
        let trial =
            Trial { status, seconds: began.elapsed().as_secs_f64(), rungs: watched.rungs, ..trial };
        self.tuning.trials.push(trial.clone());
        let left = self.budget.left(watched.evaluation_seconds);
        let needs_shorter = self
            .shortest_seconds()
            .is_none_or(|shortest| shortest > left && left > self.budget.total / 10.0);
        if let Some(rate) = watched.steps_per_second.filter(|_| needs_shorter) {
            self.shorten(rate * left);
        }
        self.save()?;
        self.remove_runs()?;
        let is_best = self.tuning.best().is_some_and(|best| best.number == trial.number);
        self.base
            .engine
            .monitor
            .tell(Event::Trial { summary: &report::line(&self.tuning, &trial), is_best });
        Ok(())
    }

    /// Limits the trials from now on, so that several fit in the time of so many `steps`.
    fn shorten(&mut self, steps: f64) {
        let values = [8.0, 4.0, 2.0].map(|trials| json!((steps / trials).max(1.0) as u64));
        self.tuning.space.retain(|own| own.key != "train.steps");
        self.tuning.space.push(Dimension::new("train.steps", values.into()));
    }

    /// The validation metrics of a trial's own run.
    fn train(&mut self, engine: &Engine, trial: &Trial) -> Result<Metrics> {
        engine.monitor.check()?;
        let mut layers = self.layers_of(trial)?;
        let spec = engine.spec(layers.try_out("eval.test", &json!(false))?)?;
        adopt(&mut self.data, &spec)?;
        let folder = &trial.folder(self.base.folder);
        let training = Training {
            engine,
            spec,
            folder,
            resume: false,
            force: false,
            workers: &engine.workers()?,
        };
        let report = training.run(Input::Read(self.data.clone()))?;
        report.valid.ok_or_else(|| Error::input("there is nothing to validate on"))
    }

    fn layers_of(&self, trial: &Trial) -> Result<Layers> {
        let mut layers = self.layers.clone();
        for (key, value) in trial
            .settings
            .iter()
            .filter(|(key, value)| !is_same(value, self.base.spec.keys.value(key)))
        {
            layers.try_out(key, value)?;
        }
        Ok(layers)
    }

    fn save(&mut self) -> Result<()> {
        self.tuning.seconds = self.budget.spent();
        self.tuning.write(self.base.folder)
    }

    /// Removes the runs of all trials but the best.
    fn remove_runs(&self) -> Result<()> {
        let best = self.tuning.best().map(|best| best.folder(self.base.folder));
        let runs = self.base.folder.join(tuning::FOLDER).read_dir().into_iter().flatten().flatten();
        let mut others = runs.map(|entry| entry.path()).filter(|run| Some(run) != best.as_ref());
        others.try_for_each(|run| {
            std::fs::remove_dir_all(&run).map_err(|error| Error::writing(&run, error))
        })
    }

    /// Makes the winner the folder's run, and has it read the test split.
    fn finish(mut self) -> Result<TuningReport> {
        let Training { engine, folder, workers, .. } = self.base;
        self.tuning.write_table(folder)?;
        let winner = self.tuning.best().cloned().ok_or_else(|| report::no_winner(&self.tuning))?;
        if !self.tuning.is_decided {
            self.tuning.is_decided = true;
            self.save()?;
        }
        Run::move_files(&winner.folder(folder), folder)?;
        std::fs::remove_dir_all(folder.join(tuning::FOLDER)).ok();
        let spec = engine.spec(&self.layers_of(&winner)?)?;
        adopt(&mut self.data, &spec)?;
        drop(self.lock);
        let training = Training { engine, spec, folder, resume: true, force: false, workers };
        let mut report = training.run(Input::Read(self.data))?;
        report.seconds = self.budget.began.elapsed().as_secs_f64();
        Ok(TuningReport::new(report, self.tuning))
    }
}

fn adopt(data: &mut Arc<dyn Dataset>, spec: &Spec) -> Result<()> {
    Arc::get_mut(data).expect("no training has the data between trials").adopt(&*spec.task)
}
