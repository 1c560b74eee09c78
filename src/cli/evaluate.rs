use super::Output;
use super::flags::{Compute, DataFlag, NamesFlag};
use crate::api::{Engine, Opening};
use crate::error::Result;
use crate::task::EvaluationRequest;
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

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        let opening = Opening { set: self.set, ..self.names.add_to(self.data.opening()) };
        let model = self.compute.apply(engine).open_with(self.run, &opening)?;
        output.print(&model.evaluation(&self.request)?)
    }
}
