//! The missing ends of triples, the scores of whole ones, and the entities near another.

use super::Evidence;
use super::evaluation::Choice;
use super::predictor::TriplePredictor;
use crate::error::{Error, Result};
use crate::eval::{Scored, Wanted};
use crate::task::{
    Answer, Cell, Chosen, Explanation, Fact, Known, Question, Ranker, answer_together,
};
use graphburn_data::triples::{Asked, Graph, KnownAnswers, Missing, Query, QuerySet, Triple, Walk};
use std::borrow::Cow;

const HOW_TO_ASK: &str =
    "ask with --head or --tail and --relation, or with --queries, --split, --score or --near";

impl TriplePredictor {
    pub(super) fn answer_question(&self, question: &Question) -> Result<Answer<'_>> {
        let graph = self.graph();
        let format = || question.format(&self.model.data().settings.config);
        let asked = self.asked();
        let relation = self.relation(question);
        let scores = |triples: &[Triple]| {
            question.refuse_candidates().and_then(|()| self.scores(triples, question))
        };
        let queries = match (question, relation.as_deref()) {
            (Question { near: Some(label), .. }, _) => return self.neighbours(label, question),
            (Question { score: Some(path), .. }, _) => {
                return scores(&asked.read_triples(path, &format()?)?);
            }
            (Question { triples, .. }, _) if !triples.is_empty() => {
                let ids =
                    |labels: &[String; 3]| asked.triple(labels.each_ref().map(String::as_str));
                let triples = triples.iter().map(ids).collect::<Result<Vec<_>, _>>();
                return scores(&triples.map_err(Error::input)?);
            }
            (Question { head: Some(head), tail: Some(tail), .. }, Some(relation)) => {
                return scores(&[asked.triple([head, relation, tail]).map_err(Error::input)?]);
            }
            (Question { queries: Some(path), .. }, _) => asked.read_queries(path, &format()?)?,
            (Question { split: Some(split), .. }, _) => {
                graph
                    .queries_about(split, &self.model.data().focus, None)
                    .map_err(Error::input)?
                    .queries
            }
            (Question { head, tail, .. }, Some(relation)) => {
                vec![
                    asked
                        .query(head.as_deref(), relation, tail.as_deref())
                        .map_err(Error::input)?,
                ]
            }
            _ => return Err(Error::input(HOW_TO_ASK)),
        };
        let evidence = if question.split.is_some() { Evidence::Training } else { Evidence::All };
        let (best, chosen) = self.best(&queries, question, evidence)?;
        let mut answer = completions(graph, &queries, &best).among(&chosen);
        if question.explain {
            let rows = queries
                .iter()
                .zip(&best)
                .flat_map(|(&query, own)| own.iter().map(move |&(id, _)| (query, id)));
            let (queries, answers) = rows.unzip();
            answer.paths = Some(
                self.explanations(&QuerySet { queries, answers, ..QuerySet::default() }, evidence)?,
            );
        }
        Ok(answer)
    }

    pub(super) fn answer_queries(&self, questions: &[&Question]) -> Vec<Result<Answer<'_>>> {
        let query = |question: &&Question| {
            self.model.worker().monitor.check()?;
            let relation = self.relation(question).ok_or_else(|| Error::input(HOW_TO_ASK))?;
            let query =
                self.asked().query(question.head.as_deref(), &relation, question.tail.as_deref());
            Ok(((), query.map_err(Error::input)?))
        };
        answer_together(questions.iter().map(query), |(), queries| {
            let (best, chosen) = self.best(queries, questions[0], Evidence::All)?;
            let table = |(&query, own)| completions(self.graph(), &[query], &[own]).among(&chosen);
            Ok(queries.iter().zip(best).map(table).collect())
        })
    }

    fn asked(&self) -> Asked<'_> {
        Asked { graph: self.graph(), metagraphs: self.model.data().metagraphs.as_deref() }
    }

    /// The relation of `question`. A run that was asked about one relation needs no word for it.
    fn relation<'a>(&'a self, question: &'a Question) -> Option<Cow<'a, str>> {
        let has_end = question.head.is_some() || question.tail.is_some();
        let usual = &self.model.data().focus.relations;
        let only = usual.first().filter(|_| has_end && usual.len() == 1);
        question
            .relation
            .as_deref()
            .map(Cow::from)
            .or(only.map(|&id| self.graph().relations.label(id)))
    }

    /// The best answers of `queries` as `question` asks for them, and what they were chosen among.
    fn best(
        &self,
        queries: &[Query],
        question: &Question,
        evidence: Evidence,
    ) -> Result<(Vec<Scored>, Chosen)> {
        let known = Known::included_if(question.include_known);
        let chosen = self.model.data().chosen(question.candidates.as_ref(), queries)?;
        let choice = Choice { top: question.top, known, chosen: &chosen, evidence };
        let watch = &mut self.model.worker().monitor.watch("predicting");
        Ok((self.model.predict(&self.weights, queries, choice, watch)?, chosen))
    }

    fn explanations(
        &self,
        query_set: &QuerySet,
        evidence: Evidence,
    ) -> Result<Vec<Vec<Explanation>>> {
        let walks = self.model.explain(&self.weights, query_set, evidence)?;
        let own = |(query, walks): (&Query, Vec<Walk>)| {
            walks.iter().map(|walk| explanation(self.graph(), query.anchor, walk)).collect()
        };
        Ok(query_set.queries.iter().zip(walks).map(own).collect())
    }

    /// The score that each triple has as the answer to its tail query.
    fn scores(&self, triples: &[Triple], question: &Question) -> Result<Answer<'_>> {
        let graph = self.graph();
        let (queries, answers) = triples.iter().map(|&triple| Query::of(triple)[0]).unzip();
        let query_set = QuerySet { queries, answers, ..QuerySet::default() };
        let scores = self.model.score_answers(&self.weights, &query_set, Evidence::All)?;
        let known = KnownAnswers::collect(&query_set.queries, graph.known());
        let mut answer = Answer::new(["head", "relation", "tail", "score", "known"]);
        answer.shown = vec![3, 4, 0, 1, 2];
        for (at, (&triple, score)) in triples.iter().zip(scores).enumerate() {
            let is_known = known.of(at).binary_search(&triple[2]).is_ok();
            answer.cells.extend(graph.labels(triple).map(Cell::Text));
            answer.cells.extend([Cell::Number(score), Cell::Flag(is_known)]);
        }
        answer.paths =
            question.explain.then(|| self.explanations(&query_set, Evidence::All)).transpose()?;
        Ok(answer)
    }

    fn neighbours(&self, label: &str, question: &Question) -> Result<Answer<'_>> {
        let entities = &self.graph().entities;
        let entity =
            entities.find_asked("entity", label, &Default::default()).map_err(Error::input)?;

        let asked =
            question.candidates.as_ref().map(|own| self.model.data().chosen(Some(own), &[]));
        let wanted = match (asked.transpose()?, entities.kinds()) {
            (None | Some(Chosen::All), _) => None,
            (Some(Chosen::Listed(ids)), _) => Some(ids),
            (Some(Chosen::Typed), Some(kinds)) => {
                Some(kinds.nodes(&[kinds.of[entity as usize]].into()))
            }
            (Some(Chosen::Typed), None) => {
                return Err(Error::input(
                    "--candidates typed needs a relation or kinds of entity, and --near has neither here",
                ));
            }
        };
        let wanted = wanted.map(|ids| Wanted::alike(ids, 1));
        let nearest = self.model.nearest(&self.weights, entity, question.top, wanted.as_ref())?;
        Ok(Answer::nearest("entity", entities, nearest))
    }
}

fn completions<'a>(graph: &'a Graph, queries: &[Query], answers: &[Scored]) -> Answer<'a> {
    let mut table = Answer::new(["head", "relation", "tail", "score", "rank", "query"]);
    table.shown = vec![4, 3, 0, 1, 2];
    for ((number, query), answers) in (1..).zip(queries).zip(answers) {
        if answers.is_empty() {
            tracing::warn!(
                "every candidate is a known answer of query {number}; --include-known shows them"
            );
        }
        for (rank, &(entity, score)) in (1..).zip(answers) {
            table.cells.extend(graph.labels(query.completed(entity)).map(Cell::Text));
            table.cells.extend([Cell::Number(score), Cell::Count(rank), Cell::Count(number)]);
        }
    }
    table
}

fn explanation(graph: &Graph, anchor: u32, walk: &Walk) -> Explanation {
    let fact = |from: &mut u32, &[kind, to]: &[u32; 2]| {
        let query = Query::along(std::mem::replace(from, to), kind);
        let labels = graph.labels(query.completed(to)).map(Into::into);
        Some(Fact { labels, is_reversed: query.missing == Missing::Head })
    };
    Explanation { weight: walk.weight, facts: walk.steps.iter().scan(anchor, fact).collect() }
}
