//! Opens a run, and checks all of it once.

use super::model::Loaded;
use super::spec::Spec;
use super::{Engine, Model};
use crate::error::{Error, Result};
use crate::run::{Results, Run};
use crate::task::{Dataset, Origin, Purpose, Reopening, SavedModel};
use graphburn_data::Names;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What to open a run with in place of, or beside, what it has stored.
#[derive(Clone, Debug, Default)]
pub struct Opening {
    /// Where the run's data is now; or new graphs, or other triples. It is `--data`.
    pub data: Option<PathBuf>,
    /// How that data is laid out, as `KEY=VALUE`.
    pub set: Vec<String>,
    /// What that data is for, if it is not the run's own.
    pub purpose: Purpose,
    /// A table of labels and their names. It is `--names`.
    pub names: Option<PathBuf>,
}

impl Engine {
    /// The model of the run in `folder`.
    pub fn open(&self, folder: impl AsRef<Path>) -> Result<Model> {
        self.open_with(folder, &Opening::default())
    }

    /// The model of the run in `folder`, on other data or with other names.
    pub fn open_with(&self, folder: impl AsRef<Path>, opening: &Opening) -> Result<Model> {
        let folder = folder.as_ref();
        let host = self.host()?;
        let loaded = host.run(|| self.load(folder, opening))?;
        Ok(Model::new(self.clone(), host, loaded))
    }

    fn load(&self, folder: &Path, opening: &Opening) -> Result<Loaded> {
        let workers = self.workers()?;
        let run = Run::open(folder)?;
        let own = self.spec_of(&run)?;
        let mut spec = self.opened_spec(&run, &own, opening)?;
        spec.keys.require_usable()?;
        spec.recognise(&run);
        let config = spec.config();
        if opening.data.is_some() {
            self.ensure_present(&config.data)?;
        }
        let mut data = spec.task.reopen(Reopening {
            run: &run,
            trained: own.config(),
            is_given: opening.data.is_some(),
            is_elsewhere: !config.data.is_where(&own.config().data),
            purpose: opening.purpose,
            workers: &workers,
        })?;
        let names = match &config.data.names {
            Some(path) => read_names(path, &mut *data, opening)?,
            None => None,
        };
        let origin = data.origin();
        let data: Arc<dyn Dataset> = data.into();
        let saved = SavedModel { checkpoints: run.checkpoints(), config };
        Ok(Loaded {
            predictors: workers.run_each(|worker| data.clone().predictor(worker, &saved))?,
            workers,
            folder: folder.into(),
            opening: opening.clone(),
            config: config.clone(),
            origin,
            names,
            results: if origin == Origin::Same {
                Results::current(folder)
            } else {
                Results::default()
            },
        })
    }

    fn opened_spec(&self, run: &Run, own: &Spec, opening: &Opening) -> Result<Spec> {
        let mut layers = run.layers()?;
        layers.layout(&opening.set)?.data(opening.data.as_deref())?;
        layers.path("data.names", "--names", opening.names.as_deref())?;
        self.adapted_spec(layers, run, own)
    }

    /// All that is read to open the runs in `folders` this way, and all that they were trained from.
    pub(super) fn inputs(&self, folders: &[PathBuf], opening: &Opening) -> Result<Vec<PathBuf>> {
        let mut inputs = Vec::from_iter(opening.names.clone());
        for folder in folders {
            let run = Run::open(folder)?;
            let own = self.spec_of(&run)?;
            inputs.extend(own.inputs_of(&run));
            if opening.data.is_some() {
                inputs.extend(self.opened_spec(&run, &own, opening)?.data_files());
            }
        }
        Ok(inputs)
    }
}

/// Reads the names at `path`, which `data` from then on takes for its labels. Only names that the user
/// gives now must be of use: a run's own must not keep it from opening.
fn read_names(
    path: &Path,
    data: &mut dyn Dataset,
    opening: &Opening,
) -> Result<Option<Arc<Names>>> {
    let mut read = || {
        let names = Arc::new(Names::read(
            path,
            &Vec::from_iter(data.labels_mut().into_iter().map(|labels| &*labels)),
        )?);
        let accepted = data.labels_mut().into_iter().map(|labels| labels.accept(&names));
        let cause = "no row names a label of this run; expected the label first, and then its name";
        if accepted.filter(|&has_any| has_any).count() > 0 {
            Ok(names)
        } else {
            Err(Error::in_file(path, cause))
        }
    };
    if opening.names.is_some() {
        return read().map(Some);
    } else if !path.exists() {
        let path = path.display();
        tracing::warn!(
            "{path} is gone, so labels stand in for names; --names says where it is now"
        );
        return Ok(None);
    }
    Ok(read().inspect_err(|error| tracing::warn!("{error}; labels stand in for names")).ok())
}
