//! Starts a search, or takes one up again.

use super::pruner::Budget;
use super::{Search, adopt, space};
use crate::api::train::{Claim, Input, Training, require_metrics};
use crate::config::{Layers, space::SECTION};
use crate::error::{Error, Result};
use crate::files;
use crate::run::{LockedRun, Run, TrialStatus, Tuning, output::Guard, tuning};
use crate::train::Plan;
use serde_json::json;
use std::path::Path;
use std::time::Instant;

impl<'a> Search<'a> {
    /// Reads the data, and starts a search or takes up the one in the folder. The budget runs from `began`.
    pub(in crate::api) fn open(
        base: Training<'a>,
        layers: Layers,
        input: Input,
        minutes: f64,
        began: Instant,
    ) -> Result<Self> {
        let folder = base.folder;
        let config = base.spec.config();
        if !config.eval.enabled {
            return Err(Error::input(
                "eval.enabled is false, but trials are compared on the validation split",
            ));
        } else if config.train.max_minutes.is_some() {
            return Err(Error::input(
                "with train.max_minutes no trial could be repeated; remove it, since --minutes is the budget",
            ));
        }
        check_folder(&base)?;
        let mut data = base.read(input, None)?;
        base.spec.keys.refuse_ineffective(&data.ineffective_keys())?;
        let given = space::given(&base, &layers, &mut data)?;
        adopt(&mut data, &base.spec)?;
        let objective = data.clone().objective(&base.workers.process());
        // A config that does not fit is only a first trial that fails.
        let plan = objective.as_ref().ok().map(|objective| Plan::new(config, &**objective));
        if let Ok(objective) = objective {
            if !objective.can_validate() {
                return Err(Error::in_file(
                    &config.data.path,
                    "it has no validation split, on which trials are compared; mark some of its training examples as valid",
                ));
            }
            require_metrics(&*objective, config)?;
        }

        let searched = given.iter().map(|own| (format!("{SECTION}{}", own.key), json!(own.values)));
        let keys = base.spec.keys.values().into_iter().map(|(key, value)| (key.into(), value));
        let fresh = Tuning {
            config: keys.chain(searched).collect(),
            data: data.digest(),
            minutes,
            space: if given.is_empty() {
                space::usual(&base, &layers, &*data, plan.as_ref())
            } else {
                given
            },
            ..Tuning::default()
        };
        files::create_folder(folder)?;
        let lock = LockedRun::lock_folder(folder)?;
        let tuning = match Tuning::read(folder)? {
            Some(earlier) => resumed(earlier, fresh, folder)?,
            None => fresh,
        };
        let budget = Budget { total: 60.0 * minutes, earlier: tuning.seconds, began };
        Ok(Self { base, layers, data, tuning, budget, lock })
    }
}

/// Refuses a folder where the search would replace anything, before the data is read.
fn check_folder(base: &Training) -> Result<()> {
    let folder = base.folder;
    match (Tuning::read(folder)?, base.resume) {
        (Some(_), true) => Ok(()),
        (Some(_), false) => Err(LockedRun::occupied(folder)),
        (None, _) if Run::exists(folder) => {
            Err(Error::in_file(folder, "this folder already holds a run; choose another --out"))
        }
        (None, _) if folder.join(tuning::FOLDER).exists() => Err(Error::in_file(
            &folder.join(tuning::FOLDER),
            "a search needs this name for its trials; choose another --out",
        )),
        (None, _) => {
            Guard { force: base.force, inputs: base.spec.inputs() }
                .check(&folder.join(tuning::TABLE), |_| false)?;
            Claim::of(base).map(drop)
        }
    }
}

/// The `earlier` search, if `fresh` would be the same one.
fn resumed(mut earlier: Tuning, fresh: Tuning, folder: &Path) -> Result<Tuning> {
    let refusal = |cause| {
        Error::in_file(
            folder,
            format!("cannot resume: {cause}. To start a new search, choose another --out"),
        )
    };
    let is_space = |key: &&String| key.starts_with(SECTION);
    // A later release may have more keys.
    let mut keys = earlier.config.keys().chain(fresh.config.keys().filter(is_space));
    let is_place = |key: &str| ["data.path", "data.names"].contains(&key);
    if let Some(key) =
        keys.find(|key| !is_place(key) && earlier.config.get(*key) != fresh.config.get(*key))
    {
        return Err(refusal(format!("the config has changed in {key}")));
    } else if earlier.data != fresh.data {
        return Err(refusal("the data has changed".into()));
    }
    if fresh.minutes > earlier.minutes && !earlier.is_decided {
        // What was too slow may now have the time.
        earlier.space = fresh.space;
        if earlier.best().is_none() {
            earlier.trials.clear();
        }
    }
    earlier.minutes = fresh.minutes;
    // All others are judged against the first.
    earlier.trials.pop_if(|trial| trial.number == 1 && trial.status == TrialStatus::Lost);
    Ok(earlier)
}
