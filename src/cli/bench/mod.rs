mod timing;
mod workloads;

use super::{Output, flags::Compute};
use crate::config::{Config, Kind, Layers, Plugins};
use crate::error::{Error, Result};
use crate::gnn::temporal::{TemporalData, TemporalTask};
use crate::gnn::{Dataset, GnnTask, Sampled, Spread, dataset::Store};
use crate::group::{Worker, Workers};
use crate::learner::{Batches, Plan, Task};
use crate::link::{self, Known, LinkTask};
use crate::placement::{Placement, Room};
use crate::run::{Checkpoints, Progress};
use crate::weights::Weights;
use clap::ValueEnum;
use graphburn_kernels::Place;
use serde_json::json;
use std::path::PathBuf;
use timing::{Cost, measure};
use workloads::Name;

/// Steps between waits for the device.
const STEPS_PER_ROUND: usize = 10;

/// Time a fixed workload, through the code that `train` and `evaluate` use
#[derive(clap::Args)]
#[command(after_help = "Example:
  graphburn bench train-transe-l1 --data fb15k-237 --set train.batch_size=16384")]
pub struct Args {
    name: Name,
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
    pub fn run(self, output: Output) -> Result<()> {
        let keys: Vec<_> = self
            .name
            .keys(self.data.is_none())
            .iter()
            .flat_map(|keys| keys.split_whitespace())
            .collect();
        let mut layers = Layers::default();
        let config = layers
            .assignments(&keys)?
            .assignments(&self.set)?
            .data(self.data.as_deref())?
            .resolve()?
            .plugged(&Plugins::new())?;
        let scratch =
            tempfile::tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
        let bench = Bench {
            config,
            workers: self.compute.open(output.peers)?,
            files: Checkpoints::of(scratch.path()),
        };
        let mut report = json!({ "backend": bench.workers.processors[0].backend });
        let (step, figure) = match (bench.config.model.kind, self.name) {
            (Kind::Score(_), name) => bench.embeddings(matches!(
                name,
                Name::RankTranseL1 | Name::RankTranseL2 | Name::RankDistmult
            )),
            (Kind::Network(_), Name::SampleNeighbours) => bench.sampler(),
            (Kind::Network(_), _) => bench.network(),
            (Kind::Recurrent(_), Name::UpdateGraph) => bench.updates(&mut report),
            (Kind::Recurrent(_), _) => bench.recurrent(),
        }?;
        let (value, unit) = match figure {
            Figure::Rate(items, unit) => (items / step.seconds, unit),
            Figure::Time(items, unit) => (1e3 * step.seconds / items, unit),
        };
        let value: f64 = format!("{value:.3e}").parse().expect("it is a number");
        let name = self.name.to_possible_value().expect("no name is hidden");
        (report["name"], report["value"], report["unit"]) =
            (name.get_name().into(), value.into(), unit.into());
        (report["launches"], report["compiled"]) = (step.launches.into(), step.compiled.into());
        output.print(&report, || format!("{}: {value} {unit}", name.get_name()))
    }
}

