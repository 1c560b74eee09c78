//! The one training loop: prefetch, step, log, validate, stop early and checkpoint.
//!
//! Everything it does at a step follows from the [`Progress`] alone, and doing it twice changes
//! nothing. That is why a run that was killed anywhere ends as one that was not.

mod batches;
mod metrics;
mod plan;
mod task;

pub use batches::Batches;
pub use metrics::Metrics;
pub use plan::Plan;
pub use task::{Task, Validation, Watch};

use crate::display::Display;
use crate::error::{Error, Result};
use crate::eval::Calibration;
use crate::run::{Best, Checkpoints, LockedRun, Log, Progress, Record};
use crate::stop::Stop;
use crate::weights::Weights;
use burn::tensor::Tensor;
use serde_json::json;
use std::time::Instant;

pub struct Learner<'a, T> {
    task: &'a T,
    plan: Plan,
    weights: Weights,
    progress: Progress,
    /// The progress in the newest checkpoint.
    saved: Progress,
    saved_at: Instant,
    /// The losses of the latest steps. They are read together, as each read stalls a GPU.
    unread: Vec<Tensor<1>>,
    /// The last validation of a step that was then the run's model.
    validation: Option<(u64, Metrics)>,
    checkpoints: Checkpoints,
    /// Only the lead has one.
    log: Option<Log>,
    display: Display,
}

impl<'a, T: Task> Learner<'a, T> {
    /// Continues from `weights`, which are those of `progress`. The lead's process has the `run`.
    pub fn new(
        task: &'a T,
        plan: Plan,
        weights: Weights,
        progress: Progress,
        checkpoints: Checkpoints,
        run: Option<&LockedRun>,
    ) -> Result<Self> {
        let run = run.filter(|_| weights.group.is_lead());
        let log = run.map(|run| {
            checkpoints.prune(&progress).and_then(|()| run.log(&progress, plan.feeds_tensorboard()))
        });
        if let Some(best) = progress.kept_best().filter(|_| plan.keeps_best && !plan.validates()) {
            tracing::warn!(
                "with no validation, the run's model stays its best, of step {best}; store.keep_best = false takes the last instead"
            );
        }
        let (log, display) = (log.transpose()?, Display::new(plan.fraction(&progress)));
        Ok(Self {
            task,
            plan,
            weights,
            saved: progress.clone(),
            saved_at: Instant::now(),
            progress,
            unread: Vec::new(),
            validation: None,
            checkpoints,
            log,
            display,
        })
    }

    /// Trains to the end, and also returns the model's validation, if it made that. Whatever cuts
    /// training short, the error says what is saved.
    pub fn fit(mut self, stop: &Stop) -> Result<(Progress, Option<Metrics>)> {
        let error = match self.train(stop) {
            Ok(()) => {
                let valid = self.validation.filter(|(step, _)| *step == self.progress.model_step());
                return Ok((self.progress, valid.map(|(_, metrics)| metrics)));
            }
            Err(Error::Interrupted) => self.save().err().unwrap_or(Error::Interrupted),
            Err(error) => error,
        };
        let kept = match self.saved.step {
            0 => "there is no checkpoint yet".into(),
            step => format!("the checkpoint of step {step} is kept"),
        };
        Err(match error {
            Error::NotFinite(cause) => Error::NotFinite(format!(
                "{cause}; {kept}. Try a new run with a lower train.learning_rate"
            )),
            Error::Abandoned => Error::Abandoned,
            Error::Input(cause) => Error::Input(format!("{cause}; {kept}")),
            error => Error::Failure(format!("{error}; {kept}. Add --resume to continue")),
        })
    }

    fn train(&mut self, stop: &Stop) -> Result<()> {
        std::thread::scope(|scope| {
            let (start, earlier_seconds) = (Instant::now(), self.progress.seconds);
            let mut batches = Batches::new(scope, self.task, self.progress.step);
            loop {
                self.close_step(stop)?;
                if self.plan.is_finished(&self.progress) {
                    break;
                }
                self.weights.group.agree(stop.check())?;
                self.unread
                    .push(batches.step(&mut self.weights, self.plan.update(&self.progress))?);
                self.progress.step += 1;
                if self.plan.is_timed() {
                    let seconds = earlier_seconds + start.elapsed().as_secs_f64();
                    self.progress.seconds = self.weights.group.broadcast(seconds)?;
                }
                if !self.plan.validates() {
                    self.progress.calibration = Calibration::default();
                }
                if let Some(best) = &mut self.progress.best {
                    best.unkept |= !self.plan.keeps_best;
                }
                self.display.advance(self.plan.fraction(&self.progress));
            }
            if self.plan.fraction(&self.progress) < 1.0 {
                self.display.line(&format!(
                    "stopped early, after {} validations with no gain",
                    self.progress.stale
                ));
            }
            Ok(())
        })
    }

