use super::trained::{DataFlag, Trained};
use super::{Output, compute::Compute, submission::Submission};
use crate::display::Display;
use crate::error::{Error, Result};
use crate::files;
use crate::link::{self, Known};
use crate::stop::Stop;
use clap::{ArgGroup, builder::PossibleValuesParser};
use graphburn_data::triples::{Exam, Graph, Query, read_queries, wikikg};
use serde::Serialize;
use serde_json::json;
use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

/// Find the most likely tails or heads
#[derive(clap::Args)]
#[command(group(ArgGroup::new("question").required(true).multiple(true).args(["head", "tail", "queries", "split", "submission"])))]
#[command(group(ArgGroup::new("source").args(["head", "tail", "queries", "split"])))]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// Predict tails for this head
    #[arg(long, value_name = "LABEL", requires = "relation", allow_hyphen_values = true)]
    head: Option<String>,
    /// Predict heads for this tail
    #[arg(long, value_name = "LABEL", requires = "relation", allow_hyphen_values = true)]
    tail: Option<String>,
    /// The relation between them
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["queries", "split"], allow_hyphen_values = true)]
    relation: Option<String>,
    /// A table of head, relation and tail, with `?` or nothing for the end to predict
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// Answer the queries of a split
    #[arg(long, value_parser = PossibleValuesParser::new(Exam::NAMES))]
    split: Option<String>,
    /// Write OGB's files for WikiKG90Mv2 into this folder [default --split: both test splits]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["head", "tail", "relation", "queries", "top", "out"])]
    submission: Option<PathBuf>,
    /// Answers for each query
    #[arg(long, value_name = "K", default_value = "10")]
    top: NonZeroUsize,
    /// Also give answers that the data already holds
    #[arg(long)]
    include_known: bool,
    /// Write the answers to a CSV file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

#[derive(Serialize)]
struct Prediction<'a> {
    head: Cow<'a, str>,
    relation: Cow<'a, str>,
    tail: Cow<'a, str>,
    score: f32,
    /// Its place among its query's answers, from 1.
    rank: usize,
    /// The query's place among the queries, from 1.
    query: usize,
}

#[derive(Serialize)]
struct Report<'a> {
    predictions: &'a [Prediction<'a>],
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        if let (Some(queries), Some(out)) = (&self.queries, &self.out)
            && out
                .canonicalize()
                .is_ok_and(|out| queries.canonicalize().is_ok_and(|queries| queries == out))
        {
            return Err(Error::in_file(
                out,
                "the answers would overwrite the queries; choose another --out",
            ));
        }
        let (trained, processor) = (Trained::open(&self.run, &self.data)?, self.compute.open()?);
        let (graph, known, stop) =
            (&trained.graph, Known::included_if(self.include_known), Stop::default());
        let predict = |queries: &[Query], top| {
            let (task, weights) = trained.model(&processor)?;
            task.predict(&weights, queries, top, known, Display::watch("predicting", &stop))
        };
        if let Some(folder) = &self.submission {
            let submission = Submission::new(graph, self.split.as_deref(), folder)?;
            let files =
                submission.write(&link::ids(predict(&submission.exam.queries, wikikg::TOP)?))?;
            return output
                .print(&json!({ "files": files }), || format!("wrote {}", files.join(" and ")));
        }
        let queries = self.queries(graph)?;
        let answers = predict(&queries, self.top.get())?;

        let mut predictions = Vec::new();
        for ((number, query), answers) in (1..).zip(queries).zip(answers) {
            if answers.is_empty() {
                tracing::warn!(
                    "every entity is a known answer of query {number}; --include-known shows them"
                );
            }
            for (rank, (entity, score)) in (1..).zip(answers) {
                let [head, relation, tail] = graph.labels(query.completed(entity));
                predictions.push(Prediction { head, relation, tail, score, rank, query: number });
            }
        }
        if let Some(out) = &self.out {
            write_csv(out, &predictions)?;
        }
        output.print(&Report { predictions: &predictions }, || match &self.out {
            Some(out) => format!("wrote {} predictions to {}", predictions.len(), out.display()),
            None => table(&predictions),
        })
    }

    fn queries(&self, graph: &Graph) -> Result<Vec<Query>> {
        let relation = self.relation.as_deref().unwrap_or_default();
        match (&self.queries, &self.split) {
            (Some(path), _) => return Ok(read_queries(path, graph)?),
            (_, Some(split)) => graph.exam(split, None).map(|exam| exam.queries),
            _ => graph
                .query(self.head.as_deref(), relation, self.tail.as_deref())
                .map(|query| vec![query]),
        }
        .map_err(Error::Input)
    }
}

fn table(predictions: &[Prediction]) -> String {
    let cells = |p: &Prediction| {
        [
            p.rank.to_string(),
            format!("{:.4}", p.score),
            p.head.to_string(),
            p.relation.to_string(),
            p.tail.to_string(),
        ]
    };
    let header = ["rank", "score", "head", "relation", "tail"].map(String::from);
    super::aligned([header].into_iter().chain(predictions.iter().map(cells)))
}

fn write_csv(path: &Path, predictions: &[Prediction]) -> Result<()> {
    files::replace(path, |file| {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(file);
        writer.write_record(["head", "relation", "tail", "score", "rank", "query"])?;
        for p in predictions {
            writer.serialize((
                [&p.head, &p.relation, &p.tail].map(|label| inert(label)),
                p.score,
                p.rank,
                p.query,
            ))?;
        }
        writer.flush()
    })
}

/// A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first.
fn inert(label: &str) -> Cow<'_, str> {
    let is_number = label.parse::<f64>().is_ok_and(f64::is_finite);
    if label.starts_with(['=', '+', '-', '@']) && !is_number {
        format!("'{label}").into()
    } else {
        label.into()
    }
}
