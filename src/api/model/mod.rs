//! A trained model as a value.

mod predict;

use super::host::Host;
use super::submission::Submission;
use super::{Destination, Engine, Opening};
use crate::cluster::Workers;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::eval::{self, Metrics};
use crate::observer::Monitor;
use crate::report::Findings;
use crate::run::Results;
use crate::run::output::{Contents, Guard};
use crate::task::{
    Evaluation, EvaluationRequest, Known, Origin, Predictor, Purpose, Question, Ranker,
};
use graphburn_data::Names;
use graphburn_data::triples::{Split, wikikg};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

/// The best model of a run, from [`Engine::open`] or [`Trainer::train`](super::Trainer::train).
///
/// Opening has checked the run and read or mapped all of it, so questions open no file again. It can
/// be shared among threads: their calls take turns, and each uses all cores. Where the run has
/// `data.names`, a name serves for a label too.
pub struct Model {
    engine: Engine,
    host: Host,
    /// Workers talk in a fixed order, and a graph that changes is at one snapshot at a time.
    turn: Mutex<()>,
    loaded: Loaded,
}

pub(super) struct Loaded {
    pub workers: Workers,
    /// The predictor of each worker in this process.
    pub predictors: Vec<Box<dyn Predictor>>,
    pub folder: PathBuf,
    pub opening: Opening,
    pub config: Config,
    pub origin: Origin,
    pub names: Option<Arc<Names>>,
    /// Empty, unless the run has finished and this is its data.
    pub results: Results,
}

impl Model {
    pub(super) fn new(engine: Engine, host: Host, loaded: Loaded) -> Self {
        Self { engine, host, turn: Mutex::default(), loaded }
    }

    /// Whether its data is what its run was trained on. If so, the [`Purpose`] of its opening makes no difference.
    pub fn has_own_data(&self) -> bool {
        self.loaded.origin == Origin::Same
    }

    /// The metrics that training has stored for this very model, by the name of their split.
    pub(crate) fn stored_metrics(&self) -> Vec<(String, Metrics)> {
        let Results { valid, test, .. } = self.loaded.results.clone();
        let splits = [("valid", valid), ("test", test)].into_iter();
        splits.filter_map(|(split, figures)| Some((split.into(), figures?.into()))).collect()
    }

    /// Measures the model, as `graphburn evaluate` does.
    pub fn evaluation(&self, request: &EvaluationRequest) -> Result<Evaluation> {
        let Loaded { origin, opening, config, names, .. } = &self.loaded;
        let refusal = |cause| Err(Error::in_file(&config.data.path, cause));
        if !self.has_own_data() && opening.purpose == Purpose::Predict {
            return refusal(
                "it was opened to predict, with nothing held out, and so cannot be evaluated on",
            );
        } else if *origin == Origin::Whole && request.named_split()? == Some(Split::Valid) {
            return refusal(
                "it has no split of its own, and so is evaluated whole; leave out --split",
            );
        }
        let mut evaluation = self.run(|predictor| predictor.evaluate(request))?;
        evaluation.split = self.shown(evaluation.split);
        for own in &mut evaluation.relations {
            own.name = names.as_ref().map(|names| names.of(&own.relation).into());
        }
        Ok(evaluation)
    }

    /// Writes embeddings and weights into a folder, as `graphburn export` does, and returns the files' names.
    pub fn export(&self, out: impl Into<Destination>) -> Result<Vec<&'static str>> {
        let out = out.into();
        let names = self.loaded.predictors[0].export_files();
        let description = std::fs::read(out.path.join("model.json")).unwrap_or_default();
        let description = serde_json::from_slice(&description).unwrap_or_default();
        let earlier = self.engine.tasks.iter().find_map(|task| (task.exported_files)(&description));
        let earlier = earlier.unwrap_or_default().iter().map(ToString::to_string).collect();
        let contents = Contents { earlier, ..Contents::of(names) };
        let folder = self.guard(&out)?.folder(&out.path, contents)?;
        folder.write(|stage| self.run(|predictor| predictor.export(stage)))?;
        Ok(names.into())
    }

    /// Writes OGB's files for WikiKG90Mv2 into a folder, and returns their paths. Of the question, it
    /// takes `split`, which by default is both test splits, and `include_known`.
    pub fn submit(&self, question: &Question, out: impl Into<Destination>) -> Result<Vec<String>> {
        let out = out.into();
        let graph =
            self.ranker().ok_or_else(|| Error::input("this run takes no --submission"))?.graph();
        question.accept_only(&["--split"])?;
        let split = question.split.as_deref();
        let submission = Submission::new(graph, split, &out.path, self.guard(&out)?, "predict")?;
        let queries = &submission.query_set.queries;
        let known = Known::included_if(question.include_known);
        let answers = self.rank(|ranker, _| ranker.complete(queries, wikikg::TOP, known))?;
        if self.engine.is_lead() { submission.write(&eval::ids(answers)) } else { Ok(Vec::new()) }
    }

    /// What a report shows of it.
    pub(super) fn findings(&self) -> Result<Findings> {
        let Loaded { config, predictors, names, .. } = &self.loaded;
        // A run that is for tuning leaves its test split unread.
        let is_shown = |&split: &Split| {
            predictors[0].has_examples(split) && (split == Split::Valid || config.eval.test)
        };
        let splits = Vec::from_iter([Split::Valid, Split::Test].into_iter().filter(is_shown));
        let names = names.clone().unwrap_or_default();
        let mut findings = self.run(|predictor| predictor.findings(&splits, &names))?;
        findings.metrics.iter_mut().for_each(|(split, _)| *split = self.shown(split.clone()));
        Ok(findings)
    }

    pub(super) fn ranker(&self) -> Option<&dyn Ranker> {
        self.loaded.predictors[0].ranker()
    }

    /// Runs `job` on each worker's part of a model that is a [`Ranker`].
    pub(super) fn rank<T: Send>(
        &self,
        job: impl Fn(&dyn Ranker, &Monitor) -> Result<T> + Sync,
    ) -> Result<T> {
        let Loaded { workers, predictors, .. } = &self.loaded;
        self.in_turn(|| {
            workers.run(|worker| {
                job(
                    predictors[worker.index].ranker().expect("all workers are alike"),
                    &worker.monitor,
                )
            })
        })
    }

    fn run<'a, T: Send>(
        &'a self,
        job: impl Fn(&'a dyn Predictor) -> Result<T> + Sync,
    ) -> Result<T> {
        let Loaded { workers, predictors, .. } = &self.loaded;
        self.in_turn(|| workers.run(|worker| job(&*predictors[worker.index])))
    }

    fn in_turn<T: Send>(&self, job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        self.host.run(job)
    }

    /// What results call a split.
    fn shown(&self, split: String) -> String {
        if self.loaded.origin == Origin::Whole { "all".into() } else { split }
    }

    fn guard(&self, out: &Destination) -> Result<Guard> {
        let Loaded { folder, opening, .. } = &self.loaded;
        Ok(out.guard(self.engine.inputs(std::slice::from_ref(folder), opening)?))
    }
}