    /// Does what is due after the step just taken.
    fn close_step(&mut self, stop: &Stop) -> Result<()> {
        let validates = self.plan.needs_validation(&self.progress);
        if validates || self.plan.logs(&self.progress) {
            self.log_loss()?;
        }
        let waited = self.weights.group.broadcast(self.saved_at.elapsed().as_secs_f64())?;
        let is_overdue =
            waited >= self.plan.checkpoint_seconds() && self.progress.step > self.saved.step;
        if validates {
            // Validation can take hours, and may run out of memory.
            if is_overdue || self.plan.saves(&self.progress) {
                self.save()?;
            }
            self.validate(stop)?;
        }
        if self.plan.saves(&self.progress) {
            self.progress.mark_restore_point();
            self.save()?;
        } else if is_overdue && !validates {
            self.save()?;
        }
        Ok(())
    }

    fn read_losses(&mut self) -> Result<()> {
        if self.unread.is_empty() {
            return Ok(());
        }
        let first = self.progress.step + 1 - self.unread.len() as u64;
        let losses = Tensor::cat(std::mem::take(&mut self.unread), 0).try_into_vec_as::<f64>()?;
        for (step, loss) in (first..).zip(losses) {
            if !loss.is_finite() {
                return Err(Error::NotFinite(format!(
                    "the loss turned NaN or infinite at step {step}"
                )));
            }
            self.progress.loss = Some(loss);
            self.progress.unlogged_loss += loss;
            self.progress.unlogged_steps += 1;
        }
        Ok(())
    }

    fn log_loss(&mut self) -> Result<()> {
        self.read_losses()?;
        if self.progress.unlogged_steps > 0 {
            let loss = self.progress.unlogged_loss / self.progress.unlogged_steps as f64;
            self.record(Some(loss), None)?;
            (self.progress.unlogged_loss, self.progress.unlogged_steps) = (0.0, 0);
            self.display.status(self.status());
        }
        Ok(())
    }

    fn validate(&mut self, stop: &Stop) -> Result<()> {
        let watch = |fraction: f64| {
            self.display.status(format!("validating: {:.0}%", 100.0 * fraction));
            stop.check()
        };
        let Validation { metrics, loss, calibration } = self.task.validate(&self.weights, watch)?;
        let step = self.progress.step;
        self.record(None, Some(&metrics))?;
        let loss = Some(loss).filter(|loss| loss.is_finite());
        let own = Best { step, merit: metrics.merit(), loss, unkept: !self.plan.keeps_best };
        let is_best = self.progress.best.is_none_or(|best| own.beats(&best));
        self.progress.validated = step;
        self.progress.calibration = calibration;
        self.progress.stale += 1;
        if is_best {
            (self.progress.best, self.progress.stale) = (Some(own), 0);
        }
        let mark = if is_best { "  *" } else { "" };
        self.display.news(format!("{}  valid {metrics}{mark}", self.status()));
        if self.progress.model_step() == step {
            self.validation = Some((step, metrics));
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        self.read_losses()?;
        let log_bytes = self.log.as_ref().map_or(Ok(0), Log::sync)?;
        self.progress.log_bytes = self.weights.group.broadcast(log_bytes)?;
        if self.progress != self.saved {
            self.checkpoints.save(&self.progress, &mut self.weights)?;
            self.saved = self.progress.clone();
            self.saved_at = Instant::now();
        }
        Ok(())
    }

    fn record(&mut self, loss: Option<f64>, valid: Option<&Metrics>) -> Result<()> {
        let valid = valid.and_then(|metrics| json!(metrics).as_object().cloned());
        let line = Record { epoch: self.epoch(), loss, step: self.progress.step, valid };
        self.log.as_mut().map_or(Ok(()), |log| log.append(&line))
    }

    fn epoch(&self) -> f64 {
        self.progress.step as f64 / self.plan.steps_per_epoch as f64
    }

    fn status(&self) -> String {
        let (step, loss) = (self.progress.step, self.progress.loss.unwrap_or(f64::NAN));
        format!("epoch {:>5.1}  step {step:>6}  loss {loss:.4}", self.epoch())
    }
}
