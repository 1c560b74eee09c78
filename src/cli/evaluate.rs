use super::trained::{AnyTrained, DataFlag};
use super::{Output, compute::Compute};
use crate::display::Display;
use crate::error::{Error, Result};
use crate::gnn::Spread;
use crate::link::Known;
use crate::stop::Stop;
use clap::builder::PossibleValuesParser;
use graphburn_data::triples::{Exam, Split};
use std::num::NonZeroUsize;
use std::path::PathBuf;

const OTHER_DATA: &str = "this is not the data that the run was trained on";

/// Print a run's metrics, by the rule of its data set
#[derive(clap::Args)]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// What to judge [default: test; valid if the test answers are hidden; all of new graphs]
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
        let workers = self.compute.open(output.peers)?;
        let trained = AnyTrained::open(&self.run, &self.data, Spread::over(&workers))?;
        let stop = Stop::default();
        let (split, metrics) = match &trained {
            AnyTrained::Triples(trained) => {
                let split = self.split.as_deref().unwrap_or(trained.data.last_answered());
                let known = Known::included_if(self.include_known);
                let metrics = workers.run(|worker| {
                    let (task, weights) = trained.model(worker)?;
                    let exam = task.exam(split, self.sample.map(Into::into))?;
                    task.evaluate(&weights, &exam, known, Display::watch("ranking", &stop))
                })?;
                (split, metrics)
            }
            _ if self.sample.is_some() || self.include_known => {
                return Err(Error::Input(
                    "--sample and --include-known are for knowledge graphs".into(),
                ));
            }
            AnyTrained::Graphs(trained) => {
                let is_new = trained.has_new_data()?;
                if is_new {
                    tracing::warn!("{OTHER_DATA}");
                }
                let is_all_unseen =
                    is_new && !trained.data.has_own_split && trained.data.targets().is_some();
                let split = self
                    .split
                    .as_deref()
                    .and_then(Split::named)
                    .or((!is_all_unseen).then_some(Split::Test));
                let metrics = workers.run(|worker| {
                    let (task, weights) = trained.model(worker)?;
                    task.evaluate(&weights, split, Display::watch("evaluating", &stop))
                })?;
                (split.map_or("all", Split::name), metrics)
            }
            AnyTrained::Temporal(trained) => {
                if trained.has_new_data()? {
                    tracing::warn!("{OTHER_DATA}");
                }
                let (split, worker) = (
                    self.split.as_deref().and_then(Split::named).unwrap_or(Split::Test),
                    workers.alone(),
                );
                let (task, weights) = trained.model(&worker)?;
                (split.name(), task.evaluate(&weights, split, Display::watch("evaluating", &stop))?)
            }
        };
        output.print(&metrics, || metrics.line(split))
    }
}
