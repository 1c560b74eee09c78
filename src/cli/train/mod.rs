mod folder;
mod resume;
mod suggestion;

use super::{Output, compute::Compute, data};
use crate::config::{Config, Layers};
use crate::display::Display;
use crate::error::Result;
use crate::learner::{Learner, Metrics, Plan, Task};
use crate::link::{self, Known, LinkTask};
use crate::placement::{Placement, Room};
use crate::run::{Checkpoints, LockedRun, Progress, Run};
use crate::stop::Stop;
use crate::weights::Weights;
use graphburn_data::triples::{Graph, Inspection, Split};
use graphburn_kernels::device::Backend;
use serde::Serialize;
use std::path::PathBuf;
use std::time::Instant;

/// Train a model, or continue a run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphburn train --config transe.toml
  graphburn train --config complex.toml --data triples.csv --set model.dim=128 --out runs/mine
  graphburn train --out runs/mine --resume")]
pub struct Args {
    /// A TOML file, or a preset: transe.toml, distmult.toml, complex.toml, rotate.toml, transh.toml
    #[arg(long, value_name = "FILE", required_unless_present_all = ["resume", "out"])]
    config: Option<PathBuf>,
    /// A file of triples, a folder of train, valid and test files, or a name from `data list`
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
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let start = Instant::now();
        let config = self.config()?;
        let folder = self
            .out
            .clone()
            .unwrap_or_else(|| folder::default(self.config.as_deref(), &config, self.resume));
        let earlier = match (Run::exists(&folder), self.resume) {
            (true, true) => Some(LockedRun::lock(Run::open(&folder)?)?),
            (true, false) => return Err(LockedRun::occupied(&folder)),
            (false, _) => None,
        };
        let processor = self.compute.open()?;
        let graph = link::source::read(&config)?;
        describe(&graph, &config);
        let task = LinkTask::new(&graph, &config, &processor);
        task.check_step_size()?;

        let stop = Stop::on_signals()?;
        let checkpoint = earlier
            .as_ref()
            .map(|run| resume::checkpoint(run, &config, &graph, &task))
            .transpose()?;
        let (checkpoint, checkpoints) = (checkpoint.flatten(), Checkpoints::of(&folder));
        let plan = Plan::new(&config, &task);
        let placement = Placement {
            config: &config,
            plan: &plan,
            processor: &processor,
            free: Room::free(&checkpoints.folder),
            is_filed: checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.is_filed()),
        };
        let homes = placement.homes(&task.tables())?;
        let (progress, tables) = match checkpoint {
            Some(mut checkpoint) => {
                (checkpoint.progress.clone(), checkpoint.tables(task.untouched())?)
            }
            None => (Progress::default(), task.untouched()),
        };
        let run = match earlier {
            Some(run) => run.store_config(&config).map(|()| run)?,
            None => LockedRun::create(&folder, &config, &link::store::FILES, || {
                link::store::write(&folder, &graph)
            })?,
        };
        let weights = Weights::placed(tables, &homes, &processor.device, |layout| {
            checkpoints.row_file(layout)
        })?;
        tracing::info!("run: {}, from step {}", folder.display(), progress.step);
        let learner = Learner::new(&task, plan.for_homes(&homes), weights, progress, &run)?;
        let (progress, validation) = learner.fit(&stop)?;

        let (mut valid, mut test) = (None, None);
        if config.eval.enabled {
            let weights = checkpoints.model()?.weights(task.untouched())?;
            let evaluate = |split: Split| {
                if graph.triples(split).is_empty() {
                    return Ok(None);
                }
                let (exam, watch) =
                    (task.exam(split.name(), None)?, Display::watch("ranking", &stop));
                task.evaluate(&weights, &exam, Known::Excluded, watch).map(Some)
            };
            let whole = validation.filter(|metrics| metrics.sample.is_none());
            valid = if whole.is_some() { whole } else { evaluate(Split::Valid)? };
            test = if config.eval.test { evaluate(Split::Test)? } else { None };
        }
        let report = Report {
            run: folder.to_string_lossy().into(),
            backend: processor.backend,
            steps: progress.step,
            best_step: progress.model_step(),
            seconds: start.elapsed().as_secs_f64(),
            loss: progress.loss,
            valid,
            test,
        };
        output.print(&report, || report.text() + &suggestion::text(&report.run, &graph))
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

fn describe(graph: &Graph, config: &Config) {
    let inspection = Inspection::of(graph);
    if config.data.is_sample() {
        return tracing::info!(
            "data: a generated catalogue of clothes, with {}",
            data::summary(&inspection)
        );
    }
    tracing::info!("data: {}", data::summary(&inspection));
    data::warn_of(&inspection);
    if config.eval.enabled && inspection.valid == 0 {
        tracing::warn!(
            "there are no validation triples, so the run keeps its last model and cannot stop early"
        );
    }
}

impl Report {
    fn text(&self) -> String {
        let Self { run, steps, best_step, seconds, .. } = self;
        let mut text = format!(
            "{run}: {steps} steps in {seconds:.1} s; the model is that of step {best_step}\n"
        );
        for (split, metrics) in [("valid", &self.valid), ("test", &self.test)] {
            text.extend(
                metrics.iter().map(|metrics| format!("{split:5}  {} {metrics}\n", metrics.rule)),
            );
        }
        text
    }
}
