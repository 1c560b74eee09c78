use super::flags::{self, Compute, DataFlag, NamesFlag};
use super::{Output, table};
use crate::error::{Error, Result};
use crate::gnn::Spread;
use crate::job::{AnyTrained, Evaluation, Opening, Verdict};
use crate::learner::Metrics;
use crate::link::RelationMetrics;
use clap::builder::PossibleValuesParser;
use graphburn_data::triples::Exam;
use serde::Serialize;
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Print a run's metrics, by the rule of its data set
#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphburn evaluate runs/drugs --split valid --by-relation
  graphburn evaluate runs/molecules --data new-molecules")]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// What to judge [default: test; valid if the test answers are hidden; all of --data that has no split]
    #[arg(long, value_parser = PossibleValuesParser::new(&Exam::NAMES[..2]))]
    split: Option<String>,
    /// Rank only so many triples, chosen by the run's seed
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// Let training tails take places in WikiKG90Mv2's top 10
    #[arg(long)]
    include_known: bool,
    /// Also give the metrics of each relation, the worst first
    #[arg(long)]
    by_relation: bool,
    /// Say how --data is laid out, such as data.header=true
    #[arg(long, value_name = "KEY=VALUE", requires = "data")]
    set: Vec<String>,
    #[command(flatten)]
    names: NamesFlag,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

#[derive(Serialize)]
struct Report<'a> {
    split: &'a str,
    #[serde(flatten)]
    metrics: Metrics,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    relations: Vec<RelationMetrics>,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let workers = self.compute.open(output.peers)?;
        let layout = flags::layout("evaluate", &self.set)?.into();
        let opening = Opening { layout, ..self.names.add_to(self.data.opening()) };
        let mut trained = AnyTrained::open(&self.run, &opening, Spread::over(&workers))?;
        if self.by_relation && !trained.config().model.has_score() {
            return Err(Error::Input("--by-relation is for knowledge graphs".into()));
        }
        let names = if self.by_relation { trained.read_names()? } else { None };
        let evaluation = Evaluation {
            split: self.split.as_deref(),
            sample: self.sample.map(Into::into),
            include_known: self.include_known,
        };
        let Verdict { split, metrics, mut relations } = evaluation.run(&trained, &workers)?;
        relations.retain(|_| self.by_relation);
        for own in &mut relations {
            own.name = names.as_ref().map(|names| names.of(&own.relation).into());
        }
        let report = Report { split, metrics, relations };
        output.print(&report, || {
            let row = |own: &RelationMetrics| {
                let name = own.name.as_ref().unwrap_or(&own.relation);
                [own.metrics.to_string(), format!("{} queries", own.queries), name.clone()]
            };
            let rows = table::aligned(report.relations.iter().map(row));
            format!("{}\n\n{rows}", report.metrics.line(split)).trim_end().into()
        })
    }
}
