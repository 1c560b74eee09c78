//! The `train` and `eval` keys that every task has.

use super::{Keys, MAX_BATCH, MAX_COUNT};
use graphburn_kernels::Optimizer;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    Constant,
    Linear,
    Cosine,
}

#[derive(Clone, Debug)]
pub struct Train {
    pub epochs: Option<u64>,
    /// The limit on epochs of a run that does not validate.
    pub unvalidated_epochs: Option<u64>,
    pub steps: Option<u64>,
    pub max_minutes: Option<f64>,
    pub batch_size: usize,
    pub optimizer: Optimizer,
    pub learning_rate: f64,
    pub epsilon: Option<f64>,
    pub schedule: Schedule,
    pub warmup_steps: u64,
    pub checkpoint_every: Option<u64>,
    pub checkpoint_minutes: f64,
    pub log_every: u64,
    pub tensorboard: bool,
}

impl Train {
    pub(super) fn read(keys: &mut Keys) -> Self {
        Self {
            epochs: keys
                .key(
                    "train.epochs",
                    None,
                    "A limit on passes over the data. The first limit reached ends the run.",
                )
                .count(MAX_COUNT)
                .free_on_resume()
                .read(),
            unvalidated_epochs: keys
                .key("train.unvalidated_epochs", None, "A limit on epochs if the data has nothing to validate on, which would show overfitting.")
                .count(MAX_COUNT)
                .free_on_resume()
                .read(),
            steps: keys
                .key("train.steps", None, "A limit on steps.")
                .count(MAX_COUNT)
                .free_on_resume()
                .read(),
            max_minutes: keys
                .key("train.max_minutes", None, "A limit on training time, summed over resumes.")
                .positive()
                .free_on_resume()
                .read(),
            batch_size: keys
                .key(
                    "train.batch_size",
                    1024,
                    "The queries, sampled nodes, graphs or snapshots in a step.",
                )
                .count(MAX_BATCH)
                .read(),
            optimizer: keys
                .key("train.optimizer", Optimizer::Adagrad, "adagrad, adam or row-adagrad.")
                .read(),
            learning_rate: keys
                .key("train.learning_rate", 0.05, "The peak learning rate.")
                .positive()
                .read(),
            epsilon: keys
                .key(
                    "train.epsilon",
                    None,
                    "The optimiser's ε. Unset, it is 1e-8 for adam, else 1e-10.",
                )
                // Below that, the square of a gradient that is as small would not fit in a float.
                .require(
                    |epsilon| epsilon.is_none_or(|epsilon: f64| (1e-17..=1.0).contains(&epsilon)),
                    "must be from 1e-17 to 1",
                )
                .read(),
            schedule: keys
                .key(
                    "train.schedule",
                    Schedule::Constant,
                    "constant, or linear or cosine down to 0.",
                )
                .read(),
            warmup_steps: keys
                .key("train.warmup_steps", 0, "The steps over which the rate rises to its peak.")
                .read(),
            checkpoint_every: keys
                .key(
                    "train.checkpoint_every",
                    None,
                    "The steps between checkpoints. Unset, it follows the model's size.",
                )
                .count(MAX_COUNT)
                .free_on_resume()
                .read(),
            checkpoint_minutes: keys
                .key("train.checkpoint_minutes", 10.0, "The longest time between checkpoints.")
                .positive()
                .free_on_resume()
                .read(),
            log_every: keys
                .key("train.log_every", 50, "The steps between lines of metrics.jsonl.")
                .count(100_000)
                .free_on_resume()
                .read(),
            tensorboard: keys
                .key("train.tensorboard", false, "Whether to write that log for TensorBoard too.")
                .free_on_resume()
                .read(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Eval {
    pub enabled: bool,
    pub test: bool,
    pub every: u64,
    pub patience: u64,
}

impl Eval {
    pub(super) fn read(keys: &mut Keys) -> Self {
        Self {
            enabled: keys
                .key("eval.enabled", true, "false skips all evaluation, and keeps the last model.")
                .free_on_resume()
                .read(),
            test: keys
                .key("eval.test", true, "false leaves the test split unread, for tuning.")
                .free_on_resume()
                .read(),
            every: keys
                .key("eval.every", 1, "The epochs between validations.")
                .count(MAX_COUNT)
                .read(),
            patience: keys
                .key(
                    "eval.patience",
                    10,
                    "Stop after so many validations with no gain; 0 never stops early.",
                )
                .free_on_resume()
                .read(),
        }
    }
}
