use super::Output;
use super::flags::{Compute, ForceFlag};
use crate::config::{Config, Layers, Plugins};
use crate::error::{Error, Result};
use crate::job::{Training, default_folder, inputs};
use crate::run::Run;
use crate::stop::Stop;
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
    /// A TOML file, or a preset: transe, distmult, complex, rotate, transh; gcn, sage, gat, sage-sampled, gcn-link; gin, graphnet; tgcn, gconvgru
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A file of triples or edges, a folder, or a name from `data list`
    #[arg(long, value_name = "PATH|NAME")]
    data: Option<PathBuf>,
    /// Set a config key, such as model.dim=128
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The run's folder [default: a new one in checkpoints/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Continue from the run's newest whole checkpoint
    #[arg(long)]
    resume: bool,
    /// Start from this run's embeddings, matched by label; without --config, also from its config
    #[arg(long, value_name = "RUN")]
    init_from: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let config = &self.config()?;
        let namesake = self.config.as_deref().or(self.init_from.as_deref());
        let folder =
            &self.out.clone().unwrap_or_else(|| default_folder(namesake, config, self.resume));
        let workers = &self.compute.open(output.peers)?;
        let report = Training {
            config,
            folder,
            resume: self.resume,
            force: self.force.force,
            workers,
            stop: Stop::on_signals,
        }
        .run()?;
        if output.json {
            report.advice().lines().for_each(|line| tracing::info!("{line}"));
        }
        output.print(&report, || report.text())
    }

    fn config(&self) -> Result<Config> {
        let resumed = self
            .out
            .as_ref()
            .filter(|out| self.resume && (self.init_from.is_none() || Run::exists(out)));
        let base = resumed.or(self.init_from.as_ref()).filter(|_| self.config.is_none());
        let base = base.map(|folder| Run::open(folder)).transpose()?;
        let mut layers = Layers::default();
        match (&self.config, &base) {
            (Some(config), _) => _ = layers.file_or_preset(config)?,
            (None, Some(run)) => layers = run.layers()?,
            (None, None) => {
                let advice = "give --config FILE, such as transe.toml; or --out DIR --resume";
                return Err(Error::Input(advice.into()));
            }
        }
        layers.assignments(&self.set)?.data(self.data.as_deref())?;
        layers.path("train.init_from", "--init-from", self.init_from.as_deref())?;
        base.map_or(Ok(()), |run| inputs::adapt_layout(&run, &mut layers))?;
        layers.resolve()?.plugged(&Plugins::new())
    }
}
