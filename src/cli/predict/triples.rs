//! The missing ends of triples.

use super::Args;
use super::table::{Cell, Table};
use crate::cli::trained::Trained;
use crate::cli::{Output, submission::Submission};
use crate::display::Display;
use crate::error::{Error, Result};
use crate::group::Workers;
use crate::link::{self, Known};
use crate::stop::Stop;
use graphburn_data::triples::{Graph, Query, read_queries, wikikg};
use serde_json::json;

impl Args {
    pub(super) fn complete_triples(
        &self,
        trained: &Trained<Graph>,
        workers: &Workers,
        output: Output,
    ) -> Result<()> {
        let (graph, known) = (&trained.data, Known::included_if(self.include_known));
        let predict = |queries: &[Query], top| {
            workers.run(|worker| {
                let (task, weights) = trained.model(worker)?;
                task.predict(
                    &weights,
                    queries,
                    top,
                    known,
                    Display::watch("predicting", &Stop::default()),
                )
            })
        };
        if let Some(folder) = &self.submission {
            let submission = Submission::new(graph, self.split.as_deref(), folder)?;
            let answers = link::ids(predict(&submission.exam.queries, wikikg::TOP)?);
            let files = if output.is_lead() { submission.write(&answers)? } else { Vec::new() };
            return output
                .print(&json!({ "files": files }), || format!("wrote {}", files.join(" and ")));
        }
        let queries = self.queries(graph)?;
        let answers = predict(&queries, self.top.get())?;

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
        table.deliver(self.out.as_deref(), output)
    }

    fn queries(&self, graph: &Graph) -> Result<Vec<Query>> {
        match (&self.queries, &self.split, &self.relation) {
            (Some(path), ..) => return Ok(read_queries(path, graph)?),
            (_, Some(split), _) => graph.exam(split, None).map(|exam| exam.queries),
            (.., Some(relation)) => graph
                .query(self.head.as_deref(), relation, self.tail.as_deref())
                .map(|query| vec![query]),
            _ => {
                Err("ask with --head or --tail and --relation, or with --queries or --split".into())
            }
        }
        .map_err(Error::Input)
    }
}
