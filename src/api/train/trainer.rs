//! The settings of a training, before it starts.

use super::{Input, Training, TrainingReport, folder::default_folder};
use crate::api::spec::Spec;
use crate::api::tune::{Search, TuningReport};
use crate::api::{Engine, Frames, Model, Opening};
use crate::config::{Layers, Source};
use crate::error::{Error, Result};
use crate::run::{Run, Tuning};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// The config and the data of a run, from [`Engine::trainer`] or [`Engine::continuation`].
#[must_use]
pub struct Trainer {
    engine: Engine,
    /// The name and the settings of its config, unless it takes a run's.
    config: Option<(PathBuf, Layers)>,
    /// What is set over that config.
    overrides: Layers,
    /// Data from memory, in place of what the config names.
    memory: Option<Memory>,
    init_from: Option<PathBuf>,
    resume: bool,
    force: bool,
}

enum Memory {
    Triples(Vec<[String; 3]>),
    Frames(Frames),
}

impl Engine {
    /// Starts from a TOML file, or else the preset of that name.
    pub fn trainer(&self, config: impl AsRef<Path>) -> Result<Trainer> {
        let mut layers = Layers::default();
        layers.file_or_preset(config.as_ref())?;
        self.named_task(&layers)?;
        Ok(Trainer { config: Some((config.as_ref().into(), layers)), ..self.continuation() })
    }

    /// Starts from the config of the run that is [resumed](Trainer::resume), or else of the one that
    /// it [starts from](Trainer::init_from).
    pub fn continuation(&self) -> Trainer {
        Trainer {
            engine: self.clone(),
            config: None,
            overrides: Layers::default(),
            memory: None,
            init_from: None,
            resume: false,
            force: false,
        }
    }
}

impl Trainer {
    /// Sets a config key, as `--set KEY=VALUE` does.
    pub fn set(self, key: &str, value: impl Display) -> Result<Self> {
        self.assign(&[format!("{key}={value}")])
    }

    /// Sets config keys from texts of the form `KEY=VALUE`.
    pub fn assign(mut self, assignments: &[String]) -> Result<Self> {
        self.overrides.assignments(assignments, Source::User)?;
        self.engine.named_task(&self.overrides)?;
        Ok(self)
    }

    /// Trains on a file, a folder or a public data set, as `--data` does.
    pub fn data(mut self, path: impl AsRef<Path>) -> Result<Self> {
        self.overrides.data(Some(path.as_ref()))?;
        Ok(Self { memory: None, ..self })
    }

    /// Trains on these heads, relations and tails, which are split as those of one file are.
    pub fn triples(self, triples: impl IntoIterator<Item = [impl Into<String>; 3]>) -> Self {
        let triples = triples.into_iter().map(|labels| labels.map(Into::into)).collect();
        Self { memory: Some(Memory::Triples(triples)), ..self }
    }

    /// Trains on Arrow's tables, which are read as files of them would be. The run keeps a copy.
    pub fn frames(self, frames: Frames) -> Self {
        Self { memory: Some(Memory::Frames(frames)), ..self }
    }

    /// Starts from the embeddings of another run, as `--init-from` does.
    pub fn init_from(mut self, run: impl AsRef<Path>) -> Result<Self> {
        self.overrides.path("train.init_from", "--init-from", Some(run.as_ref()))?;
        Ok(Self { init_from: Some(run.as_ref().into()), ..self })
    }

    /// Goes on with the run that is in the folder already, if there is one, as `--resume` does.
    pub fn resume(self) -> Self {
        Self { resume: true, ..self }
    }

    /// Lets a new run replace files that are neither inputs nor a run's, as `--force` does.
    pub fn force(self) -> Self {
        Self { force: true, ..self }
    }

    /// The folder that `graphburn train` takes when it has no `--out`.
    pub fn default_folder(&self) -> Result<PathBuf> {
        let namesake = self.config.as_ref().map(|(name, _)| name).or(self.init_from.as_ref());
        let spec = self.spec(self.overrides.clone(), None)?;
        Ok(default_folder(namesake.map(PathBuf::as_path), spec.config(), self.resume))
    }

