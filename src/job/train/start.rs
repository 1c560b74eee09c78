//! Settles where a run is and where it goes on from. Of several processes, the lead does.

use super::{Training, problem::Problem, resume};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::group::{Group, Workers};
use crate::job::inputs;
use crate::learner::{Plan, Task};
use crate::placement::{Home, Placement, Room};
use crate::run::{Checkpoints, LockedRun, Manifest, Progress, Results, Run, output::Guard};
use crate::{files, link};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What every worker needs to start.
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub folder: PathBuf,
    pub homes: Vec<Home>,
    pub progress: Progress,
    /// What the run has measured, if it has finished before.
    pub results: Results,
}

/// The run's folder, with the run that it already holds.
pub struct Claim(PathBuf, Option<LockedRun>);

impl Claim {
    /// It comes before the data is read, which can take minutes.
    pub fn of<P: Problem>(training: &Training) -> Result<Self> {
        let &Training { folder, config, resume, force, .. } = training;
        if Run::exists(folder) {
            return match resume {
                true => Ok(Self(folder.into(), Some(LockedRun::lock(Run::open(folder)?)?))),
                false => Err(LockedRun::occupied(folder)),
            };
        }
        if !force
            && !config.data.is_sample()
            && files::resolved(folder) == files::resolved(&config.data.path)
        {
            let cause = "this is the data, among which a run's files would be taken for more; choose another --out";
            return Err(Error::in_file(folder, cause));
        }
        // Triples from memory are nowhere but in the run itself.
        let is_own = config.data.path
            == std::path::absolute(folder.join(link::store::TRIPLES)).unwrap_or_default();
        let inputs = if is_own { config.files.clone() } else { inputs::of_config(config) };
        LockedRun::check_free(folder, P::FILES, &Guard { force, inputs })?;
        Ok(Self(folder.into(), None))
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
            .map(|earlier| resume::checkpoint(&earlier.run, config, data, task))
            .transpose()?
            .flatten();
        let placement = Placement {
            config,
            plan: &Plan::new(config, task),
            workers,
            free: Room::free(&Checkpoints::of(&folder).folder),
            is_filed: restored.as_ref().is_some_and(|checkpoint| checkpoint.is_filed()),
        };
        let homes = placement.homes(task)?;
        let manifest = Manifest::new(config, &inputs::data_files(config));
        let run = match earlier {
            Some(mut run) => run.update(config, manifest).map(|()| run)?,
            None => LockedRun::create(&folder, config, manifest, || data.store(&folder, config))?,
        };
        let progress = restored.map_or_else(Progress::default, |checkpoint| checkpoint.progress);
        Ok((Start { results: Results::read(&folder), folder, homes, progress }, run))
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
