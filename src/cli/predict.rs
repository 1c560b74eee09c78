use super::flags::{Compute, DataFlag, NamesFlag};
use super::{Output, submission::Submission, table};
use crate::config::Layers;
use crate::error::{Error, Result};
use crate::gnn::Spread;
use crate::group::Workers;
use crate::job::{AnyTrained, Question};
use crate::link::{self, Known};
use clap::{ArgGroup, builder::PossibleValuesParser};
use graphburn_data::table::Format;
use graphburn_data::triples::{Exam, wikikg};
use serde_json::json;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

const LAYOUT_KEYS: [&str; 4] = ["data.separator", "data.header", "data.skip_rows", "data.columns"];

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
    /// Say how either table is laid out, such as data.columns=[3,2,1]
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
    /// Write the answers to a CSV file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    names: NamesFlag,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let (workers, opening) =
            (self.compute.open(output.peers)?, self.names.add_to(self.data.opening()));
        let mut trained = AnyTrained::open(&self.run, &opening, Spread::over(&workers))?;
        if let Some(folder) = &self.submission {
            return self.submit(&trained, folder, &workers, output);
        }
        self.out.as_deref().map_or(Ok(()), |out| self.spare_inputs(out, &trained))?;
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
        table::deliver(&answers, self.out.as_deref(), output)
    }

    fn format(&self, trained: &AnyTrained) -> Result<Format> {
        let is_layout = |set: &&String| LAYOUT_KEYS.iter().any(|key| set.trim().starts_with(key));
        if let Some(other) = self.set.iter().find(|set| !is_layout(set)) {
            let keys = LAYOUT_KEYS.join(", ");
            return Err(Error::Input(format!("--set {other}: predict takes only {keys}")));
        }
        let given = Layers::default().assignments(&self.set)?.resolve()?.data.format();
        let familiar_columns = trained.config().data.columns.clone().unwrap_or_default();
        Ok(Format { familiar_columns, ..given })
    }

    fn submit(
        &self,
        trained: &AnyTrained,
        folder: &Path,
        workers: &Workers,
        output: Output,
    ) -> Result<()> {
        let AnyTrained::Triples(trained) = trained else {
            return Err(Error::Input("this run takes no --submission".into()));
        };
        let submission = Submission::new(&trained.data, self.split.as_deref(), folder)?;
        let known = Known::included_if(self.include_known);
        let answers = trained.complete(&submission.exam.queries, wikikg::TOP, known, workers)?;
        let files =
            if output.is_lead() { submission.write(&link::ids(answers))? } else { Vec::new() };
        output.print(&json!({ "files": files }), || format!("wrote {}", files.join(" and ")))
    }

    /// Of the files in the folders of the data and of the run, only earlier answers may be replaced.
    fn spare_inputs(&self, out: &Path, trained: &AnyTrained) -> Result<()> {
        let Some(target) = out.canonicalize().ok().filter(|out| out.is_file()) else {
            return Ok(());
        };
        let data = &trained.config().data;
        let is_target = |path: &Path| path.canonicalize().is_ok_and(|path| path == target);
        let beside = [&data.nodes, &data.edges, &data.graphs, &data.features].into_iter().flatten();
        let mut named = beside.map(|name| data.path.with_file_name(name)).chain(data.names.clone());
        let is_inside =
            |folder: &Path| folder.canonicalize().is_ok_and(|folder| target.starts_with(folder));
        let kind = if [&self.queries, &self.score].into_iter().flatten().any(|path| is_target(path))
        {
            "queries"
        } else if is_target(&data.path)
            || named.any(|path| is_target(&path))
            || is_inside(&data.path) && !table::holds_answers(&target)
        {
            "data"
        } else if is_inside(&self.run) && !table::holds_answers(&target) {
            "run"
        } else {
            return Ok(());
        };
        Err(Error::in_file(
            out,
            format!("the answers would overwrite the {kind}; choose another --out"),
        ))
    }
}
