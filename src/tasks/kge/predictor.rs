//! Trained embeddings, ready for questions.

use super::{KgeModel, export};
use crate::error::Result;
use crate::eval::Scored;
use crate::observer::Watch;
use crate::report::Findings;
use crate::store::Weights;
use crate::task::{Answer, Evaluation, EvaluationRequest, Known, Predictor, Question, Ranker};
use graphburn_data::triples::{Graph, Query, QuerySet, Split};
use graphburn_data::{Labels, Names};
use std::path::Path;

pub struct KgePredictor {
    pub model: KgeModel,
    pub weights: Weights,
}

impl Predictor for KgePredictor {
    fn has_examples(&self, split: Split) -> bool {
        !self.model.graph.triples(split).is_empty()
    }

    fn evaluate(&self, request: &EvaluationRequest) -> Result<Evaluation> {
        let Self { model, weights } = self;
        let split = request.named_split()?.map_or(model.graph.last_answered(), Split::name);
        let query_set = model.query_set(split, request.sample.map(Into::into))?;
        let known = Known::included_if(request.include_known);
        let ranks =
            model.ranks(weights, &query_set, known, model.worker.monitor.watch("ranking"))?;
        let relations = match request.by_relation {
            true => ranks.by_relation(&query_set, &model.graph.relations),
            false => Vec::new(),
        };
        Ok(Evaluation { split: split.into(), metrics: ranks.metrics(&query_set), relations })
    }

    fn answer(&self, question: &Question) -> Result<Answer<'_>> {
        self.answer_question(question)
    }

    fn ids(&self) -> Option<&Labels> {
        Some(&self.model.graph.entities)
    }

    fn export_files(&self) -> &'static [&'static str] {
        export::files(&self.model)
    }

    fn export(&self, folder: &Path) -> Result<()> {
        match self.model.worker.group.is_lead() {
            true => self.model.export(&self.weights, folder),
            false => Ok(()),
        }
    }

    fn findings(&self, splits: &[Split], names: &Names) -> Result<Findings> {
        self.report(splits, names)
    }

    fn ranker(&self) -> Option<&dyn Ranker> {
        Some(self)
    }
}

impl Ranker for KgePredictor {
    fn graph(&self) -> &Graph {
        &self.model.graph
    }

    fn complete(&self, queries: &[Query], top: usize, known: Known) -> Result<Vec<Scored>> {
        let watch = self.model.worker.monitor.watch("predicting");
        self.model.predict(&self.weights, queries, top, known, watch)
    }

    fn shortlists(
        &self,
        query_set: &QuerySet,
        known: Known,
        watch: &mut dyn Watch,
    ) -> Result<Vec<Vec<u32>>> {
        self.model.shortlists(&self.weights, query_set, known, watch)
    }
}
