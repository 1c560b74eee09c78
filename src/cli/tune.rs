use super::Output;
use super::flags::{Compute, TrainerFlags};
use crate::api::Engine;
use crate::error::Result;
use std::path::PathBuf;

/// Search for better settings within a budget of time, and keep the best run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphburn tune --config complex.toml --data triples.csv --minutes 10 --out runs/tuned
  graphburn tune --config gcn.toml --data my-graph --minutes 5 --out runs/tuned --set 'tune.model.dim=[32,64,128]'

A key that --set gives holds for all trials. With tune.KEY, it gives the values to search.")]
pub struct Args {
    #[arg(long, value_name = "FILE", help = super::config::help())]
    config: PathBuf,
    /// The whole budget, summed over resumes
    #[arg(long, value_name = "N")]
    minutes: f64,
    /// The folder of the search, and then of the best run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    trainer: TrainerFlags,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        let trainer = self.trainer.apply(self.compute.apply(engine).trainer(&self.config)?)?;
        let report = trainer.tune(self.minutes, &self.out)?;
        output.print_as(&report, super::train::with_next_steps(&report, &report.training, output))
    }
}
