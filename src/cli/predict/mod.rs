mod graphs;
mod links;
mod table;
mod temporal;
mod triples;

use super::trained::{AnyTrained, DataFlag};
use super::{Output, compute::Compute};
use crate::error::{Error, Result};
use crate::gnn::Spread;
use clap::{ArgGroup, builder::PossibleValuesParser};
use graphburn_data::triples::{Exam, Split};
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Predict the missing ends of triples, the labels of nodes or graphs, new links, or next values
#[derive(clap::Args)]
#[command(group(ArgGroup::new("source").args(["head", "tail", "queries", "split"])))]
#[command(after_help = "Examples:
  graphburn predict runs/drugs --head aspirin --relation treats
  graphburn predict runs/molecules --data new-molecules --out predictions.csv")]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// Predict tails for this head, or links for this node
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    head: Option<String>,
    /// Predict heads for this tail
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    tail: Option<String>,
    /// The relation between them
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["queries", "split"], allow_hyphen_values = true)]
    relation: Option<String>,
    /// A table of head, relation and tail, with `?` or nothing for the end to predict; or of pairs of nodes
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

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let workers = self.compute.open(output.peers)?;
        let trained = AnyTrained::open(&self.run, &self.data, Spread::over(&workers))?;
        let out = self.out.as_ref().and_then(|out| out.canonicalize().ok());
        let is_out = |path: &PathBuf| out.is_some() && path.canonicalize().ok() == out;
        if let Some(input) = self.queries.iter().chain(&trained.files()).find(|path| is_out(path)) {
            let kind = if self.queries.as_ref() == Some(input) { "queries" } else { "data" };
            return Err(Error::in_file(
                input,
                format!("the answers would overwrite the {kind}; choose another --out"),
            ));
        }
        match trained {
            AnyTrained::Triples(trained) => self.complete_triples(&trained, &workers, output),
            AnyTrained::Graphs(trained) => self.predict_graphs(&trained, &workers, output),
            AnyTrained::Temporal(trained) => self.predict_future(&trained, &workers, output),
        }
    }

    /// Those that a network has no use for. Links that are not `mutual` have a source.
    fn refuse_flags(&self, is_links: bool, is_mutual: bool) -> Result<()> {
        let flags = [
            ("--relation", self.relation.is_some()),
            ("--submission", self.submission.is_some()),
            ("--queries", self.queries.is_some() && !is_links),
            ("--head", self.head.is_some() && !is_links),
            ("--tail", self.tail.is_some() && !(is_links && is_mutual)),
            ("--split", self.split.is_some() && is_links),
        ];
        match flags.iter().find(|(_, is_amiss)| *is_amiss) {
            Some((flag, _)) => Err(Error::Input(format!(
                "this run takes no {flag}; `predict RUN --out FILE.csv` answers for all of its data, or for --data"
            ))),
            None => Ok(()),
        }
    }

    fn named_split(&self) -> Result<Option<Split>> {
        let named = |name| {
            Split::named(name).ok_or_else(|| Error::Input(format!("this run has no split {name}")))
        };
        self.split.as_deref().map(named).transpose()
    }
}
