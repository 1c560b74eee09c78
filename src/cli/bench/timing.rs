//! Times rounds of work, and counts what they launch.

use crate::error::Result;
use crate::group::Worker;
use graphburn_kernels::traffic;
use std::time::Instant;

const SECONDS: f64 = 2.0;

/// What a step costs, once the first have run.
pub struct Cost {
    pub seconds: f64,
    /// Of kernels on a GPU.
    pub launches: f64,
    /// The kernels of one more round that no earlier round had launched.
    pub compiled: usize,
}

/// The time is that of the median `round` of so many `steps`. Counting takes time too, and so has rounds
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
