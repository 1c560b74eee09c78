//! When a run ends, validates and saves, and how fast it learns on the way.

use super::Task;
use crate::config::{Config, Schedule, Train};
use crate::placement::Home;
use crate::run::Progress;
use graphburn_kernels::Update;

/// The limit of a config that sets none.
const DEFAULT_EPOCHS: u64 = 50;
/// The fewest steps between checkpoints, unless the config sets them.
const CHECKPOINT_EVERY: u64 = 1000;

#[derive(Clone, Debug)]
pub struct Plan {
    train: Train,
    pub steps_per_epoch: u64,
    /// The lower of the limits on steps and epochs, if there is one.
    pub last_step: Option<u64>,
    /// `None` if the run is not validated.
    validate_every: Option<u64>,
    patience: u64,
    pub checkpoint_every: u64,
    /// Whether the best validated model is the run's, and not the last.
    pub keeps_best: bool,
}

impl Plan {
    pub fn new(config: &Config, task: &impl Task) -> Self {
        let (train, steps_per_epoch) = (config.train.clone(), task.steps_per_epoch());
        let is_unlimited = train.steps.is_none() && train.max_minutes.is_none();
        let epochs = train.epochs.or(is_unlimited.then_some(DEFAULT_EPOCHS));
        let limits = [epochs.map(|epochs| epochs.saturating_mul(steps_per_epoch)), train.steps];
        let validates = config.eval.enabled && task.can_validate();
        // Writing takes time for every row and a step only for its own, so large tables save less often.
        let rows: usize = task.tables().iter().map(|table| table.rows).sum();
        let checkpoint_every = train
            .checkpoint_every
            .unwrap_or(((10 * rows / train.batch_size) as u64).max(CHECKPOINT_EVERY));
        Self {
            steps_per_epoch,
            last_step: limits.into_iter().flatten().min(),
            validate_every: validates.then(|| config.eval.every.saturating_mul(steps_per_epoch)),
            patience: config.eval.patience,
            checkpoint_every,
            keeps_best: config.store.keep_best != Some(false),
            train,
        }
    }

    /// The plan for tables in these homes. On disk, a checkpoint costs little, but each one that
    /// is kept holds on to the old form of all rows that have changed since.
    pub fn for_homes(&self, homes: &[Home]) -> Self {
        let mut plan = self.clone();
        if homes.contains(&Home::Disk) {
            plan.checkpoint_every = self.train.checkpoint_every.unwrap_or(CHECKPOINT_EVERY);
        }
        plan
    }

    /// Whether a model from before the last step may have to be kept.
    pub fn keeps_earlier_best(&self) -> bool {
        let is_early = |every| self.last_step.is_none_or(|last| every < last);
        self.keeps_best && self.validate_every.is_some_and(is_early)
    }

    /// How many checkpoints the schedule has.
    pub fn saves_in_all(&self) -> u64 {
        self.last_step.map_or(u64::MAX, |last| last.div_ceil(self.checkpoint_every))
    }

    /// The most seconds between checkpoints.
    pub fn checkpoint_seconds(&self) -> f64 {
        60.0 * self.train.checkpoint_minutes
    }

    pub fn feeds_tensorboard(&self) -> bool {
        self.train.tensorboard
    }

    pub fn is_timed(&self) -> bool {
        self.train.max_minutes.is_some()
    }

    pub fn validates(&self) -> bool {
        self.validate_every.is_some()
    }

    /// How much of the nearest limit is used up, from 0 to 1.
    pub fn fraction(&self, progress: &Progress) -> f64 {
        let of_steps = self.last_step.map_or(0.0, |last| progress.step as f64 / last as f64);
        let of_time =
            self.train.max_minutes.map_or(0.0, |minutes| progress.seconds / (60.0 * minutes));
        of_steps.max(of_time).min(1.0)
    }

    fn stops_early(&self, progress: &Progress) -> bool {
        self.validates() && self.patience > 0 && progress.stale >= self.patience
    }

    pub fn is_finished(&self, progress: &Progress) -> bool {
        self.fraction(progress) >= 1.0 || self.stops_early(progress)
    }

    pub fn logs(&self, progress: &Progress) -> bool {
        progress.step.is_multiple_of(self.train.log_every) || self.is_finished(progress)
    }

    pub fn needs_validation(&self, progress: &Progress) -> bool {
        let is_due = |every| progress.step.is_multiple_of(every) || self.is_finished(progress);
        progress.validated < progress.step && self.validate_every.is_some_and(is_due)
    }

    pub fn saves(&self, progress: &Progress) -> bool {
        let is_due = progress.step.is_multiple_of(self.checkpoint_every)
            || progress.kept_best() == Some(progress.step);
        progress.step > 0 && (is_due || self.is_finished(progress))
    }

    /// The update of the step that follows `progress`.
    pub fn update(&self, progress: &Progress) -> Update {
        Update::new(self.train.optimizer, self.learning_rate(progress), progress.step + 1)
    }

    fn learning_rate(&self, progress: &Progress) -> f64 {
        let warmth = ((progress.step + 1) as f64 / self.train.warmup_steps.max(1) as f64).min(1.0);
        let decay = match self.train.schedule {
            Schedule::Constant => 1.0,
            Schedule::Linear => 1.0 - self.fraction(progress),
            Schedule::Cosine => 0.5 + 0.5 * (std::f64::consts::PI * self.fraction(progress)).cos(),
        };
        self.train.learning_rate * warmth * decay
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rates(train: Train, seconds: f64) -> [f64; 4] {
        let train = Train { learning_rate: 8.0, ..train };
        let plan = Plan {
            train,
            steps_per_epoch: 1,
            last_step: Some(4),
            validate_every: None,
            patience: 0,
            checkpoint_every: 1,
            keeps_best: true,
        };
        [0, 1, 2, 3]
            .map(|step| plan.learning_rate(&Progress { step, seconds, ..Progress::default() }))
    }

    #[test]
    fn schedules_fit_the_nearest_limit() {
        let with = |schedule| Train { schedule, ..Train::default() };
        assert_eq!(rates(with(Schedule::Linear), 0.0), [8.0, 6.0, 4.0, 2.0]);
        assert_eq!(
            rates(with(Schedule::Cosine), 0.0).map(|rate| (rate * 100.0).round()),
            [800.0, 683.0, 400.0, 117.0]
        );
        assert_eq!(
            rates(Train { warmup_steps: 2, ..with(Schedule::Constant) }, 0.0),
            [4.0, 8.0, 8.0, 8.0]
        );
        assert_eq!(
            rates(Train { max_minutes: Some(1.0), ..with(Schedule::Linear) }, 30.0),
            [4.0, 4.0, 4.0, 2.0]
        );
    }
}
