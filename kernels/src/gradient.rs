//! Gives a gradient to an operation that is made of kernels, with no code for each backend.

use crate::form::{ONE_BACKEND, primitive};
use burn::backend::autodiff::{
    checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
    grads::Gradients,
    ops::{Backward, Ops, OpsKind},
};
use burn::backend::{Autodiff, Backend, DispatchKindConversion, DispatchTensor};
use burn::tensor::Tensor;
use std::fmt;
use std::sync::{Arc, Mutex};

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
    if !inputs.iter().any(Tensor::is_autodiff) {
        return forward(inputs).0;
    }
    on_backend!(inputs[0].device(), B => track::<B, N, S>(inputs, forward))
}

/// [`differentiable`] for an operation with several results. The gradient of one that nothing has used is `None`.
///
/// A node of autodiff has one result. So each of these is a node that only leaves its gradient for a joint one.
pub fn differentiable_parts<const N: usize, const M: usize, S>(
    inputs: [Tensor<2>; N],
    forward: impl FnOnce([Tensor<2>; N]) -> ([Tensor<2>; M], S),
) -> [Tensor<2>; M]
where
    S: Fn([Option<Tensor<2>>; M]) -> [Option<Tensor<2>>; N] + Clone + Send + Sync + 'static,
{
    if !inputs.iter().any(Tensor::is_autodiff) {
        return forward(inputs).0;
    }
    let gradients = Arc::new([(); M].map(|()| Mutex::new(None)));
    let left = gradients.clone();
    let mut parts = Vec::new();
    let joint = differentiable(inputs, |inputs| {
        let (results, backprop) = forward(inputs);
        parts.extend(results);
        (Tensor::zeros([1, 1], &parts[0].device()), move |_, _| {
            backprop(left.each_ref().map(|part| part.lock().expect("no holder panics").take()))
        })
    });
    std::array::from_fn(|index| {
        let gradients = gradients.clone();
        differentiable([joint.clone()], |[token]| {
            (parts.remove(0), move |gradient, _| {
                *gradients[index].lock().expect("no holder panics") = Some(gradient);
                [Some(token.clone())]
            })
        })
    })
}

fn track<B: Backend, const N: usize, S: Backprop<N>>(
    inputs: [Tensor<2>; N],
    forward: impl FnOnce([Tensor<2>; N]) -> (Tensor<2>, S),
) -> Tensor<2>
where
    DispatchTensor: DispatchKindConversion<B> + DispatchKindConversion<Autodiff<B>>,
{
    // No clone of an input stays here, so `forward` may change one in place.
    let mut values = Vec::with_capacity(N);
    let nodes = inputs.map(|input| {
        let tracked = input.autodiff().try_into_primitive::<Autodiff<B>>().expect(ONE_BACKEND);
        let (own, node) = tracked.into_parts();
        values.push(Tensor::from_primitive::<B>(own));
        node
    });
    let inputs = values.try_into().expect("each input has its values");
    let (result, gradients) = forward(inputs);
    let result = primitive::<B>(result);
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
                grads.register::<B>(parent.id, primitive::<B>(derivative));
            }
        }
    }
}
