//! When a run ends, validates and saves, and how fast it learns on the way.

use super::Objective;
use crate::config::{Config, Schedule, Train};
use crate::run::Progress;
use crate::store::{Retention, Tier};
use graphburn_kernels::Update;
use std::fmt;

/// The limit of a config that sets none.
const DEFAULT_EPOCHS: u64 = 50;
/// The fewest steps between checkpoints, unless the config sets them.
const CHECKPOINT_EVERY: u64 = 1000;

/// The setting that ended a run, with its value. Its JSON is the name of the key.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Ending {
    /// `train.steps`
    Steps(u64),
    /// `train.epochs`
    Epochs(u64),
    /// `train.unvalidated_epochs`
    UnvalidatedEpochs(u64),
    /// `train.max_minutes`
    Minutes(f64),
    /// `eval.patience`
    Patience(u64),
}

impl Ending {
    /// The config key.
    pub fn key(self) -> &'static str {
        match self {
            Self::Steps(_) => "train.steps",
            Self::Epochs(_) => "train.epochs",
            Self::UnvalidatedEpochs(_) => "train.unvalidated_epochs",
            Self::Minutes(_) => "train.max_minutes",
            Self::Patience(_) => "eval.patience",
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key();
        match self {
            Self::Epochs(0) => {
                write!(f, "trained nothing; a limit such as {key} = 1 fine-tunes the weights")
            }
            Self::Steps(count) | Self::Epochs(count) | Self::UnvalidatedEpochs(count) => {
                write!(f, "stopped at the limit {key} = {count}")
            }
            Self::Minutes(minutes) => write!(f, "stopped at the limit {key} = {minutes}"),
            Self::Patience(count) => {
                write!(f, "stopped early, after {key} = {count} validations with no gain")
            }
        }
    }
}

impl serde::Serialize for Ending {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.key())
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    train: Train,
    pub steps_per_epoch: u64,
    /// The lower of the limits on steps and epochs, if there is one.
    pub last_step: Option<u64>,
    /// `None` if the run is not validated.
    validate_every: Option<u64>,
    patience: u64,
    pub retention: Retention,
    checkpoint_every: u64,
    /// Whether the best validated model is the run's, and not the last.
    pub keeps_best: bool,
}

impl Plan {
    pub fn new(config: &Config, objective: &dyn Objective) -> Self {
        let mut train = config.train.clone();
        train.unvalidated_epochs.take_if(|_| objective.can_validate());
        let steps_per_epoch = objective.steps_per_epoch();
        let is_unlimited = train.steps.is_none() && train.max_minutes.is_none();
        if is_unlimited {
            train.epochs.get_or_insert(if objective.is_pretrained() { 0 } else { DEFAULT_EPOCHS });
        }
        let in_steps =
            |epochs: Option<u64>| epochs.map(|epochs| epochs.saturating_mul(steps_per_epoch));
        let limits = [in_steps(train.epochs), in_steps(train.unvalidated_epochs), train.steps];
        let validates = config.eval.enabled && objective.can_validate();
        // Writing takes time for every row and a step only for its own, so large tables save less often.
        let rows: usize = objective.tables().iter().map(|table| table.rows).sum();
        let checkpoint_every = train
            .checkpoint_every
            .unwrap_or(((10 * rows / train.batch_size) as u64).max(CHECKPOINT_EVERY));
        let last_step = limits.into_iter().flatten().min();
        let validate_every = validates.then(|| config.eval.every.saturating_mul(steps_per_epoch));
        let keeps_best = config.store.keep_best != Some(false);
        let is_early = |every| last_step.is_none_or(|last| every < last);
        let retention = Retention {
            last_step,
            every_in_memory: checkpoint_every,
            // On disk, a checkpoint costs little, but each one that is kept holds on to the old
            // form of all rows that have changed since.
            every_on_disk: train.checkpoint_every.unwrap_or(CHECKPOINT_EVERY),
            keeps_earlier_best: keeps_best && validate_every.is_some_and(is_early),
        };
        Self {
            steps_per_epoch,
            last_step,
            validate_every,
            patience: config.eval.patience,
            retention,
            checkpoint_every,
            keeps_best,
            train,
        }
    }

    /// The plan for tables in these tiers.
    pub fn for_tiers(self, tiers: &[Tier]) -> Self {
        Self { checkpoint_every: self.retention.every(tiers), ..self }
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
        let of_steps = self.last_step.map_or(0.0, |last| {
            if progress.step < last { progress.step as f64 / last as f64 } else { 1.0 }
        });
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

    /// Why a run that is finished at `progress` has ended.
    pub fn ending(&self, progress: &Progress) -> Ending {
        let Train { steps, epochs, max_minutes, .. } = self.train;
        let has_reached = |last| progress.step >= last;
        match (steps, max_minutes) {
            _ if self.fraction(progress) < 1.0 => Ending::Patience(self.patience),
            (Some(steps), _) if has_reached(steps) => Ending::Steps(steps),
            (_, Some(minutes)) if !self.last_step.is_some_and(has_reached) => {
                Ending::Minutes(minutes)
            }
            _ => match self.train.unvalidated_epochs {
                Some(count) if has_reached(count.saturating_mul(self.steps_per_epoch)) => {
                    Ending::UnvalidatedEpochs(count)
                }
                _ => Ending::Epochs(epochs.unwrap_or_default()),
            },
        }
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
        progress.step > 0 && is_due || self.is_finished(progress)
    }

    /// The update of the step that follows `progress`.
    pub fn update(&self, progress: &Progress) -> Update {
        let Train { optimizer, epsilon, .. } = self.train;
        Update::new(optimizer, self.learning_rate(progress), progress.step + 1)
            .with_epsilon(epsilon.unwrap_or(optimizer.epsilon()))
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
            retention: Retention {
                last_step: None,
                every_in_memory: 1,
                every_on_disk: 1,
                keeps_earlier_best: false,
            },
            keeps_best: true,
        };
        [0, 1, 2, 3]
            .map(|step| plan.learning_rate(&Progress { step, seconds, ..Progress::default() }))
    }

    #[test]
    fn schedules_fit_the_nearest_limit() {
        let with = |schedule| Train { schedule, ..Config::default().train };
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
