//! Times rounds of a task's work, and counts what they launch.

use crate::cluster::{Worker, Workers};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::run::{Checkpoints, Progress};
use crate::store::{FreeSpace, Placement, Weights};
use crate::train::{Batches, Objective, Plan};
use graphburn_kernels::traffic;
use std::time::Instant;

const SECONDS: f64 = 2.0;
/// The steps between waits for the device, where steps are short.
pub const STEPS_PER_ROUND: usize = 10;

/// A fixed job that `graphburn bench` can time.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub name: &'static str,
    /// Its config, as texts of `KEY=VALUE` with spaces between.
    pub keys: &'static [&'static str],
    /// Further keys, for any data but the generated sample.
    pub keys_for_data: &'static str,
}

impl Workload {
    pub const fn new(name: &'static str, keys: &'static [&'static str]) -> Self {
        Self { name, keys, keys_for_data: "" }
    }
}

pub struct Measurement {
    pub cost: Cost,
    pub figure: Figure,
    /// Further fields for its JSON.
    pub details: Vec<(&'static str, serde_json::Value)>,
}

/// How a speed is told, where a step has so many `items`.
pub enum Figure {
    /// Items in a second.
    Rate { items: f64, unit: &'static str },
    /// Milliseconds for an item.
    Time { items: f64, unit: &'static str },
}

impl Cost {
    pub fn told_as(self, figure: Figure) -> Measurement {
        Measurement { cost: self, figure, details: Vec::new() }
    }
}

/// What a workload runs on.
pub struct Bench<'a> {
    pub config: &'a Config,
    pub workers: &'a Workers,
    /// A temporary folder, for tables on disk.
    pub files: Checkpoints,
}

impl Bench<'_> {
    /// The weights of step 0, where training would place them.
    pub fn weights(&self, objective: &dyn Objective, worker: &Worker) -> Result<Weights> {
        let Self { config, workers, files } = self;
        let retention = Plan::new(config, objective).retention;
        let free = FreeSpace::at(&files.folder);
        let placement = Placement { config, retention, workers, free, is_filed: false };
        let tiers = placement.tiers(&objective.tables(), objective.step_floats())?;
        Weights::placed(
            objective.initial_tables(config, worker),
            &tiers,
            worker,
            None,
            objective.start_caching(config, &tiers, worker)?.as_ref(),
            |layout| files.row_file(layout),
        )
    }

    /// Times the steps of training, and waits for the device after each round of `steps`.
    pub fn train(&self, objective: &dyn Objective, worker: &Worker, steps: usize) -> Result<Cost> {
        let plan = Plan::new(self.config, objective);
        let mut weights = self.weights(objective, worker)?;
        std::thread::scope(|scope| {
            let mut batches = Batches::new(scope, objective, 0);
            let mut progress = Progress::default();
            measure(worker, steps, || {
                let step = |_| {
                    let update = plan.update(&progress);
                    progress.step += 1;
                    batches.step(&mut weights, update)
                };
                let mut losses = (0..steps).map(step).collect::<Result<Vec<_>>>()?;
                match losses.remove(steps - 1).try_into_scalar::<f32>()? {
                    loss if loss.is_finite() => Ok(()),
                    _ => Err(Error::not_finite("the loss turned NaN or infinite")),
                }
            })
        })
    }
}

/// What a step costs, once the first have run.
pub struct Cost {
    pub seconds: f64,
    /// The launches of kernels on a GPU.
    pub launches: f64,
    /// The kernels of one more round that no earlier round had launched.
    pub compiled: usize,
}

/// Times the median `round`, which has so many `steps`. Counting takes time too, and so has rounds
/// of its own, which also compile kernels and warm caches. They come first, so that which steps are
/// counted does not depend on the machine's speed.
pub fn measure(
    worker: &Worker,
    steps: usize,
    mut round: impl FnMut() -> Result<()>,
) -> Result<Cost> {
    let (outcome, first) = traffic::count(|| round().and_then(|()| round()));
    outcome?;
    let (outcome, last) = traffic::count(&mut round);
    outcome?;
    let mut times = Vec::new();
    while times.len() < 3 || times.iter().sum::<f64>() < SECONDS {
        let start = Instant::now();
        round()?;
        // All workers must agree on when to stop.
        times.push(worker.group.broadcast(start.elapsed().as_secs_f64())?);
    }
    times.sort_unstable_by(f64::total_cmp);
    Ok(Cost {
        seconds: times[times.len() / 2] / steps as f64,
        launches: last.launches as f64 / steps as f64,
        compiled: last.kernels.difference(&first.kernels).count(),
    })
}
