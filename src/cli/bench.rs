use super::{Output, compute::Compute};
use crate::config::Layers;
use crate::error::{Error, Result};
use crate::learner::{Batches, Plan, Task};
use crate::link::{self, Known, LinkTask};
use crate::placement::{Placement, Room};
use crate::run::{Checkpoints, Progress};
use crate::weights::Weights;
use clap::ValueEnum;
use graphburn_data::triples::Graph;
use serde_json::json;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const WORKLOAD: [&str; 8] = [
    "model.dim=256",
    "model.init_scale=0.04",
    "loss.kind=log-sigmoid",
    "loss.negatives=256",
    "loss.temperature=1",
    "train.batch_size=1024",
    "train.optimizer=adagrad",
    "train.learning_rate=0.05",
];
/// Each poses two queries, or one in WikiKG90Mv2's layout.
const RANKED_TRIPLES: usize = 1024;
/// Steps between waits for the device.
const STEPS_PER_ROUND: usize = 10;
const DURATION: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, ValueEnum)]
enum Name {
    TrainTranseL1,
    TrainTranseL2,
    TrainDistmult,
    RankTranseL1,
    RankTranseL2,
    RankDistmult,
}

/// Time a fixed workload, through the code that `train` and `evaluate` use
#[derive(clap::Args)]
pub struct Args {
    name: Name,
    /// The triples to use [default: the generated sample]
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
        use Name::*;
        let model = match self.name {
            TrainTranseL1 | RankTranseL1 => ["model.kind=transe", "model.norm=1", "loss.margin=9"],
            TrainTranseL2 | RankTranseL2 => ["model.kind=transe", "model.norm=2", "loss.margin=9"],
            TrainDistmult | RankDistmult => {
                ["model.kind=distmult", "model.norm=1", "loss.margin=0"]
            }
        };
        let mut layers = Layers::default();
        layers.assignments(&WORKLOAD)?.assignments(&model)?.assignments(&self.set)?;
        let config = layers.data(self.data.as_deref())?.resolve()?;
        let (processor, graph) = (self.compute.open()?, link::source::read(&config)?);
        let task = LinkTask::new(&graph, &config, &processor);
        task.check_step_size()?;
        let plan = Plan::new(&config, &task);
        let scratch =
            tempfile::tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
        let (free, files) = (Room::free(scratch.path()), Checkpoints::of(scratch.path()));
        let placement = Placement {
            config: &config,
            plan: &plan,
            processor: &processor,
            free,
            is_filed: false,
        };
        let homes = placement.homes(&task.tables())?;
        let weights = Weights::placed(task.untouched(), &homes, &processor.device, |layout| {
            files.row_file(layout)
        })?;

        let (value, unit) = match self.name {
            TrainTranseL1 | TrainTranseL2 | TrainDistmult => {
                (steps_per_second(&task, &plan, weights)? * task.batch_size() as f64, "triples/s")
            }
            RankTranseL1 | RankTranseL2 | RankDistmult => {
                (queries_per_second(&task, &graph, &weights)?, "queries/s")
            }
        };
        let name = self.name.to_possible_value().expect("no name is hidden");
        let (name, value) = (name.get_name(), value.round());
        let report =
            json!({ "name": name, "value": value, "unit": unit, "backend": processor.backend });
        output.print(&report, || format!("{name}: {value} {unit}"))
    }
}

fn steps_per_second(task: &impl Task, plan: &Plan, mut weights: Weights) -> Result<f64> {
    std::thread::scope(|scope| {
        let (mut batches, mut progress) = (Batches::new(scope, task, 0), Progress::default());
        let seconds = median_seconds(|| {
            let step = |_| {
                let update = plan.update(&progress);
                progress.step += 1;
                batches.step(&mut weights, update)
            };
            let mut losses = (0..STEPS_PER_ROUND).map(step).collect::<Result<Vec<_>>>()?;
            match losses.remove(STEPS_PER_ROUND - 1).try_into_scalar::<f32>()? {
                loss if loss.is_finite() => Ok(()),
                _ => Err(Error::NotFinite("the loss turned NaN or infinite".into())),
            }
        })?;
        Ok(STEPS_PER_ROUND as f64 / seconds)
    })
}

fn queries_per_second(task: &LinkTask, graph: &Graph, weights: &Weights) -> Result<f64> {
    let exam = task.exam(graph.last_answered(), Some(RANKED_TRIPLES))?;
    let seconds =
        median_seconds(|| task.evaluate(weights, &exam, Known::Excluded, |_| Ok(())).map(drop))?;
    Ok(exam.queries.len() as f64 / seconds)
}

/// The first round compiles kernels and warms caches, and does not count.
fn median_seconds(mut round: impl FnMut() -> Result<()>) -> Result<f64> {
    round()?;
    let mut times = Vec::new();
    while times.len() < 3 || times.iter().sum::<Duration>() < DURATION {
        let start = Instant::now();
        round()?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(times[times.len() / 2].as_secs_f64())
}
