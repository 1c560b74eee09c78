//! What a task is, and the parts that several tasks share. The tasks themselves are in `tasks/`.
//!
//! A task goes from a config to answers in four steps, with a trait for each:
//!
//! ```text
//! TaskKind -> Task -> Dataset -> Objective    (to train)
//!           settings    data  \-> Predictor   (to evaluate, answer, export and report)
//! ```

mod answer;
pub mod bench;
mod candidates;
mod dataset;
mod evaluation;
mod explanation;
pub mod export;
mod form;
mod links;
mod predictor;
mod question;
mod reopening;
mod summary;
pub mod triples;

pub use answer::{Answer, Cell, Predictions};
pub use candidates::{Candidates, Chosen};
pub use dataset::{Dataset, SavedModel, Suggestion, shapes_data};
pub use evaluation::{Evaluation, EvaluationRequest};
pub use explanation::{Explanation, Fact};
pub use form::{Field, Form};
pub use links::LinkPredictor;
pub use predictor::{Known, Predictor, Ranker, answer_together, evaluate_splits};
pub use question::Question;
pub use reopening::{Origin, Purpose, Reopening};
pub use summary::Summary;

use crate::cluster::Workers;
use crate::config::{Config, Keys, Resolved};
use crate::error::{Error, Result};
use crate::run::Run;
use bench::{Bench, Measurement, Workload};
use graphburn_data::Content;
use graphburn_data::fetch::DataSet;
use graphburn_data::graphs::partition::{Labelling, Source};
use graphburn_data::triples::Graph;
use std::any::Any;
use std::path::PathBuf;

/// A task's line in the registry.
#[derive(Clone, Copy, Debug)]
pub struct TaskKind {
    /// What it trains, in the plural, such as "graph networks".
    pub about: &'static str,
    /// The values of `model.kind` that choose it.
    pub models: fn() -> Vec<&'static str>,
    /// Reads its settings.
    pub read: fn(&mut Keys) -> Box<dyn Task>,
    /// What `graphburn bench` can time of it.
    pub workloads: &'static [Workload],
    /// The files of its export, if this `model.json` describes one.
    pub exported_files: fn(&serde_json::Value) -> Option<&'static [&'static str]>,
}

/// The data to train on, and the run that goes on with it.
pub struct Reading<'a> {
    pub workers: &'a Workers,
    /// The run that resumes, with the config that it has stored.
    pub earlier: Option<(&'a Run, &'a Config)>,
}

/// A kind of problem, with its settings.
pub trait Task: Any + Send + Sync {
    fn config(&self) -> &Config;

    fn config_mut(&mut self) -> &mut Config;

    /// The files that [`Dataset::store`] may write. The first stands for data that came from memory.
    fn run_files(&self) -> &'static [&'static str];

    /// Reads the data to train on, and says what it found.
    fn read(&self, reading: Reading) -> Result<Box<dyn Dataset>>;

    /// Reads the data of a trained run, or other data as that run would see it.
    fn reopen(&self, reopening: Reopening) -> Result<Box<dyn Dataset>>;

    /// The files and folders that [`Self::read`] reads.
    fn data_files(&self) -> Result<Vec<PathBuf>> {
        Ok(vec![self.config().data.path.clone()])
    }

    /// The public weights that a new run starts from, which must be fetched before [`Self::read`].
    fn public_weights(&self) -> Option<&'static DataSet> {
        None
    }

    /// Whether `run` can go on without its data.
    fn has_copy(&self, _run: &Run) -> bool {
        false
    }

    /// The keys that a run has stored about its own files, and that do not suit the data named now.
    fn stale_keys(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// Whether the data is this task's, where a glance at it has found this `content`.
    fn recognises(&self, _content: Content) -> bool {
        false
    }

    /// Counts the data, for `graphburn data inspect`.
    fn inspect(&self) -> Result<Summary> {
        Err(self.refusal("has no inspection of its data"))
    }

    /// Takes heads, relations and tails from memory, in place of [`Self::read`].
    fn take_triples(&self, _: Vec<[String; 3]>, _: Reading) -> Result<Box<dyn Dataset>> {
        Err(Error::input("triples need a model of a knowledge graph, such as complex.toml's"))
    }

    /// The triples as training would split them, for `graphburn data split`.
    fn split_triples(&self) -> Result<Graph> {
        Err(self.refusal("does not learn from triples, which are all that can be split"))
    }

    /// The one graph with its labels, for `graphburn data partition`. `keys` are those that it has read.
    fn graph_to_partition(&self, _keys: &Resolved) -> Result<(Box<dyn Source>, Labelling)> {
        Err(Error::input(
            "only graphs for networks are partitioned; entities are dealt to workers as a run starts",
        ))
    }

    /// Times the workload `name`, for `graphburn bench`.
    fn bench(&self, _: &Bench, name: &str) -> Result<Measurement> {
        Err(self.refusal(&format!("has no workload {name}")))
    }

    /// An error that says what this task's model does not do.
    fn refusal(&self, cause: &str) -> Error {
        Error::input(format!("the model {} {cause}", self.config().kind))
    }
}

impl dyn Task {
    /// The task as its own type, for the [`Dataset`] that it has read.
    pub fn settings<T: Task>(&self) -> &T {
        (self as &dyn Any).downcast_ref().expect("data meets only the task that has read it")
    }
}
