//! How long jobs tell their caller what they do, and learn that they should stop.

use crate::error::{Error, Result};
use std::fmt;
use std::sync::Arc;

/// Follows the jobs of an [`Engine`](crate::Engine). It is called from the threads that do the work.
pub trait Observer: Send + Sync {
    /// Takes note of what has just happened.
    fn observe(&self, event: &Event);

    /// Whether the job should end as soon as it can. Training saves a checkpoint first, and can resume.
    fn should_stop(&self) -> bool {
        false
    }

    /// Whether to go ahead with a download of many gigabytes, which `plan` describes.
    fn agrees_to(&self, _plan: &str) -> bool {
        false
    }
}

/// Something that a job has done.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The data is read and checked, and from now on the run has something to save.
    Prepared,
    /// A job has come so far. Jobs can nest, as validation does within training.
    Progress {
        /// What is being done, such as [`Event::TRAINING`] or `"ranking"`.
        job: &'a str,
        /// How much of it is done, from 0 to 1.
        fraction: f64,
    },
    /// The job of this name has ended, whether it succeeded or not.
    Ended(&'a str),
    /// Training has logged its loss.
    Loss(Status),
    /// Training has validated its model.
    Validation {
        /// Where training stands.
        status: Status,
        /// The value of each metric, under its name in JSON.
        metrics: &'a [(String, f64)],
        /// The metrics as a line of text.
        summary: &'a str,
        /// Whether no earlier model was as good.
        is_best: bool,
    },
    /// A trial of a search has ended. Its own training tells nothing.
    Trial {
        /// How it went, as a line of text.
        summary: &'a str,
        /// Whether no earlier trial was as good.
        is_best: bool,
    },
}

impl Event<'_> {
    /// The job whose progress is that of the whole training.
    pub const TRAINING: &'static str = "training";
    /// The job whose progress is that of a whole search.
    pub const TUNING: &'static str = "tuning";
}

/// Where training stands.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Status {
    /// The steps taken.
    pub step: u64,
    /// The passes over the training data.
    pub epoch: f64,
    /// The loss of the last step.
    pub loss: f64,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { step, epoch, loss } = self;
        write!(f, "epoch {epoch:>5.1}  step {step:>6}  loss {loss:.4}")
    }
}

/// The observer of an engine that was given none.
struct Log;

impl Observer for Log {
    fn observe(&self, event: &Event) {
        match event {
            Event::Loss(status) => tracing::info!("{status}"),
            Event::Validation { status, summary, .. } => {
                tracing::info!("{status}  valid {summary}")
            }
            Event::Trial { summary, .. } => tracing::info!("{summary}"),
            _ => {}
        }
    }
}

/// Is told the fraction done before each part of a long job, and ends the job by returning an error.
pub trait Watch: FnMut(f64) -> Result<()> {}

impl<F: FnMut(f64) -> Result<()>> Watch for F {}

/// A worker's line to the observer.
#[derive(Clone)]
pub struct Monitor {
    pub observer: Arc<dyn Observer>,
    is_silent: bool,
}

impl Default for Monitor {
    fn default() -> Self {
        Self::new(Arc::new(Log))
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").finish_non_exhaustive()
    }
}

impl Monitor {
    pub fn new(observer: Arc<dyn Observer>) -> Self {
        Self { observer, is_silent: false }
    }

    /// A monitor that stops with this one but tells nothing, for a worker that is not the lead.
    pub fn silenced(&self) -> Self {
        Self { is_silent: true, ..self.clone() }
    }

    pub fn tell(&self, event: Event) {
        if !self.is_silent {
            self.observer.observe(&event);
        }
    }

    /// Fails if the observer asks to stop.
    pub fn check(&self) -> Result<()> {
        if self.observer.should_stop() { Err(Error::interrupted()) } else { Ok(()) }
    }

    /// Starts a job, which ends when it is dropped.
    pub fn job(&self, name: &str) -> Job {
        Job { monitor: self.clone(), name: name.into() }
    }

    /// Starts a job that also stops when the observer asks.
    pub fn watch(&self, name: &str) -> impl Watch + use<> {
        let job = self.job(name);
        move |fraction| {
            job.advance(fraction);
            job.monitor.check()
        }
    }
}

pub struct Job {
    pub monitor: Monitor,
    pub name: String,
}

impl Job {
    pub fn advance(&self, fraction: f64) {
        self.monitor.tell(Event::Progress { job: &self.name, fraction });
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.monitor.tell(Event::Ended(&self.name));
    }
}
