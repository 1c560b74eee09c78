use super::flags::{self, Compute, DataFlag, ForceFlag, NamesFlag};
use super::table::{self, TableFile};
use super::{Output, submission::Submission};
use crate::config::Layers;
use crate::error::{Error, Result};
use crate::eval::Purpose;
use crate::gnn::Spread;
use crate::group::Workers;
use crate::job::{AnyTrained, Opening, Question};
use crate::link::{self, Known};
use crate::run::output::Guard;
use clap::{ArgGroup, builder::PossibleValuesParser};
use graphburn_data::table::Format;
use graphburn_data::triples::{Exam, wikikg};
use serde_json::json;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

/// Predict the missing ends of triples, the labels of nodes or graphs, new links, or next values
#[derive(clap::Args)]
#[command(group(ArgGroup::new("source").args(["queries", "split", "score", "near"]).conflicts_with_all(["head", "relation", "tail"])))]
#[command(after_help = "Examples:
  graphburn predict runs/drugs --head aspirin --relation treats
  graphburn predict runs/drugs --score candidates.csv --out scores.csv
  graphburn predict runs/drugs --near Aspirin --names drug-names.csv
  graphburn predict runs/molecules --data new-molecules --out predictions.csv")]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// Predict tails for this head, or links for this node
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    head: Option<String>,
    /// Predict heads for this tail; with --head too, score that triple
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    tail: Option<String>,
    /// The relation between them
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    relation: Option<String>,
    /// A table of head, relation and tail, with `?` or nothing for the end to predict; or of pairs of nodes
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// A table of whole triples to score
    #[arg(long, value_name = "FILE")]
    score: Option<PathBuf>,
    /// Say how either table, or else --data, is laid out, such as data.columns=[3,2,1]
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// List the entities whose embeddings are nearest to this one's
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    near: Option<String>,
    /// Answer the queries of a split
    #[arg(long, value_parser = PossibleValuesParser::new(Exam::NAMES))]
    split: Option<String>,
    /// Write OGB's files for WikiKG90Mv2 into this folder [default --split: both test splits]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["head", "tail", "relation", "queries", "score", "near", "top", "out"])]
    submission: Option<PathBuf>,
    /// Answers for each query
    #[arg(long, value_name = "K", default_value = "10")]
    top: NonZeroUsize,
    /// Also give answers that the data already holds
    #[arg(long)]
    include_known: bool,
    /// Write the answers to a .csv, .tsv or .parquet file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    names: NamesFlag,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let workers = self.compute.open(output.peers)?;
        let layout = flags::layout("predict", &self.set)?;
        let tables = Vec::from_iter([&self.queries, &self.score].into_iter().flatten().cloned());
        let opening = Opening {
            layout: if tables.is_empty() { layout.into() } else { Vec::new() },
            purpose: Purpose::Predict,
            ..self.names.add_to(self.data.opening())
        };
        let mut trained = AnyTrained::open(&self.run, &opening, Spread::over(&workers))?;
        let guard = || -> Result<_> {
            let inputs = opening.inputs(std::slice::from_ref(&self.run))?;
            Ok(self.force.guard([inputs, tables].concat()))
        };
        if let Some(folder) = &self.submission {
            return self.submit(&trained, folder, guard()?, &workers, output);
        }
        let out = self.out.as_deref().map(|path| TableFile::new(path, guard()?)).transpose()?;
        let names = trained.read_names()?;
        let question = Question {
            head: self.head.as_deref(),
            relation: self.relation.as_deref(),
            tail: self.tail.as_deref(),
            queries: self.queries.as_deref(),
            score: self.score.as_deref(),
            format: self.format(&trained)?,
            near: self.near.as_deref(),
            split: self.split.as_deref(),
            top: self.top.get(),
            include_known: self.include_known,
        };
        let answers = question.answer(&trained, &workers)?;
        let answers = names.iter().fold(answers, |answers, names| answers.named(names));
        table::deliver(&answers, out.as_ref(), output)
    }

    fn format(&self, trained: &AnyTrained) -> Result<Format> {
        let given = Layers::default().assignments(&self.set)?.resolve()?.data.format();
        let familiar_columns = trained.config().data.columns.clone().unwrap_or_default();
        Ok(Format { familiar_columns, ..given })
    }

    fn submit(
        &self,
        trained: &AnyTrained,
        folder: &Path,
        guard: Guard,
        workers: &Workers,
        output: Output,
    ) -> Result<()> {
        let AnyTrained::Triples(trained) = trained else {
            return Err(Error::Input("this run takes no --submission".into()));
        };
        let submission =
            Submission::new(&trained.data, self.split.as_deref(), folder, guard, "predict")?;
        let known = Known::included_if(self.include_known);
        let answers = trained.complete(&submission.exam.queries, wikikg::TOP, known, workers)?;
        let files =
            if output.is_lead() { submission.write(&link::ids(answers))? } else { Vec::new() };
        output.print(&json!({ "files": files }), || format!("wrote {}", files.join(" and ")))
    }
}