    /// Trains to the end, with checkpoints in `folder`, and opens the model.
    pub fn train(self, folder: impl AsRef<Path>) -> Result<Model> {
        let engine = self.engine.clone();
        self.fit(&folder)?;
        engine.open(folder)
    }

    /// Trains to the end, with checkpoints in `folder`, and tells how that went.
    pub fn fit(self, folder: impl AsRef<Path>) -> Result<TrainingReport> {
        let folder = folder.as_ref();
        self.start(folder, |trainer, training, input| {
            if trainer.layers().is_some_and(|layers| !layers.space.is_empty()) {
                tracing::warn!("[tune] is for `graphburn tune`; this run takes the config's own values");
            }
            if Tuning::exists(folder) && !Run::exists(folder) {
                let cause = "this folder holds a search that has not ended; continue it with `tune --resume`, or choose another --out";
                return Err(Error::in_file(folder, cause));
            }
            training.run(input)
        })
    }

    /// Searches for better settings within so many `minutes`, as `graphburn tune` does. The winner
    /// becomes the run in `folder`.
    pub fn tune(self, minutes: f64, folder: impl AsRef<Path>) -> Result<TuningReport> {
        let began = Instant::now();
        if !(minutes > 0.0 && minutes.is_finite()) {
            return Err(Error::input(format!(
                "--minutes must be a number above 0, and is {minutes}"
            )));
        }
        self.start(folder.as_ref(), |trainer, training, input| {
            let layers = trainer.layers().ok_or_else(|| {
                Error::input("a search starts from a config, such as transe.toml")
            })?;
            Search::open(training, layers, input, minutes, began)?.run()
        })
    }

    /// Settles where the data is, and runs `job`.
    fn start<T: Send>(
        mut self,
        folder: &Path,
        job: impl FnOnce(&Self, Training, Input) -> Result<T> + Send,
    ) -> Result<T> {
        let engine = &self.engine.clone();
        engine.run(|| {
            let mut copy = None;
            // The run's own copy lets the command line resume it too.
            let input = match self.memory.take() {
                None => Input::Files,
                Some(Memory::Triples(triples)) => {
                    let spec = self.spec(self.overrides.clone(), Some(folder))?;
                    self.overrides.data(Some(&folder.join(spec.task.run_files()[0])))?;
                    Input::Triples(triples)
                }
                Some(Memory::Frames(frames)) => {
                    let Opening { data, names, .. } =
                        copy.insert(frames.copy_to_run(folder, self.resume)?).opening.clone();
                    self.overrides.data(data.as_deref())?.path(
                        "data.names",
                        "--names",
                        names.as_deref(),
                    )?;
                    Input::Files
                }
            };
            let spec = self.spec(self.overrides.clone(), Some(folder))?;
            spec.keys.require_usable()?;
            let Self { resume, force, .. } = self;
            job(
                &self,
                Training { engine, spec, folder, resume, force, workers: &engine.workers()? },
                input,
            )
        })
    }

    /// Its config with all that is set over it, unless it takes a run's.
    fn layers(&self) -> Option<Layers> {
        self.config.as_ref().map(|(_, layers)| layers.clone().overlaid(self.overrides.clone()))
    }

    fn spec(&self, overrides: Layers, folder: Option<&Path>) -> Result<Spec> {
        if let Some((_, layers)) = &self.config {
            let layers = layers.clone().overlaid(overrides);
            return match folder.filter(|folder| self.resume && Run::exists(folder)) {
                Some(folder) => self.engine.spec(&layers.resuming(&Run::open(folder)?.layers()?)),
                None => self.engine.spec(&layers),
            };
        }
        let resumed = folder
            .filter(|folder| self.resume && (self.init_from.is_none() || Run::exists(folder)));
        let Some(base) = resumed.or(self.init_from.as_deref()) else {
            return Err(Error::input(
                "give --config FILE, such as transe.toml; or --out DIR --resume",
            ));
        };
        let run = Run::open(base)?;
        self.engine.adapted_spec(
            run.layers()?.overlaid(overrides),
            &run,
            &self.engine.spec_of(&run)?,
        )
    }
}
