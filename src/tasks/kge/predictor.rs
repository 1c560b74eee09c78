//! Trained embeddings, ready for questions.

use super::{KgeModel, export};
use crate::error::{Error, Result};
use crate::eval::{Metrics, Scored};
use crate::observer::Watch;
use crate::report::Findings;
use crate::store::Weights;
use crate::task::{
    Answer, Chosen, Evaluation, EvaluationRequest, Known, Predictor, Question, Ranker,
};
use graphburn_data::triples::{Focus, Graph, Query, QuerySet, Split};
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
        let side = request.side.unwrap_or(model.focus.side);
        let focus = match &request.relation[..] {
            [] => Focus { side, ..model.focus.clone() },
            labels => Focus::new(&model.graph, labels, side).map_err(Error::input)?,
        };
        let measure = |focus: &Focus| -> Result<_> {
            let query_set = model.query_set(split, focus, request.sample.map(Into::into))?;
            let known = Known::included_if(request.include_known);
            let exam = model.exam(&query_set, request.candidates.as_ref(), known)?;
            let ranks = model.ranks(weights, &exam, model.worker.monitor.watch("ranking"))?;
            let relations = match request.by_relation {
                true => ranks.by_relation(&exam.query_set, &model.graph.relations),
                false => Vec::new(),
            };
            let question = focus.describe(&model.graph);
            let metrics = Metrics { question, ..ranks.metrics(&exam.query_set) };
            Ok(Evaluation { split: split.into(), metrics, relations })
        };
        let own = measure(&focus)?;
        // The run's own question comes with the figures of all queries.
        let is_runs =
            request.relation.is_empty() && request.side.is_none() && request.candidates.is_none();
        if !is_runs || own.metrics.question.is_none() {
            return Ok(own);
        }
        let all = measure(&Focus::default())?;
        Ok(Evaluation {
            metrics: Metrics { overall: Some(all.metrics.into()), ..own.metrics },
            ..all
        })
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
        self.model.predict(
            &self.weights,
            queries,
            top,
            known,
            &Chosen::usual(&self.graph().entities),
            watch,
        )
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
