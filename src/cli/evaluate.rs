use super::trained::{DataFlag, Trained};
use super::{Output, compute::Compute};
use crate::display::Display;
use crate::error::Result;
use crate::link::Known;
use crate::stop::Stop;
use clap::builder::PossibleValuesParser;
use graphburn_data::triples::Exam;
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Print a run's MRR and Hits@k, by the rule of its data set
#[derive(clap::Args)]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// The triples to rank [default: test, or valid if the test answers are hidden]
    #[arg(long, value_parser = PossibleValuesParser::new(&Exam::NAMES[..2]))]
    split: Option<String>,
    /// Rank only so many triples, chosen by the run's seed
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// Let training tails take places in WikiKG90Mv2's top 10
    #[arg(long)]
    include_known: bool,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let (trained, processor) = (Trained::open(&self.run, &self.data)?, self.compute.open()?);
        let split = self.split.as_deref().unwrap_or(trained.graph.last_answered());
        let (task, weights) = trained.model(&processor)?;
        let (exam, stop) = (task.exam(split, self.sample.map(Into::into))?, Stop::default());
        let known = Known::included_if(self.include_known);
        let metrics = task.evaluate(&weights, &exam, known, Display::watch("ranking", &stop))?;
        output.print(&metrics, || format!("{split}  {} {metrics}", metrics.rule))
    }
}
