use super::Output;
use super::flags::{Compute, OpeningFlags};
use crate::api::Engine;
use crate::error::Result;
use crate::task::{EvaluationRequest, Purpose};
use std::path::PathBuf;

/// Print a run's metrics, by the rule of its data set
#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphburn evaluate runs/drugs --split valid --by-relation
  graphburn evaluate runs/molecules --data new-molecules")]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    #[command(flatten)]
    request: EvaluationRequest,
    #[command(flatten)]
    flags: OpeningFlags,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        let opening = self.flags.opening(Purpose::Evaluate);
        let model = self.compute.apply(engine).open_with(self.run, &opening)?;
        output.print(&model.evaluation(&self.request)?)
    }
}
