mod folder;
mod problem;
mod resume;
mod start;
mod suggestion;

use super::{Output, compute::Compute};
use crate::config::{Config, Kind, Layers};
use crate::display::Display;
use crate::error::Result;
use crate::fetch;
use crate::gnn::{Dataset, temporal::TemporalData};
use crate::learner::{Learner, Metrics, Plan, Task};
use crate::rows::Usage;
use crate::run::{Checkpoints, Run};
use crate::stop::Stop;
use crate::weights::Weights;
use graphburn_data::triples::{Graph, Split};
use graphburn_kernels::device::Backend;
use problem::Problem;
use serde::Serialize;
use start::Start;
use std::path::PathBuf;
use std::time::Instant;

/// Train a model, or continue a run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphburn train --config transe.toml
  graphburn train --config complex.toml --data triples.csv --set model.dim=128 --out runs/mine
  graphburn train --config gcn.toml --data my-graph --set data.label=topic
  graphburn train --out runs/mine --resume")]
pub struct Args {
    /// A TOML file, or a preset: transe, distmult, complex, rotate, transh; gcn, sage, gat, sage-sampled, gcn-link; gin, graphnet; tgcn, gconvgru
    #[arg(long, value_name = "FILE", required_unless_present_all = ["resume", "out"])]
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
    #[command(flatten)]
    compute: Compute,
}

#[derive(Serialize)]
struct Report {
    run: String,
    backend: Backend,
    steps: u64,
    /// The step of the model that the metrics describe.
    best_step: u64,
    seconds: f64,
    loss: Option<f64>,
    valid: Option<Metrics>,
    test: Option<Metrics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    padding: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache: Option<Usage>,
    /// By the first of several workers, to the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes_sent: Option<u64>,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let config = self.config()?;
        match config.model.kind {
            Kind::Score(_) => self.train::<Graph>(config, output),
            Kind::Network(_) => self.train::<Dataset>(config, output),
            Kind::Recurrent(_) => self.train::<TemporalData>(config, output),
        }
    }

    fn train<P: Problem>(&self, config: Config, output: Output) -> Result<()> {
        let (began, peers) = (Instant::now(), &output.peers.group);
        start::require_same_config(&config, peers)?;
        let claim = output.is_lead().then(|| self.claim(&config)).transpose()?;
        let workers = self.compute.open(output.peers)?;
        // Only the lead downloads.
        peers.agree(if output.is_lead() && !config.data.is_sample() {
            fetch::ensure(&config.data.path)
        } else {
            Ok(())
        })?;
        let (data, process) = (P::read(&config, &workers)?, workers.process());
        start::require_same_data(&data, peers)?;
        let task = data.task(&config, &process)?;
        if config.eval.enabled && !task.can_validate() {
            tracing::warn!(
                "there is nothing to validate on, so the run keeps its last model and cannot stop early"
            );
        }
        let stop = Stop::on_signals()?;
        let (own, run) =
            claim.map(|claim| claim.start(&config, &data, &task, &workers)).transpose()?.unzip();
        let Start { folder, homes, progress } = Start::shared(own, peers)?;
        let (plan, checkpoints) =
            (Plan::new(&config, &task).for_homes(&homes), Checkpoints::of(&folder));
        drop(task);

        let report = workers.run(|worker| {
            let task = data.task(&config, worker)?;
            let tables = match progress.step {
                0 => task.untouched(&config, worker),
                step => checkpoints.open(step)?.tables(task.untouched(&config, worker))?,
            };
            let caching = task.start_caching(&config, worker)?;
            let weights = Weights::placed(tables, &homes, worker, caching.as_ref(), |layout| {
                checkpoints.row_file(layout)
            })?;
            tracing::info!("run: {}, from step {}", folder.display(), progress.step);
            let learner = Learner::new(
                &task,
                plan.clone(),
                weights,
                progress.clone(),
                Checkpoints::of(&folder),
                run.as_ref(),
            )?;
            let (progress, validation) = learner.fit(&stop)?;

            let (mut valid, mut test) = (None, None);
            if config.eval.enabled {
                let weights =
                    checkpoints.model()?.weights(task.untouched(&config, worker), &worker.group)?;
                let assess =
                    |split| task.assess(&weights, split, Display::watch("evaluating", &stop));
                let whole = validation.filter(|metrics| metrics.sample.is_none());
                valid = if whole.is_some() { whole } else { assess(Split::Valid)? };
                test = if config.eval.test { assess(Split::Test)? } else { None };
            }
            Ok(Report {
                run: folder.to_string_lossy().into(),
                backend: worker.processor.backend,
                steps: progress.step,
                best_step: progress.model_step(),
                seconds: began.elapsed().as_secs_f64(),
                loss: progress.loss,
                valid,
                test,
                padding: task.padding(),
                cache: caching.map(|caching| caching.usage(&worker.group)).transpose()?.flatten(),
                bytes_sent: Some(worker.group.bytes_sent() + worker.ahead.bytes_sent())
                    .filter(|_| worker.group.size > 1),
            })
        })?;
        output.print(&report, || report.text() + &data.suggestion(&report.run))
    }

    fn config(&self) -> Result<Config> {
        let mut layers = match (&self.config, &self.out) {
            (None, Some(out)) => Run::open(out)?.layers()?,
            _ => Layers::default(),
        };
        if let Some(config) = &self.config {
            layers.file_or_preset(config)?;
        }
        layers.assignments(&self.set)?.data(self.data.as_deref())?.resolve()
    }
}

impl Report {
    fn text(&self) -> String {
        let Self { run, steps, best_step, seconds, .. } = self;
        let mut text = format!(
            "{run}: {steps} steps in {seconds:.1} s; the model is that of step {best_step}\n"
        );
        for (split, metrics) in [("valid", &self.valid), ("test", &self.test)] {
            text.extend(metrics.iter().map(|metrics| metrics.line(&format!("{split:5}")) + "\n"));
        }
        text.extend(self.cache.map(|Usage { hit_rate, optimal_hit_rate, bytes_moved }| {
            let [own, best] = [hit_rate, optimal_hit_rate].map(|rate| 100.0 * rate);
            format!("the cache hit {own:.1}%, where the best fixed one would {best:.1}%, and moved {}\n", indicatif::HumanBytes(bytes_moved))
        }));
        text.extend(
            self.padding
                .map(|wasted| format!("padding took {:.1}% of the node slots\n", 100.0 * wasted)),
        );
        text
    }
}
