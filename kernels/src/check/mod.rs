//! Runs every kernel on a device against its formula, and times it.
//!
//! The tests and `graphburn devices --check` both call this, so a user's binary vouches for a
//! driver by the same cases that the project is tested on.

mod dynamic;
mod gradients;
mod graphs;
mod inputs;
mod losses;
mod paths;
mod ranking;
mod tables;
mod training;

#[doc(hidden)]
pub use dynamic::Replay;

use crate::Error;
use burn::tensor::{Device, Tensor};
use serde::Serialize;
use std::time::{Duration, Instant};

/// The largest [`Report::error`] of a kernel that works.
pub const TOLERANCE: f64 = 1e-4;

/// How one kernel did.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The kernel, and its variant.
    pub kernel: String,
    /// The largest difference from the formula in a value or a gradient, as a share of the
    /// largest such value (or of 1, if that is less).
    pub error: f64,
    /// Whether the error is within [`TOLERANCE`].
    pub passed: bool,
    /// Work done in a second, forward and backward together, at the size of a training step.
    pub rate: f64,
    /// What the rate counts.
    pub unit: &'static str,
}

/// Checks each kernel in turn. The formulas run on the CPU.
pub fn run(device: &Device) -> impl Iterator<Item = Result<Report, Error>> {
    let cases = [
        training::cases(),
        losses::cases(),
        tables::cases(),
        ranking::cases(),
        graphs::cases(),
        paths::cases(),
        vec![Box::new(Replay(0))],
    ];
    cases.into_iter().flatten().map(move |case| {
        let error = case.error(device)?;
        let (unit, rate) = case.rate(device)?;
        Ok(Report { kernel: case.name(), error, passed: error <= TOLERANCE, rate, unit })
    })
}

trait Case {
    fn name(&self) -> String;
    /// The worst error over sizes that cross every tile boundary, and over several layouts.
    fn error(&self, device: &Device) -> Result<f64, Error>;
    fn rate(&self, device: &Device) -> Result<(&'static str, f64), Error>;
}

/// See [`Report::error`]. It is infinite for a NaN or a wrong shape.
fn difference(got: Tensor<2>, want: Tensor<2>) -> Result<f64, Error> {
    if got.dims() != want.dims() {
        return Ok(f64::INFINITY);
    }
    let got = got.try_into_vec_as::<f64>()?;
    let want = want.try_into_vec_as::<f64>()?;
    let scale = want.iter().fold(1.0, |scale, value| value.abs().max(scale));
    let errors = got.iter().zip(&want).map(|(got, want)| (got - want).abs() / scale);
    Ok(errors.map(|error| if error.is_nan() { f64::INFINITY } else { error }).fold(0.0, f64::max))
}

/// Calls `launches(n)` with a growing `n` until it takes long enough to time, and returns
/// launches a second. It must wait for the device before it returns.
fn launches_per_second(mut launches: impl FnMut(usize) -> Result<(), Error>) -> Result<f64, Error> {
    // The first call compiles.
    launches(1)?;
    let mut count = 1;
    loop {
        let start = Instant::now();
        launches(count)?;
        if start.elapsed() > Duration::from_millis(50) {
            return Ok(count as f64 / start.elapsed().as_secs_f64());
        }
        count *= 2;
    }
}

/// Waits until `tensor` is computed, by reading one value of it.
fn wait_for(tensor: Tensor<2>) -> Result<(), Error> {
    tensor.narrow(0, 0, 1).narrow(1, 0, 1).try_into_scalar::<f32>()?;
    Ok(())
}
