use super::{Output, flags::Compute};
use crate::api::Engine;
use crate::error::Result;
use clap::builder::PossibleValuesParser;
use std::path::PathBuf;

/// Time a fixed workload, through the code that `train` and `evaluate` use
#[derive(clap::Args)]
#[command(after_help = "Example:
  graphburn bench train-transe-l1 --data fb15k-237 --set train.batch_size=16384")]
pub struct Args {
    #[arg(value_parser = PossibleValuesParser::new(Engine::default().workloads()))]
    name: String,
    /// The data to use [default: the generated sample]
    #[arg(long, value_name = "PATH|NAME")]
    data: Option<PathBuf>,
    /// Change the workload, such as train.batch_size=16384
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        output.print(&self.compute.apply(engine).bench(
            &self.name,
            self.data.as_deref(),
            &self.set,
        )?)
    }
}
