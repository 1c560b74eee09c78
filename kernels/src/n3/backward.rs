//! The gradient of N3, written once for all backends.

use super::{Kernel, N3Op};
use burn::backend::autodiff::{
    checkpoint::{base::Checkpointer, strategy::CheckpointStrategy},
    grads::Gradients,
    ops::{Backward, Ops, OpsKind, unary},
};
use burn::backend::{Autodiff, tensor::FloatTensor};

#[derive(Debug)]
struct N3Backward;

impl<B: Kernel> Backward<B, 1> for N3Backward {
    type State = (FloatTensor<B>, bool);

    fn backward(self, ops: Ops<Self::State, 1>, grads: &mut Gradients, _: &mut Checkpointer) {
        let (rows, is_complex) = ops.state;
        unary::<B, _>(ops.parents, ops.node, grads, |grad| B::n3_gradient(rows, grad, is_complex));
    }
}

impl<B: Kernel, C: CheckpointStrategy> N3Op for Autodiff<B, C> {
    fn n3(rows: FloatTensor<Self>, is_complex: bool) -> FloatTensor<Self> {
        let (rows, node) = rows.into_parts();
        let sums = B::n3(rows.clone(), is_complex);
        match N3Backward.prepare::<C>([node]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish((rows, is_complex), sums),
            OpsKind::UnTracked(step) => step.finish(sums),
        }
    }
}
