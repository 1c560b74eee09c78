//! Makes sure that `--resume` continues the same run.

use super::problem::Problem;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::learner::{Plan, Task};
use crate::run::{Checkpoint, Run};

fn refusal(run: &Run, cause: String) -> Error {
    Error::in_file(
        run.folder(),
        format!("cannot resume: {cause}. To start a new run, choose another --out"),
    )
}

/// The config that `run` goes on with, which reads the files that it has read. A changed one is an error.
pub fn config(run: &Run, config: &Config) -> Result<Config> {
    let conflicts = config.conflicts_with(&run.config()?);
    if !conflicts.is_empty() {
        return Err(refusal(run, format!("the config has changed: {}", conflicts.join("; "))));
    }
    let mut config = config.clone();
    run.recognise(&mut config.data);
    Ok(config)
}

/// The checkpoint to continue from, if the run has one. Changed data is an error.
pub fn checkpoint(
    run: &Run,
    config: &Config,
    data: &impl Problem,
    task: &impl Task,
) -> Result<Option<Checkpoint>> {
    let refuse = |cause| Err(refusal(run, cause));
    if let Some(change) = data.first_change(run.folder())? {
        return refuse(format!("the data has changed: {change}"));
    }
    let stored = run.config()?;
    let [old, new] = [&stored, config].map(|config| Plan::new(config, task).last_step);
    if let (Some(old), Some(new)) = (old, new)
        && new < old
    {
        return refuse(format!("the limit was {old} steps and is now {new}, but may only rise"));
    }
    run.checkpoints().restore()
}
