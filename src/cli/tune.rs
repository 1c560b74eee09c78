use super::Output;
use super::flags::{Compute, ForceFlag};
use crate::api::Engine;
use crate::error::Result;
use std::path::PathBuf;

/// Search for better settings within a budget of time, and keep the best run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphburn tune --config complex.toml --data triples.csv --minutes 10 --out runs/tuned
  graphburn tune --config gcn.toml --data my-graph --minutes 5 --out runs/tuned --set 'tune.model.dim=[32,64,128]'")]
pub struct Args {
    #[arg(long, value_name = "FILE", help = super::config::help())]
    config: PathBuf,
    /// A file of triples or edges, a folder, or a name from `data list`
    #[arg(long, value_name = "PATH|NAME")]
    data: Option<PathBuf>,
    /// Set a config key for all trials, such as model.dim=128; or give a key's values, as tune.KEY=[A,B]
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The whole budget, summed over resumes
    #[arg(long, value_name = "N")]
    minutes: f64,
    /// The folder of the search, and then of the best run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Continue a search that was stopped
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        let mut trainer = self.compute.apply(engine).trainer(&self.config)?.assign(&self.set)?;
        if let Some(data) = &self.data {
            trainer = trainer.data(data)?;
        }
        if self.resume {
            trainer = trainer.resume();
        }
        if self.force.force {
            trainer = trainer.force();
        }
        let report = trainer.tune(self.minutes, &self.out)?;
        output.print_as(&report, super::train::with_next_steps(&report, &report.training, output))
    }
}