/// How many items a step has, and the unit that their speed is told in.
enum Figure {
    Rate(f64, &'static str),
    Time(f64, &'static str),
}

struct Bench {
    config: Config,
    workers: Workers,
    files: Checkpoints,
}

impl Bench {
    fn embeddings(&self, ranks: bool) -> Result<(Cost, Figure)> {
        let graph = link::source::read(&self.config)?;
        self.workers.run(|worker| {
            let task = LinkTask::new(&graph, &self.config, worker);
            task.check_step_size()?;
            if !ranks {
                let figure = Figure::Rate(task.batch_size() as f64, "triples/s");
                return Ok((self.train(&task, worker, STEPS_PER_ROUND)?, figure));
            }
            let weights = self.weights(&task, worker)?;
            let exam = task.exam(graph.last_answered(), Some(self.config.eval.max_triples))?;
            let rank = || task.evaluate(&weights, &exam, Known::Excluded, |_| Ok(())).map(drop);
            Ok((measure(worker, 1, rank)?, Figure::Rate(exam.queries.len() as f64, "queries/s")))
        })
    }

    fn network(&self) -> Result<(Cost, Figure)> {
        let data = Dataset::open(&self.config, None, Spread::over(&self.workers))?;
        self.workers.run(|worker| {
            let task = GnnTask::new(&data, &self.config, worker)?;
            let epochs = 1.0 / task.steps_per_epoch() as f64;
            let (steps, figure) = match task.padding() {
                Some(_) => {
                    (STEPS_PER_ROUND, Figure::Rate(data.counts()[0] as f64 * epochs, "graphs/s"))
                }
                None => (1, Figure::Time(epochs, "ms/epoch")),
            };
            Ok((self.train(&task, worker, steps)?, figure))
        })
    }

    fn sampler(&self) -> Result<(Cost, Figure)> {
        let data = Dataset::open(&self.config, None, Spread::over(&self.workers))?;
        let Store::Parts(graph) = &data.graphs else {
            return Err(Error::Input("this needs sampling.fanouts".into()));
        };
        self.workers.run(|worker| {
            let (feed, mut steps) = (Sampled::new(&data, graph, &self.config, worker)?, 0..);
            let sample = || {
                steps.by_ref().take(1).try_for_each(|step| feed.sample("sampling", step).map(drop))
            };
            Ok((measure(worker, 1, sample)?, Figure::Rate(1.0, "batches/s")))
        })
    }

    fn recurrent(&self) -> Result<(Cost, Figure)> {
        let data = TemporalData::open(&self.config, None)?;
        let snapshots = self.config.train.batch_size.min(data.aim.splits()[0].len());
        self.workers.run(|worker| {
            let cost = self.train(&TemporalTask::new(&data, &self.config, worker)?, worker, 1)?;
            Ok((cost, Figure::Time(snapshots as f64, "ms/snapshot")))
        })
    }

    /// A round goes through all snapshots and back, and makes each ready for both passes.
    fn updates(&self, report: &mut serde_json::Value) -> Result<(Cost, Figure)> {
        let (data, worker) = (TemporalData::open(&self.config, None)?, self.workers.alone());
        let (task, last) =
            (TemporalTask::new(&data, &self.config, &worker)?, data.history.count() - 1);
        let store = task.store()?;
        let cost = measure(&worker, 2 * last.max(1), || {
            (1..=last).chain((0..last).rev()).try_for_each(|snapshot| {
                store.at(snapshot).map(|edges| edges.arrange(Place::Sender))
            })?;
            store.check()
        })?;
        (report["edges"], report["bytes"]) = (store.at(last)?.count().into(), store.bytes().into());
        Ok((cost, Figure::Time(1.0, "ms/snapshot")))
    }

    fn weights(&self, task: &impl Task, worker: &Worker) -> Result<Weights> {
        let (Self { config, workers, files }, plan) = (self, &Plan::new(&self.config, task));
        let placement =
            Placement { config, plan, workers, free: Room::free(&files.folder), is_filed: false };
        let homes = placement.homes(task)?;
        Weights::placed(
            task.untouched(config, worker),
            &homes,
            worker,
            None,
            task.start_caching(config, worker)?.as_ref(),
            |layout| files.row_file(layout),
        )
    }

    /// It waits for the device after each round of `steps`.
    fn train(&self, task: &impl Task, worker: &Worker, steps: usize) -> Result<Cost> {
        let (plan, mut weights) = (Plan::new(&self.config, task), self.weights(task, worker)?);
        std::thread::scope(|scope| {
            let (mut batches, mut progress) = (Batches::new(scope, task, 0), Progress::default());
            measure(worker, steps, || {
                let step = |_| {
                    let update = plan.update(&progress);
                    progress.step += 1;
                    batches.step(&mut weights, update)
                };
                let mut losses = (0..steps).map(step).collect::<Result<Vec<_>>>()?;
                match losses.remove(steps - 1).try_into_scalar::<f32>()? {
                    loss if loss.is_finite() => Ok(()),
                    _ => Err(Error::NotFinite("the loss turned NaN or infinite".into())),
                }
            })
        })
    }
}
