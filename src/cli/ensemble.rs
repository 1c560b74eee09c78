use super::Output;
use super::flags::{Compute, DataFlag, ForceFlag};
use crate::api::Engine;
use crate::error::Result;
use crate::task::Question;
use clap::builder::PossibleValuesParser;
use graphburn_data::triples::QuerySet;
use std::path::PathBuf;

/// Combine runs on the same data by the ranks of their answers
#[derive(clap::Args)]
#[command(after_help = "Example:
  graphburn ensemble runs/transe runs/complex --split valid")]
pub struct Args {
    /// The runs' folders
    #[arg(value_name = "RUN", num_args = 2.., required = true)]
    runs: Vec<PathBuf>,
    /// The queries to answer [default: as `evaluate`, or as `predict` with --submission]
    #[arg(long, value_parser = PossibleValuesParser::new(QuerySet::NAMES))]
    split: Option<String>,
    /// On WikiKG90Mv2, keep the tails that training has, as published figures do
    #[arg(long)]
    include_known: bool,
    /// Write OGB's files for WikiKG90Mv2 into this folder
    #[arg(long, value_name = "DIR", required_if_eq_any = QuerySet::HIDDEN.map(|name| ("split", name)))]
    submission: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        let engine = self.compute.apply(engine);
        let submission = self.submission.map(|folder| self.force.destination(&folder));
        output.print(&engine.ensemble(
            &self.runs,
            &self.data.opening(),
            &Question {
                split: self.split,
                include_known: self.include_known,
                ..Question::default()
            },
            submission,
        )?)
    }
}
