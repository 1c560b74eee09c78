use super::Output;
use super::flags::{Compute, TrainerFlags};
use crate::api::{Engine, TrainingReport};
use crate::error::Result;
use crate::task::Suggestion;
use std::path::PathBuf;

/// Train a model, or continue a run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphburn train --config transe.toml
  graphburn train --config complex.toml --data triples.csv --set model.dim=128 --out runs/mine
  graphburn train --config gcn.toml --data my-graph --set data.label=topic
  graphburn train --out runs/mine --resume
  graphburn train --init-from runs/mine --data more-triples.csv --set train.epochs=8")]
pub struct Args {
    /// A TOML file, or a preset
    #[arg(long, value_name = "FILE", help = super::config::help())]
    config: Option<PathBuf>,
    /// The run's folder [default: a new one in checkpoints/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Start from this run's embeddings, matched by label; without --config, also from its config
    #[arg(long, value_name = "RUN")]
    init_from: Option<PathBuf>,
    #[command(flatten)]
    trainer: TrainerFlags,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        let engine = self.compute.apply(engine);
        let trainer = match &self.config {
            Some(config) => engine.trainer(config)?,
            None => engine.continuation(),
        };
        let mut trainer = self.trainer.apply(trainer)?;
        if let Some(run) = &self.init_from {
            trainer = trainer.init_from(run)?;
        }
        let folder = self.out.map_or_else(|| trainer.default_folder(), Ok)?;
        let report = trainer.fit(folder)?;
        output.print_as(&report, with_next_steps(&report, &report, output))
    }
}

/// `text`, and then the commands to try on the run of `report`.
pub fn with_next_steps(text: impl ToString, report: &TrainingReport, output: &Output) -> String {
    let mut lines = vec![text.to_string()];
    for advice in advice(report, &output.program) {
        if output.is_json { tracing::info!("{advice}") } else { lines.push(advice) }
    }
    if let Some(Suggestion { purpose, flags }) = &report.suggestion {
        let words = [&output.program, "predict", &report.run]
            .into_iter()
            .chain(flags.iter().map(String::as_str));
        lines.push(format!("\n{purpose}:\n  {}", command(words)));
    }
    lines.join("\n")
}

/// How to get the metrics of all queries, for each split that has only those of a sample.
fn advice(report: &TrainingReport, program: &str) -> impl Iterator<Item = String> {
    report.splits().filter(|(_, metrics)| metrics.sample.is_some()).map(move |(split, _)| {
        let command = command([program, "evaluate", &report.run, "--split", split]);
        format!("only a sample of {split} was ranked; for all of it: {command}")
    })
}

/// These words as a shell reads them.
fn command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::try_join(words).expect("neither labels nor arguments hold NUL")
}
