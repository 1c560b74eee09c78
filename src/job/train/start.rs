//! Settles where a run is and where it goes on from. Of several processes, the lead does.

use super::{problem::Problem, resume};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::group::{Group, Workers};
use crate::learner::{Plan, Task};
use crate::placement::{Home, Placement, Room};
use crate::run::{Checkpoints, LockedRun, Progress, Run};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// What every worker needs to start.
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub folder: PathBuf,
    pub homes: Vec<Home>,
    pub progress: Progress,
}

/// The run's folder, with the run that it already holds.
pub struct Claim(PathBuf, Option<LockedRun>);

impl Claim {
    /// It comes before the data is read, which can take minutes.
    pub fn of(folder: &Path, resume: bool) -> Result<Self> {
        let earlier = match (Run::exists(folder), resume) {
            (true, true) => Some(LockedRun::lock(Run::open(folder)?)?),
            (true, false) => return Err(LockedRun::occupied(folder)),
            (false, _) => None,
        };
        Ok(Self(folder.into(), earlier))
    }

    pub fn has_steps(&self) -> bool {
        self.1.as_ref().is_some_and(|earlier| earlier.run.checkpoints().has_steps())
    }

    pub fn start<P: Problem>(
        self,
        config: &Config,
        data: &P,
        task: &impl Task,
        workers: &Workers,
    ) -> Result<(Start, LockedRun)> {
        let Self(folder, earlier) = self;
        let restored = earlier
            .as_ref()
            .map(|run| resume::checkpoint(run, config, data, task))
            .transpose()?
            .flatten();
        let placement = Placement {
            config,
            plan: &Plan::new(config, task),
            workers,
            free: Room::free(&Checkpoints::of(&folder).folder),
            is_filed: restored.as_ref().is_some_and(|checkpoint| checkpoint.is_filed()),
        };
        let homes = placement.homes(&task.tables())?;
        let run = match earlier {
            Some(run) => run.store_config(config).map(|()| run)?,
            None => LockedRun::create(&folder, config, P::FILES, || data.store(&folder))?,
        };
        let progress = restored.map_or_else(Progress::default, |checkpoint| checkpoint.progress);
        Ok((Start { folder, homes, progress }, run))
    }
}

impl Start {
    /// The lead's, which the other processes wait for.
    pub fn shared(own: Option<Self>, peers: &Group) -> Result<Self> {
        let start = match peers.size {
            1 => own,
            _ => peers.compare(&own)?.swap_remove(0),
        };
        let start = start.expect("the lead has one");
        match Run::exists(&start.folder) {
            true => Ok(start),
            false => Err(Error::in_file(
                &start.folder,
                "this rank cannot see the run; put --out on a file system that all share",
            )),
        }
    }
}

/// Refuses ranks that would not train the same model. Each may have its data in another place.
pub fn require_same_config(config: &Config, peers: &Group) -> Result<()> {
    let all = peers.compare(&config.flattened())?;
    for (rank, keys) in all.iter().enumerate() {
        let differs = |(key, value): &(&String, _)| {
            !["data.path", "data.features", "data.names"].contains(&key.as_str())
                && all[0].get(*key) != Some(*value)
        };
        if let Some((key, value)) = keys.iter().find(differs) {
            let lead = all[0].get(key).cloned().unwrap_or_default();
            return Err(Error::Input(format!(
                "the ranks have different configs: {key} is {lead} on rank 0 and {value} on rank {rank}"
            )));
        }
    }
    Ok(())
}

pub fn require_same_data(data: &impl Problem, peers: &Group) -> Result<()> {
    let all = if peers.size > 1 { peers.all_gather(data.digest())? } else { Vec::new() };
    match all.iter().position(|digest| *digest != all[0]) {
        Some(rank) => Err(Error::Input(format!(
            "the ranks have different data: that of rank {rank} is not that of rank 0"
        ))),
        None => Ok(()),
    }
}
