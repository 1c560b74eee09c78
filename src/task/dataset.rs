//! A task's data, once it is read.

use super::{Origin, Predictor, Task};
use crate::cluster::Worker;
use crate::config::{Config, Ineffective, space::Spread};
use crate::error::{Error, Result};
use crate::run::Checkpoints;
use crate::store::{Inheritance, Weights};
use crate::train::Objective;
use graphburn_data::Labels;
use std::path::Path;
use std::sync::Arc;

/// The data of a task with its settings, which all workers of a process share.
pub trait Dataset: Send + Sync {
    /// One worker's part in training on it.
    fn objective(self: Arc<Self>, worker: &Worker) -> Result<Box<dyn Objective>>;

    /// One worker's part in using the `saved` model on it.
    fn predictor(
        self: Arc<Self>,
        worker: &Worker,
        saved: &SavedModel,
    ) -> Result<Box<dyn Predictor>>;

    /// Numbers that differ if the data does, by which ranks make sure that they have the same.
    fn digest(&self) -> Vec<u64>;

    /// Writes what a new run must keep of it.
    fn store(&self, run: &Path) -> Result<()>;

    /// How it differs from what `run` has stored, if it does.
    fn first_change(&self, run: &Path) -> Result<Option<String>>;

    /// The labels that questions may give by their names.
    fn labels_mut(&mut self) -> Vec<&mut Labels> {
        Vec::new()
    }

    /// How it relates to the data of the run that it was reopened for.
    fn origin(&self) -> Origin {
        Origin::Same
    }

    /// The keys that its model reads, but that can change nothing on this data.
    fn ineffective_keys(&self) -> Vec<Ineffective> {
        Vec::new()
    }

    /// The rows of an earlier run that training starts from.
    fn inheritance(&self) -> Result<Option<Inheritance>> {
        Ok(None)
    }

    /// The few keys that matter most on this data, for `graphburn tune`. It passes over those that the
    /// model does not use, and adds the learning rate and the length of training.
    fn search_space(&self) -> Vec<(&'static str, Spread)> {
        Vec::new()
    }

    /// Takes on the settings of `task`, which is of its own kind, as if it had been read with those. They
    /// differ only in how the model is made and trained. It fails if even that would have changed the data.
    fn adopt(&mut self, task: &dyn Task) -> Result<()>;

    /// What a user might ask first.
    fn suggestion(&self) -> Option<Suggestion> {
        let flags = vec!["--out".into(), "predictions.csv".into()];
        Some(Suggestion { purpose: "Write its predictions".into(), flags })
    }
}

/// The error of [`Dataset::adopt`] for settings that differ in one of `keys`.
pub fn shapes_data(keys: &str) -> Error {
    Error::input(format!(
        "{keys} decides how the data is read, and so cannot change between trials"
    ))
}

/// A use of `graphburn predict RUN` to offer after training.
#[derive(Clone, Debug)]
pub struct Suggestion {
    /// Leads up to the command.
    pub purpose: String,
    pub flags: Vec<String>,
}

/// The best model of a run, still in its checkpoint.
pub struct SavedModel<'a> {
    pub checkpoints: Checkpoints,
    pub config: &'a Config,
}

impl SavedModel<'_> {
    /// Checks and maps the checkpoint, which must hold the tables of `objective`.
    pub fn weights(&self, objective: &dyn Objective, worker: &Worker) -> Result<Weights> {
        let initial = objective.initial_tables(self.config, worker);
        self.checkpoints.model()?.weights(initial, &worker.group)
    }
}
