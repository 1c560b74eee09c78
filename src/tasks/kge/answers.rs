//! The missing ends of triples, the scores of whole ones, and the entities near another.

use super::predictor::KgePredictor;
use crate::error::{Error, Result};
use crate::eval::Scored;
use crate::task::{Answer, Cell, Known, Question, Ranker};
use graphburn_data::triples::{Asked, Graph, KnownAnswers, Query, QuerySet, Triple};

impl KgePredictor {
    pub(super) fn answer_question(&self, question: &Question) -> Result<Answer<'_>> {
        let graph = self.graph();
        let format = || question.format(&self.model.settings.config);
        let asked = Asked { graph, metagraphs: self.model.metagraphs.as_deref() };
        let queries = match question {
            Question { near: Some(label), .. } => return self.neighbours(label, question.top),
            Question { score: Some(path), .. } => {
                return self.scores(&asked.read_triples(path, &format()?)?);
            }
            Question { triples, .. } if !triples.is_empty() => {
                let ids =
                    |labels: &[String; 3]| asked.triple(labels.each_ref().map(String::as_str));
                let triples = triples.iter().map(ids).collect::<Result<Vec<_>, _>>();
                return self.scores(&triples.map_err(Error::input)?);
            }
            Question { head: Some(head), relation: Some(relation), tail: Some(tail), .. } => {
                return self
                    .scores(&[asked.triple([head, relation, tail]).map_err(Error::input)?]);
            }
            Question { queries: Some(path), .. } => asked.read_queries(path, &format()?)?,
            Question { split: Some(split), .. } => {
                graph.query_set(split, None).map_err(Error::input)?.queries
            }
            Question { relation: Some(relation), head, tail, .. } => {
                vec![
                    asked
                        .query(head.as_deref(), relation, tail.as_deref())
                        .map_err(Error::input)?,
                ]
            }
            _ => {
                return Err(Error::input(
                    "ask with --head or --tail and --relation, or with --queries, --split, --score or --near",
                ));
            }
        };
        let known = Known::included_if(question.include_known);
        Ok(completions(graph, &queries, self.complete(&queries, question.top, known)?))
    }

    /// The score that each triple has as the answer to its tail query.
    fn scores(&self, triples: &[Triple]) -> Result<Answer<'_>> {
        let graph = self.graph();
        let (queries, answers) = triples.iter().map(|&triple| Query::of(triple)[0]).unzip();
        let query_set = QuerySet { queries, answers, ..QuerySet::default() };
        let scores = self.model.score_answers(&self.weights, &query_set)?;
        let KnownAnswers { ids, spans } = KnownAnswers::collect(&query_set.queries, graph.known());
        let mut answer = Answer::new(["head", "relation", "tail", "score", "known"]);
        answer.shown = vec![3, 4, 0, 1, 2];
        for ((&triple, score), span) in triples.iter().zip(scores).zip(spans) {
            let is_known =
                ids[span.start as usize..span.end as usize].binary_search(&triple[2]).is_ok();
            answer.cells.extend(graph.labels(triple).map(Cell::Text));
            answer.cells.extend([Cell::Number(score), Cell::Flag(is_known)]);
        }
        Ok(answer)
    }

    fn neighbours(&self, label: &str, top: usize) -> Result<Answer<'_>> {
        let entities = &self.graph().entities;
        let entity =
            entities.find_asked("entity", label, &Default::default()).map_err(Error::input)?;
        let watch = self.model.worker.monitor.watch("searching");
        let nearest = self.model.nearest(&self.weights, entity, top, watch)?;
        let row = |(rank, (entity, cosine))| {
            [Cell::Text(entities.label(entity)), Cell::Number(cosine), Cell::Count(rank)]
        };
        let cells = (1..).zip(nearest).flat_map(row).collect();
        Ok(Answer { cells, shown: vec![2, 1, 0], ..Answer::new(["entity", "cosine", "rank"]) })
    }
}

fn completions<'a>(graph: &'a Graph, queries: &[Query], answers: Vec<Scored>) -> Answer<'a> {
    let mut table = Answer::new(["head", "relation", "tail", "score", "rank", "query"]);
    table.shown = vec![4, 3, 0, 1, 2];
    for ((number, query), answers) in (1..).zip(queries).zip(answers) {
        if answers.is_empty() {
            tracing::warn!(
                "every entity is a known answer of query {number}; --include-known shows them"
            );
        }
        for (rank, (entity, score)) in (1..).zip(answers) {
            table.cells.extend(graph.labels(query.completed(entity)).map(Cell::Text));
            table.cells.extend([Cell::Number(score), Cell::Count(rank), Cell::Count(number)]);
        }
    }
    table
}
