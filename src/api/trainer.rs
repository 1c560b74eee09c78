//! The library's `train`.

use super::{Engine, Error, Model, in_pool};
use crate::config::Layers;
use crate::error::Error::Input;
use crate::job::Training;
use crate::link::store;
use crate::stop::Stop;
use graphburn_data::triples::Graph;
use std::fmt::Display;
use std::path::Path;

/// The config and the data of a run, from [`Engine::trainer`].
#[must_use]
pub struct Trainer {
    engine: Engine,
    layers: Layers,
    triples: Option<Vec<[String; 3]>>,
    resume: bool,
}

impl Trainer {
    pub(super) fn new(engine: Engine, config: &Path) -> Result<Self, Error> {
        let mut layers = Layers::default();
        layers.file_or_preset(config)?;
        Ok(Self { engine, layers, triples: None, resume: false })
    }

    /// Sets a config key, as `--set KEY=VALUE` does.
    pub fn set(mut self, key: &str, value: impl Display) -> Result<Self, Error> {
        self.layers.assignments(&[format!("{key}={value}")])?;
        Ok(self)
    }

    /// Trains on a file, a folder or a public data set, as `--data` does.
    pub fn data(mut self, path: impl AsRef<Path>) -> Result<Self, Error> {
        self.layers.data(Some(path.as_ref()))?;
        Ok(Self { triples: None, ..self })
    }

    /// Trains on these heads, relations and tails, which are split as those of one file are.
    pub fn triples(self, triples: impl IntoIterator<Item = [impl Into<String>; 3]>) -> Self {
        Self {
            triples: Some(triples.into_iter().map(|labels| labels.map(Into::into)).collect()),
            ..self
        }
    }

    /// Goes on with the run that is in the folder already, if there is one, as `--resume` does.
    pub fn resume(self) -> Self {
        Self { resume: true, ..self }
    }

    /// Trains to the end, with checkpoints in `folder`, and opens the model.
    pub fn train(self, folder: impl AsRef<Path>) -> Result<Model, Error> {
        let (Self { engine, mut layers, triples, resume }, folder) = (self, folder.as_ref());
        // The run's own copy lets the command line resume it too.
        layers.data(triples.as_ref().map(|_| folder.join(store::TRIPLES)).as_deref())?;
        let (config, workers) = (&layers.resolve()?.plugged(&engine.plugins)?, &engine.workers()?);
        let training = Training {
            config,
            folder,
            resume,
            force: false,
            workers,
            stop: || Ok(Stop::default()),
        };
        in_pool(|| match triples {
            Some(_) if !config.model.has_score() => {
                Err(Input("triples need a model of embeddings, such as complex.toml's".into()))
            }
            Some(triples) => {
                training.run_on(Graph::from_labels(triples, &config.splitter()).map_err(Input)?)
            }
            None => training.run(),
        })?;
        engine.open(folder)
    }
}
