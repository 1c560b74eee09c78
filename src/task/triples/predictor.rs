//! A trained model of triples, ready for questions.

use super::evaluation::Choice;
use super::{Evidence, TripleModel};
use crate::error::{Error, Result};
use crate::eval::{Metrics, Scored};
use crate::observer::Watch;
use crate::report::{Findings, Section, WorstRelations};
use crate::store::Weights;
use crate::task::{
    Answer, Chosen, Evaluation, EvaluationRequest, Field, Form, Known, Predictor, Question, Ranker,
};
use graphburn_data::triples::{Focus, Graph, Query, QuerySet, Split};
use graphburn_data::{Labels, Names};
use std::path::Path;

/// The multiplications that a report may spend on a split, so that a page takes seconds.
const REPORT_WORK: u64 = 1 << 39;
const LEAST_SAMPLE: usize = 200;

pub struct TriplePredictor {
    pub model: Box<dyn TripleModel>,
    pub weights: Weights,
}

impl Predictor for TriplePredictor {
    fn has_examples(&self, split: Split) -> bool {
        !self.model.data().graph.triples(split).is_empty()
    }

    fn evaluate(&self, request: &EvaluationRequest) -> Result<Evaluation> {
        let Self { model, weights } = self;
        let data = model.data();
        let split = request.named_split()?.map_or(data.graph.last_answered(), Split::name);
        let side = request.side.unwrap_or(data.focus.side);
        let focus = match &request.relation[..] {
            [] => Focus { side, ..data.focus.clone() },
            labels => Focus::new(&data.graph, labels, side).map_err(Error::input)?,
        };
        let measure = |focus: &Focus| -> Result<_> {
            let query_set = data.query_set(split, focus, request.sample.map(Into::into))?;
            let known = Known::included_if(request.include_known);
            let exam = data.exam(&query_set, request.candidates.as_ref(), known)?;
            let ranks =
                model.ranks(weights, &exam, &mut model.worker().monitor.watch("ranking"))?;
            let relations = match request.by_relation {
                true => ranks.by_relation(&exam.query_set, &data.graph.relations),
                false => Vec::new(),
            };
            let question = focus.describe(&data.graph);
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

    fn answer_alike(&self, questions: &[&Question]) -> Result<Vec<Result<Answer<'_>>>> {
        Ok(self.answer_queries(questions))
    }

    fn most_rows(&self, question: &Question) -> usize {
        let data = self.model.data();
        let count = |split: &String| {
            data.graph.queries_about(split, &data.focus, None).map_or(1, |all| all.queries.len())
        };
        let queries = question.split.as_ref().map_or(1, count);
        queries.saturating_mul(question.top).max(question.triples.len())
    }

    fn form(&self) -> Form<'_> {
        let Graph { entities, relations, .. } = self.graph();
        let field = |(name, labels)| Field { name, title: name, labels };
        let mut fields =
            Vec::from([("head", entities), ("relation", relations), ("tail", entities)].map(field));
        if self.model.has_embeddings() {
            fields.push(Field { name: "near", title: "or entities like", labels: entities });
        }
        let prompt = "Give a relation and one of its ends to predict the other, or both ends to score the triple.";
        Form { prompt: prompt.into(), fields, ranks: true }
    }

    fn explains(&self) -> bool {
        self.model.explains()
    }

    fn ids(&self) -> Option<&Labels> {
        Some(&self.model.data().graph.entities)
    }

    fn export_files(&self) -> &'static [&'static str] {
        self.model.export_files()
    }

    fn export(&self, folder: &Path) -> Result<()> {
        match self.model.worker().group.is_lead() {
            true => self.model.export(&self.weights, folder),
            false => Ok(()),
        }
    }

    fn findings(&self, splits: &[Split], names: &Names) -> Result<Findings> {
        let data = self.model.data();
        let sample = self.model.affordable_triples(REPORT_WORK).max(LEAST_SAMPLE);
        let asked =
            data.focus.describe(&data.graph).unwrap_or("the missing ends of triples".into());
        let question = Some(format!("Which entities are {asked}?"));
        let mut findings = Findings { question, metrics: Vec::new(), sections: Vec::new() };
        for split in splits {
            let evaluation = self.evaluate(&EvaluationRequest {
                split: Some(split.name().into()),
                sample: sample.try_into().ok(),
                by_relation: findings.metrics.is_empty(),
                ..EvaluationRequest::default()
            })?;
            if !evaluation.relations.is_empty() {
                let table = WorstRelations { relations: &evaluation.relations, names };
                findings
                    .sections
                    .push(Section::new(format!("The worst relations ({})", split.name()), table));
            }
            findings.metrics.push(evaluation.into());
        }
        findings.sections.extend(self.model.sections(&self.weights, names)?);
        Ok(findings)
    }

    fn ranker(&self) -> Option<&dyn Ranker> {
        Some(self)
    }
}

impl Ranker for TriplePredictor {
    fn graph(&self) -> &Graph {
        &self.model.data().graph
    }

    fn complete(&self, queries: &[Query], top: usize, known: Known) -> Result<Vec<Scored>> {
        let chosen = &Chosen::usual(&self.graph().entities);
        let choice = Choice { top, known, chosen, evidence: Evidence::Training };
        self.model.predict(
            &self.weights,
            queries,
            choice,
            &mut self.model.worker().monitor.watch("predicting"),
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
