//! Makes sure that `--resume` continues the same run.

use super::problem::Problem;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::learner::{Plan, Task};
use crate::run::{Checkpoint, LockedRun};

/// The checkpoint to continue from, if the run has one. A changed config or data set is an error.
pub fn checkpoint(
    LockedRun { run, .. }: &LockedRun,
    config: &Config,
    data: &impl Problem,
    task: &impl Task,
) -> Result<Option<Checkpoint>> {
    let refuse = |cause: String| {
        Err(Error::in_file(
            run.folder(),
            format!("cannot resume: {cause}. To start a new run, choose another --out"),
        ))
    };
    let stored = run.layers()?.resolve()?;
    let conflicts = config.conflicts_with(&stored);
    if !conflicts.is_empty() {
        return refuse(format!("the config has changed: {}", conflicts.join("; ")));
    }
    if let Some(change) = data.first_change(run.folder())? {
        return refuse(format!("the data has changed: {change}"));
    }
    let [old, new] = [&stored, config].map(|config| Plan::new(config, task).last_step);
    if let (Some(old), Some(new)) = (old, new)
        && new < old
    {
        return refuse(format!("the limit was {old} steps and is now {new}, but may only rise"));
    }
    run.checkpoints().restore()
}
