//! Holds an operation's values and gradients to those of its formula.

use super::inputs::{LAYOUTS, matrix};
use super::{Case, difference, launches_per_second, wait_for};
use crate::Error;
use crate::LossSum;
use burn::tensor::{Device, Gradients, Tensor};

/// An operation that has a gradient. What the three sizes mean is up to it.
pub trait Differentiable {
    /// What it needs besides tensors.
    type Setting;
    type Output: Output;
    const TIMED_SIZE: [usize; 3];

    fn name(&self) -> String;
    fn sizes(&self) -> Vec<[usize; 3]>;
    /// The unit of its rate, and how many of those one launch does.
    fn work(&self, size: [usize; 3]) -> (&'static str, usize);
    fn setting(&self, size: [usize; 3]) -> Self::Setting;
    fn inputs(&self, size: [usize; 3], device: &Device) -> Vec<Tensor<2>>;
    fn kernel(&self, setting: &Self::Setting, inputs: &[Tensor<2>]) -> Self::Output;
    fn formula(&self, setting: &Self::Setting, inputs: &[Tensor<2>]) -> Self::Output;
}

/// What an operation gives.
pub trait Output {
    /// Its values, and the gradients of a sum of them, for which `weigh` may change a matrix first.
    fn backward(self, weigh: impl Fn(Tensor<2>) -> Tensor<2>) -> (Tensor<2>, Gradients);
}

impl Output for Tensor<2> {
    fn backward(self, weigh: impl Fn(Self) -> Self) -> (Self, Gradients) {
        let gradients = Tensor::backward(&weigh(self.clone()).sum());
        (self.without_autodiff(), gradients)
    }
}

impl Output for LossSum {
    fn backward(self, _: impl Fn(Tensor<2>) -> Tensor<2>) -> (Tensor<2>, Gradients) {
        Self::backward(self)
    }
}

/// The result of `forward`, then its gradient in each input.
fn differentiate<T: Output>(
    inputs: &[Tensor<2>],
    forward: impl Fn(&[Tensor<2>]) -> T,
    weigh: impl Fn(Tensor<2>) -> Tensor<2>,
) -> Vec<Tensor<2>> {
    let inputs: Vec<_> =
        inputs.iter().map(|input| input.clone().autodiff().require_grad()).collect();
    let (result, gradients) = forward(&inputs).backward(weigh);
    let gradients = inputs.iter().map(|input| input.grad(&gradients).expect("every input is used"));
    [result].into_iter().chain(gradients).collect()
}

impl<T: Differentiable> Case for T {
    fn name(&self) -> String {
        Differentiable::name(self)
    }

    fn error(&self, device: &Device) -> Result<f64, Error> {
        let weigh = |result: Tensor<2>| matrix(result.dims(), 3, &result.device()) * result;
        let mut worst = 0f64;
        for size in self.sizes() {
            let setting = self.setting(size);
            let inputs = self.inputs(size, &Device::flex());
            let want = differentiate(&inputs, |x| self.formula(&setting, x), weigh);
            for layout in LAYOUTS {
                let inputs: Vec<_> = self.inputs(size, device).into_iter().map(layout).collect();
                let got = differentiate(&inputs, |x| self.kernel(&setting, x), weigh);
                for (got, want) in got.into_iter().zip(&want) {
                    worst = worst.max(difference(got, want.clone())?);
                }
            }
        }
        Ok(worst)
    }

    fn rate(&self, device: &Device) -> Result<(&'static str, f64), Error> {
        let setting = self.setting(T::TIMED_SIZE);
        let inputs = self.inputs(T::TIMED_SIZE, device);
        let launches = launches_per_second(|launches| {
            let launch = |_| differentiate(&inputs, |x| self.kernel(&setting, x), |result| result);
            (0..launches).flat_map(launch).last().map_or(Ok(()), wait_for)
        })?;
        let (unit, work) = self.work(T::TIMED_SIZE);
        Ok((unit, launches * work as f64))
    }
}
