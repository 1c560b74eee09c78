//! Makes sure that `--resume` continues the same run.

use crate::api::Engine;
use crate::api::spec::Spec;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::run::{Checkpoint, Run};
use crate::task::Dataset;
use crate::train::{Objective, Plan};
use std::path::Path;

/// The run that resumes, as it was stored.
pub struct Earlier {
    pub run: Run,
    pub spec: Spec,
}

impl Earlier {
    /// Opens the run, and has `spec` read the files that the run has read. A changed config is an error.
    pub fn open(engine: &Engine, folder: &Path, spec: &mut Spec) -> Result<Self> {
        let run = Run::open(folder)?;
        let earlier = Self { spec: engine.spec_of(&run)?, run };
        let conflicts = spec.keys.conflicts_with(&earlier.spec.keys);
        if !conflicts.is_empty() {
            return Err(
                earlier.refusal(format!("the config has changed: {}", conflicts.join("; ")))
            );
        }
        spec.recognise(&earlier.run);
        Ok(earlier)
    }

    /// The checkpoint to continue from, if the run has one. Changed data is an error.
    pub fn checkpoint(
        &self,
        config: &Config,
        data: &dyn Dataset,
        objective: &dyn Objective,
    ) -> Result<Option<Checkpoint>> {
        if let Some(change) = data.first_change(self.run.folder())? {
            return Err(self.refusal(format!("the data has changed: {change}")));
        }
        let [old, new] =
            [self.spec.config(), config].map(|config| Plan::new(config, objective).last_step);
        if let Some((old, new)) = old.zip(new).filter(|(old, new)| new < old) {
            return Err(self.refusal(format!(
                "the limit was {old} steps and is now {new}, but may only rise"
            )));
        }
        self.run.checkpoints().restore()
    }

    fn refusal(&self, cause: String) -> Error {
        let cause = format!("cannot resume: {cause}. To start a new run, choose another --out");
        Error::in_file(self.run.folder(), cause)
    }
}
