//! The library's `evaluate` and `predict`.

use super::{Engine, Error, in_pool};
use crate::error::Error::Input;
use crate::gnn::Spread;
use crate::group::Workers;
use crate::job::{AnyTrained, Evaluation, Opening, Question, Trained};
use crate::link::{Known, Scored};
use graphburn_data::triples::{Graph, Split};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;

/// The best model of a run, from [`Engine::open`] or [`Trainer::train`](super::Trainer::train). Where
/// the run has `data.names`, a name serves for a label too.
pub struct Model {
    trained: AnyTrained,
    workers: Workers,
}

impl Model {
    pub(super) fn open(engine: &Engine, folder: &Path) -> Result<Self, Error> {
        let opening = Opening { plugins: engine.plugins.clone(), ..Opening::default() };
        let mut trained = in_pool(|| AnyTrained::open(folder, &opening, Spread::ALONE))?;
        trained.read_names()?;
        Ok(Self { trained, workers: engine.workers()? })
    }

    /// The metrics of the split `"valid"` or `"test"`, such as `mrr` or `accuracy`.
    pub fn evaluate(&self, split: &str) -> Result<BTreeMap<String, f64>, Error> {
        let known = Split::named(split).filter(|&split| split != Split::Train);
        let split =
            known.ok_or_else(|| Input(format!("expected valid or test, found `{split}`")))?;
        let evaluation = Evaluation { split: Some(split.name()), ..Evaluation::default() };
        let metrics = in_pool(|| evaluation.run(&self.trained, &self.workers))?.metrics;
        Ok(metrics.values.into_iter().collect())
    }

    /// The `top` tails that the graph lacks, with their scores, the best first.
    pub fn tails(
        &self,
        head: &str,
        relation: &str,
        top: usize,
    ) -> Result<Vec<(String, f32)>, Error> {
        self.complete([Some(head), None], relation, top)
    }

    /// The same for heads.
    pub fn heads(
        &self,
        relation: &str,
        tail: &str,
        top: usize,
    ) -> Result<Vec<(String, f32)>, Error> {
        self.complete([None, Some(tail)], relation, top)
    }

    /// The score of each head, relation and tail. A higher one is more plausible.
    pub fn scores(&self, triples: &[[&str; 3]]) -> Result<Vec<f32>, Error> {
        let trained = self.embeddings()?;
        let triples = triples.iter().map(|&labels| trained.data.triple(labels).map_err(Input));
        let triples = triples.collect::<Result<Vec<_>, _>>()?;
        in_pool(|| trained.scores(&triples, &self.workers))
    }

    /// The `top` other entities by the cosine of their embeddings, the nearest first.
    pub fn nearest(&self, entity: &str, top: usize) -> Result<Vec<(String, f32)>, Error> {
        let trained = self.embeddings()?;
        in_pool(|| {
            Ok(labelled(&trained.data, trained.nearest(entity, top.max(1), &self.workers)?, top))
        })
    }

    /// What a graph network says of all of its data: the `predictions` of `graphburn predict --json`.
    pub fn predictions(&self) -> Result<Vec<Value>, Error> {
        let question = Question { top: 10, ..Question::default() };
        let table = in_pool(|| question.answer(&self.trained, &self.workers))?;
        let row = |cells: &[_]| {
            table.header.iter().zip(cells).map(|(name, cell)| (name.clone(), json!(cell))).collect()
        };
        Ok(table.rows().map(row).collect())
    }

    fn complete(
        &self,
        [head, tail]: [Option<&str>; 2],
        relation: &str,
        top: usize,
    ) -> Result<Vec<(String, f32)>, Error> {
        let trained = self.embeddings()?;
        let query = trained.data.query(head, relation, tail).map_err(Input)?;
        let answers =
            in_pool(|| trained.complete(&[query], top.max(1), Known::Excluded, &self.workers))?;
        Ok(labelled(&trained.data, answers.concat(), top))
    }

    fn embeddings(&self) -> Result<&Trained<Graph>, Error> {
        match &self.trained {
            AnyTrained::Triples(trained) => Ok(trained),
            _ => Err(Input(
                "this run is a graph network, which has predictions and no triples".into(),
            )
            .into()),
        }
    }
}

fn labelled(graph: &Graph, scored: Scored, top: usize) -> Vec<(String, f32)> {
    scored
        .into_iter()
        .take(top)
        .map(|(id, score)| (graph.entities.label(id).into(), score))
        .collect()
}
