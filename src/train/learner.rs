//! The one training loop: prefetch, step, log, validate, stop early and checkpoint.
//!
//! Everything it does at a step follows from the [`Progress`] alone, and doing it twice changes
//! nothing. That is why a run that was killed anywhere ends as one that was not.

use super::{Batches, Objective, Plan};
use crate::error::{Error, ErrorKind, Result};
use crate::eval::{Calibration, Metrics, Validation};
use crate::observer::{Event, Monitor, Status};
use crate::run::{Best, Checkpoints, LockedRun, Log, Progress, Record};
use crate::store::Weights;
use burn::tensor::Tensor;
use graphburn_kernels::stack_rows;
use serde_json::json;
use std::time::Instant;

/// How training has ended.
pub struct Outcome {
    pub progress: Progress,
    /// The validation of the run's model, if this training made it.
    pub validation: Option<Metrics>,
}

pub struct Learner<'a> {
    objective: &'a dyn Objective,
    plan: Plan,
    weights: Weights,
    progress: Progress,
    /// The progress in the newest checkpoint.
    saved: Progress,
    saved_at: Instant,
    /// The losses of the latest steps. They are read together, as each read stalls a GPU.
    unread: Vec<Tensor<2>>,
    /// The last validation of a step that was then the run's model.
    validation: Option<(u64, Metrics)>,
    checkpoints: Checkpoints,
    /// The run's log, which only the lead has.
    log: Option<Log>,
    monitor: &'a Monitor,
}

impl<'a> Learner<'a> {
    /// Continues from `weights`, which are those of `progress`. The lead's process has the `run`.
    pub fn new(
        objective: &'a dyn Objective,
        plan: Plan,
        weights: Weights,
        progress: Progress,
        checkpoints: Checkpoints,
        run: Option<&LockedRun>,
        monitor: &'a Monitor,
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
        let log = log.transpose()?;
        Ok(Self {
            objective,
            plan,
            weights,
            saved: progress.clone(),
            saved_at: Instant::now(),
            progress,
            unread: Vec::new(),
            validation: None,
            checkpoints,
            log,
            monitor,
        })
    }

    /// Trains to the end. Whatever cuts training short, the error says what is saved.
    pub fn fit(mut self) -> Result<Outcome> {
        let error = match self.train() {
            Ok(()) => {
                let own = self.validation.filter(|(step, _)| *step == self.progress.model_step());
                let validation = own.map(|(_, metrics)| metrics);
                return Ok(Outcome { progress: self.progress, validation });
            }
            Err(error) if error.kind == ErrorKind::Interrupted => {
                self.save().err().unwrap_or(error)
            }
            Err(error) => error,
        };
        let kept = match self.saved.step {
            0 => "there is no checkpoint yet".into(),
            step => format!("the checkpoint of step {step} is kept"),
        };
        let advice = match error.kind {
            ErrorKind::Abandoned => return Err(error),
            ErrorKind::Input | ErrorKind::OutOfMemory => "",
            ErrorKind::NotFinite => ". Try a new run with a lower train.learning_rate",
            ErrorKind::Interrupted | ErrorKind::Failure => ". Add --resume to continue",
        };
        Err(error.with_advice(format!("; {kept}{advice}")))
    }

    fn train(&mut self) -> Result<()> {
        let job = self.monitor.job(Event::TRAINING);
        std::thread::scope(|scope| {
            let start = Instant::now();
            let earlier_seconds = self.progress.seconds;
            let mut batches = Batches::new(scope, self.objective, self.progress.step);
            loop {
                job.advance(self.plan.fraction(&self.progress));
                self.close_step()?;
                if self.plan.is_finished(&self.progress) {
                    return Ok(());
                }
                self.weights.group.agree(self.monitor.check())?;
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
            }
        })
    }

    /// Does what is due after the step just taken.
    fn close_step(&mut self) -> Result<()> {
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
            self.validate()?;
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
        let losses = stack_rows(std::mem::take(&mut self.unread)).try_into_vec_as::<f64>()?;
        for (step, loss) in (first..).zip(losses) {
            if !loss.is_finite() {
                return Err(Error::not_finite(format!(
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
            self.progress.unlogged_loss = 0.0;
            self.progress.unlogged_steps = 0;
            self.monitor.tell(Event::Loss(self.status()));
        }
        Ok(())
    }

    fn validate(&mut self) -> Result<()> {
        let Validation { metrics, loss, calibration } =
            self.objective.validate(&self.weights, &mut self.monitor.watch("validating"))?;
        let step = self.progress.step;
        self.record(None, Some(&metrics))?;
        let loss = Some(loss).filter(|loss| loss.is_finite());
        let own = Best { step, score: metrics.score(), loss, unkept: !self.plan.keeps_best };
        let is_best = self.progress.best.is_none_or(|best| own.beats(&best));
        self.progress.validated = step;
        self.progress.calibration = calibration;
        self.progress.stale += 1;
        if is_best {
            self.progress.best = Some(own);
            self.progress.stale = 0;
        }
        self.monitor.tell(Event::Validation {
            status: self.status(),
            metrics: &metrics.values,
            summary: &metrics.to_string(),
            is_best,
        });
        if self.progress.model_step() == step {
            self.validation = Some((step, metrics));
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        self.read_losses()?;
        let log_bytes = self.log.as_ref().map_or(Ok(0), Log::sync)?;
        self.progress.log_bytes = self.weights.group.broadcast(log_bytes)?;
        // Step 0 is saved only as the end of a run, since its weights can be made again.
        let is_untrained_end = self.progress.step == 0 && self.plan.is_finished(&self.progress);
        if self.progress != self.saved || is_untrained_end {
            self.checkpoints.save(&self.progress, &mut self.weights)?;
            self.saved = self.progress.clone();
            self.saved_at = Instant::now();
        }
        Ok(())
    }

    fn record(&mut self, loss: Option<f64>, valid: Option<&Metrics>) -> Result<()> {
        let valid = valid.and_then(|metrics| json!(metrics.bare()).as_object().cloned());
        let line = Record { epoch: self.epoch(), loss, step: self.progress.step, valid };
        self.log.as_mut().map_or(Ok(()), |log| log.append(&line))
    }

    fn epoch(&self) -> f64 {
        self.progress.step as f64 / self.plan.steps_per_epoch as f64
    }

    fn status(&self) -> Status {
        let loss = self.progress.loss.unwrap_or(f64::NAN);
        Status { step: self.progress.step, epoch: self.epoch(), loss }
    }
}
