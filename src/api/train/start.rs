//! Settles where a run is and where it goes on from. Of several processes, the lead does.

use super::{Training, resume::Earlier};
use crate::cluster::Group;
use crate::config::Resolved;
use crate::error::{Error, Result};
use crate::files;
use crate::run::{Checkpoints, LockedRun, Progress, Results, Run, output::Guard};
use crate::store::{FreeSpace, Placement, Tier};
use crate::task::Dataset;
use crate::train::{Objective, Plan};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// What every worker needs to start.
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub folder: PathBuf,
    pub tiers: Vec<Tier>,
    pub progress: Progress,
    /// What the run has measured, if it has finished before.
    pub results: Results,
}

/// The lead's hold on the run's folder, with the run that the folder has already.
pub struct Claim(Option<LockedRun>);

impl Claim {
    /// Claims the folder before the data is read, which can take minutes.
    pub fn of(training: &Training) -> Result<Self> {
        let &Training { folder, ref spec, resume, force, .. } = training;
        if Run::exists(folder) {
            return match resume {
                true => Ok(Self(Some(LockedRun::lock(Run::open(folder)?)?))),
                false => Err(LockedRun::occupied(folder)),
            };
        }
        let data = &spec.config().data;
        if !force && !data.is_sample() && files::resolved(folder) == files::resolved(&data.path) {
            let cause = "this is the data, among which a run's files would be taken for more; choose another --out";
            return Err(Error::in_file(folder, cause));
        }
        let run_files = spec.task.run_files();
        // Data from memory is nowhere but in the run itself.
        let is_own =
            std::path::absolute(folder.join(run_files[0])).is_ok_and(|own| own == data.path);
        let inputs = if is_own { spec.keys.files.clone() } else { spec.inputs() };
        LockedRun::check_free(folder, run_files, &Guard { force, inputs })?;
        Ok(Self(None))
    }

    pub fn has_steps(&self) -> bool {
        self.0.as_ref().is_some_and(|earlier| earlier.run.checkpoints().has_steps())
    }

    /// Makes the run, or brings it up to date, unless it would not fit.
    pub fn start(
        self,
        training: &Training,
        earlier: Option<&Earlier>,
        data: &dyn Dataset,
        objective: &dyn Objective,
    ) -> Result<(Start, LockedRun)> {
        let &Training { folder, ref spec, workers, .. } = training;
        let config = spec.config();
        // Only a run that this process has locked may be restored.
        let restored = match earlier.filter(|_| self.0.is_some()) {
            Some(earlier) => earlier.checkpoint(config, data, objective)?,
            None => None,
        };
        let plan = Plan::new(config, objective);
        let step_floats = if plan.last_step == Some(0) { 0 } else { objective.step_floats() };
        let placement = Placement {
            config,
            retention: plan.retention,
            workers,
            free: FreeSpace::at(&Checkpoints::of(folder).folder),
            is_filed: restored.as_ref().is_some_and(|checkpoint| checkpoint.is_filed()),
        };
        let tiers = placement.tiers(&objective.tables(), step_floats)?;
        let run = match self.0 {
            Some(mut run) => run.update(&spec.keys, &config.data, spec.manifest()).map(|()| run)?,
            None => LockedRun::create(folder, &spec.keys, spec.manifest(), || data.store(folder))?,
        };
        let progress = restored.map_or_else(Progress::default, |checkpoint| checkpoint.progress);
        Ok((Start { results: Results::read(folder), folder: folder.into(), tiers, progress }, run))
    }
}

impl Start {
    /// The lead's start, which the other processes wait for.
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
pub fn require_same_config(keys: &Resolved, peers: &Group) -> Result<()> {
    let values = keys.values().into_iter().map(|(key, value)| (key.to_owned(), value));
    let all = peers.compare(&BTreeMap::from_iter(values))?;
    for (rank, keys) in all.iter().enumerate() {
        let differs = |(key, value): &(&String, _)| {
            !["data.path", "data.features", "data.names", "model.weights"].contains(&key.as_str())
                && all[0].get(*key) != Some(*value)
        };
        if let Some((key, value)) = keys.iter().find(differs) {
            let lead = all[0].get(key).cloned().unwrap_or_default();
            return Err(Error::input(format!(
                "the ranks have different configs: {key} is {lead} on rank 0 and {value} on rank {rank}"
            )));
        }
    }
    Ok(())
}

pub fn require_same_data(data: &dyn Dataset, peers: &Group) -> Result<()> {
    let all = if peers.size > 1 { peers.all_gather(data.digest())? } else { Vec::new() };
    match all.iter().position(|digest| *digest != all[0]) {
        Some(rank) => Err(Error::input(format!(
            "the ranks have different data: that of rank {rank} is not that of rank 0"
        ))),
        None => Ok(()),
    }
}
