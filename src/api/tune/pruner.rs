//! Watches one trial, and stops it if it is behind the others or would not end in time.

use crate::eval::Metrics;
use crate::observer::{Event, Job, Observer};
use crate::run::{TrialStatus, Tuning};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// The shares of its own training at which a trial must be at least the median of those that came as far.
/// They are shares and not steps, since a schedule gives its gains at the end, however far off that is.
const RUNGS: [f64; 2] = [0.25, 0.5];

/// The time of a whole search, in seconds.
#[derive(Clone, Copy)]
pub struct Budget {
    pub total: f64,
    /// What was spent before this process `began`.
    pub earlier: f64,
    pub began: Instant,
}

impl Budget {
    pub fn spent(&self) -> f64 {
        self.earlier + self.began.elapsed().as_secs_f64()
    }

    pub fn fraction(&self) -> f64 {
        (self.spent() / self.total).min(1.0)
    }

    /// What is left for training, where an evaluation takes so many `seconds`. A trial ends with one, and the
    /// search with another, whose split is often twice as large. Those two may run over by a twentieth.
    pub fn left(&self, seconds: f64) -> f64 {
        self.total - self.spent() - (3.0 * seconds - self.total / 20.0).max(0.0)
    }
}

/// What a trial has shown.
#[derive(Clone, Default)]
pub struct Watched {
    /// Why it was stopped, if it was.
    pub verdict: Option<TrialStatus>,
    /// The name of its metric, and its best value.
    pub best: Option<(String, f64)>,
    pub rungs: Vec<f64>,
    /// The longest evaluation of this or any earlier trial.
    pub evaluation_seconds: f64,
    /// Its speed, if it was too slow.
    pub steps_per_second: Option<f64>,
    steps: u64,
    fraction: f64,
    /// The time and the fraction after its first step, which can take far longer than the rest.
    warm: Option<(Instant, f64)>,
    has_trained: bool,
    evaluating_since: Option<Instant>,
}

#[derive(Clone)]
pub struct Pruner {
    /// The whole search, which has the caller's observer.
    job: Arc<Job>,
    budget: Budget,
    /// The most seconds that it may train, so that no one trial takes the time of many.
    allowance: f64,
    /// The seconds after which its speed is known well enough to stop it.
    grace: f64,
    medians: [Option<f64>; RUNGS.len()],
    watched: Arc<Mutex<Watched>>,
}

impl Pruner {
    /// The pruner of the trial that follows those in `tuning`.
    pub fn new(tuning: &Tuning, budget: Budget, job: Arc<Job>) -> Self {
        let median = |rung: usize| {
            let mut scores = Vec::from_iter(
                tuning.trials.iter().filter_map(|trial| trial.rungs.get(rung).copied()),
            );
            scores.sort_by(f64::total_cmp);
            Some(scores[scores.len().checked_sub(1)? / 2])
        };
        let watched =
            Watched { evaluation_seconds: tuning.evaluation_seconds, ..Watched::default() };
        Self {
            job,
            budget,
            allowance: tuning
                .best()
                .map_or(budget.total, |best| (budget.total / 5.0).max(1.5 * best.seconds)),
            grace: budget.total * if tuning.trials.is_empty() { 0.1 } else { 0.01 },
            medians: std::array::from_fn(median),
            watched: Arc::new(watched.into()),
        }
    }

    pub fn finish(self) -> Watched {
        let mut watched = self.watched();
        watched.end_evaluation();
        watched.clone()
    }

    fn watched(&self) -> MutexGuard<'_, Watched> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether it has run out of time, or will at its speed so far.
    fn is_too_slow(&self, watched: &Watched) -> bool {
        if watched.has_trained {
            return self.budget.left(0.0) < 0.0;
        }
        let left = self.budget.left(watched.evaluation_seconds);
        let will_be_late = watched.warm.is_some_and(|(start, first)| {
            let seconds = start.elapsed().as_secs_f64();
            let to_come = seconds * (1.0 - watched.fraction) / (watched.fraction - first);
            seconds > self.grace
                && watched.fraction > first
                && to_come > left.min(self.allowance - seconds)
        });
        left < 0.0 || will_be_late
    }
}

impl Watched {
    fn end_evaluation(&mut self) {
        if let Some(start) = self.evaluating_since.take() {
            self.evaluation_seconds = self.evaluation_seconds.max(start.elapsed().as_secs_f64());
        }
    }
}

impl Observer for Pruner {
    fn observe(&self, event: &Event) {
        let mut watched = self.watched();
        match *event {
            // Training tells its progress before its first step, and after each.
            Event::Progress { job: Event::TRAINING, fraction } => {
                watched.fraction = fraction;
                watched.has_trained = fraction >= 1.0;
                if fraction > 0.0 {
                    watched.steps += 1;
                    watched.warm.get_or_insert((Instant::now(), fraction));
                }
                self.job.advance(self.budget.fraction());
            }
            Event::Ended(Event::TRAINING) => watched.has_trained = true,
            Event::Progress { .. } => _ = watched.evaluating_since.get_or_insert_with(Instant::now),
            Event::Ended(_) => watched.end_evaluation(),
            Event::Validation { metrics: [(name, value), ..], is_best, .. } => {
                if is_best {
                    watched.best = Some((name.clone(), *value));
                }
                let Some((name, best)) = &watched.best else { return };
                let score = Metrics::score_of(name, *best);
                while RUNGS.get(watched.rungs.len()).is_some_and(|&rung| rung <= watched.fraction) {
                    if !watched.has_trained
                        && self.medians[watched.rungs.len()].is_some_and(|median| score < median)
                    {
                        watched.verdict = Some(TrialStatus::Pruned);
                    }
                    watched.rungs.push(score);
                }
            }
            _ => {}
        }
    }

    fn should_stop(&self) -> bool {
        let mut watched = self.watched();
        if watched.verdict.is_none() && self.is_too_slow(&watched) {
            watched.verdict = Some(TrialStatus::TooSlow);
            let rate = |(start, _): (Instant, f64)| {
                (watched.steps - 1) as f64 / start.elapsed().as_secs_f64()
            };
            watched.steps_per_second = watched.warm.map(rate);
        }
        watched.verdict.is_some() || self.job.monitor.check().is_err()
    }
}
