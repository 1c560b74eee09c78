//! The missing ends of triples, the scores of whole ones, and the entities near another.

use super::Question;
use super::table::{Cell, Table};
use crate::display::Display;
use crate::error::{Error, Result};
use crate::group::Workers;
use crate::job::Trained;
use crate::link::{Known, Scored};
use crate::stop::Stop;
use graphburn_data::triples::{Exam, Graph, KnownAnswers, Query, Triple};

impl Trained<Graph> {
    /// The best `top` entities of each query.
    pub fn complete(
        &self,
        queries: &[Query],
        top: usize,
        known: Known,
        workers: &Workers,
    ) -> Result<Vec<Scored>> {
        workers.run(|worker| {
            let (task, weights) = self.model(worker)?;
            task.predict(
                &weights,
                queries,
                top,
                known,
                Display::watch("predicting", &Stop::default()),
            )
        })
    }

    /// The score that each triple has as the answer to its tail query.
    pub fn scores(&self, triples: &[Triple], workers: &Workers) -> Result<Vec<f32>> {
        let (queries, answers) = triples.iter().map(|&triple| Query::of(triple)[0]).unzip();
        let worker = workers.alone();
        let (task, weights) = self.model(&worker)?;
        task.score_answers(&weights, &Exam { queries, answers, ..Exam::default() })
    }

    pub fn nearest(&self, label: &str, top: usize, workers: &Workers) -> Result<Scored> {
        let (entity, worker) = (
            self.data.entities.find_asked("entity", label).map_err(Error::Input)?,
            workers.alone(),
        );
        let (task, weights) = self.model(&worker)?;
        task.nearest(&weights, entity, top, Display::watch("searching", &Stop::default()))
    }
}

impl Question<'_> {
    pub(super) fn ask_triples<'a>(
        &self,
        trained: &'a Trained<Graph>,
        workers: &Workers,
    ) -> Result<Table<'a>> {
        let graph = &trained.data;
        let queries = match *self {
            Self { near: Some(label), .. } => {
                return Ok(neighbours(graph, trained.nearest(label, self.top, workers)?));
            }
            Self { score: Some(path), .. } => return scores(trained, &graph.read_triples(path, &self.format)?, workers),
            Self { head: Some(head), relation: Some(relation), tail: Some(tail), .. } => {
                let triple = graph.triple([head, relation, tail]).map_err(Error::Input)?;
                return scores(trained, &[triple], workers);
            }
            Self { queries: Some(path), .. } => Ok(graph.read_queries(path, &self.format)?),
            Self { split: Some(split), .. } => graph.exam(split, None).map(|exam| exam.queries),
            Self { relation: Some(relation), head, tail, .. } => {
                graph.query(head, relation, tail).map(|query| vec![query])
            }
            _ => Err("ask with --head or --tail and --relation, or with --queries, --split, --score or --near".into()),
        };
        let (queries, known) =
            (queries.map_err(Error::Input)?, Known::included_if(self.include_known));
        Ok(completions(graph, &queries, trained.complete(&queries, self.top, known, workers)?))
    }
}

fn completions<'a>(graph: &'a Graph, queries: &[Query], answers: Vec<Scored>) -> Table<'a> {
    let mut table = Table::new(["head", "relation", "tail", "score", "rank", "query"]);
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

fn scores<'a>(
    trained: &'a Trained<Graph>,
    triples: &[Triple],
    workers: &Workers,
) -> Result<Table<'a>> {
    let (graph, mut table) =
        (&trained.data, Table::new(["head", "relation", "tail", "score", "known"]));
    table.shown = vec![3, 4, 0, 1, 2];
    let queries = Vec::from_iter(triples.iter().map(|&triple| Query::of(triple)[0].0));
    let KnownAnswers { ids, spans } = KnownAnswers::collect(&queries, graph.known());
    for ((&triple, score), span) in triples.iter().zip(trained.scores(triples, workers)?).zip(spans)
    {
        let is_known =
            ids[span.start as usize..span.end as usize].binary_search(&triple[2]).is_ok();
        table.cells.extend(graph.labels(triple).map(Cell::Text));
        table.cells.extend([Cell::Number(score), Cell::Flag(is_known)]);
    }
    Ok(table)
}

fn neighbours(graph: &Graph, nearest: Scored) -> Table<'_> {
    let row = |(rank, (entity, cosine))| {
        [Cell::Text(graph.entities.label(entity)), Cell::Number(cosine), Cell::Count(rank)]
    };
    let cells = (1..).zip(nearest).flat_map(row).collect();
    Table { cells, shown: vec![2, 1, 0], ..Table::new(["entity", "cosine", "rank"]) }
}
