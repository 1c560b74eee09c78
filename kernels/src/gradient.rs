//! Gives a gradient to an operation that is made of kernels, with no code for each backend.

use burn::backend::autodiff::{
    checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
    grads::Gradients,
    ops::{Backward, Ops, OpsKind},
};
use burn::backend::{Autodiff, Backend, DispatchKindConversion, DispatchTensor, Flex};
use burn::tensor::Tensor;
use std::fmt;

/// Turns the gradient of a result into that of each input which is wanted.
pub trait Backprop<const N: usize>:
    Fn(Tensor<2>, [bool; N]) -> [Option<Tensor<2>>; N] + Clone + Send + Sync + 'static
{
}

impl<F, const N: usize> Backprop<N> for F where
    F: Fn(Tensor<2>, [bool; N]) -> [Option<Tensor<2>>; N] + Clone + Send + Sync + 'static
{
}

/// The result of `forward`, which sees the inputs without autodiff, and also returns its gradients.
pub fn differentiable<const N: usize, S: Backprop<N>>(
    inputs: [Tensor<2>; N],
    forward: impl FnOnce([Tensor<2>; N]) -> (Tensor<2>, S),
) -> Tensor<2> {
    let (result, gradients) = forward(inputs.clone().map(Tensor::without_autodiff));
    if !inputs.iter().any(Tensor::is_autodiff) {
        return result;
    }
    #[cfg(feature = "cube")]
    if let burn::backend::DispatchDevice::Cube(_) = result.device().as_dispatch() {
        return track::<burn::backend::Cube, N>(inputs, result, gradients);
    }
    track::<Flex, N>(inputs, result, gradients)
}

const ONE_BACKEND: &str = "the tensors of an operation share a backend";

fn track<B: Backend, const N: usize>(
    inputs: [Tensor<2>; N],
    result: Tensor<2>,
    gradients: impl Backprop<N>,
) -> Tensor<2>
where
    DispatchTensor: DispatchKindConversion<B> + DispatchKindConversion<Autodiff<B>>,
{
    let nodes = inputs.map(|input| {
        input.autodiff().try_into_primitive::<Autodiff<B>>().expect(ONE_BACKEND).into_parts().1
    });
    let result = result.try_into_primitive::<B>().expect(ONE_BACKEND);
    let step = Backward::<B, N>::prepare::<NoCheckpointing>(Step(gradients), nodes);
    Tensor::from_primitive::<Autodiff<B>>(match step.compute_bound().stateful() {
        OpsKind::Tracked(step) => step.finish((), result),
        OpsKind::UnTracked(step) => step.finish(result),
    })
}

struct Step<S>(S);

impl<S> fmt::Debug for Step<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(std::any::type_name::<S>())
    }
}

impl<B: Backend, const N: usize, S: Backprop<N>> Backward<B, N> for Step<S>
where
    DispatchTensor: DispatchKindConversion<B>,
{
    type State = ();

    fn backward(self, ops: Ops<(), N>, grads: &mut Gradients, _: &mut Checkpointer) {
        let gradient = Tensor::from_primitive::<B>(grads.consume::<B>(&ops.node));
        let gradients = self.0(gradient, ops.parents.each_ref().map(Option::is_some));
        for (parent, derivative) in ops.parents.into_iter().zip(gradients) {
            if let (Some(parent), Some(derivative)) = (parent, derivative) {
                grads.register::<B>(
                    parent.id,
                    derivative.try_into_primitive::<B>().expect(ONE_BACKEND),
                );
            }
        }
    }
}
