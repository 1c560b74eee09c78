//! The gradient of dropout is the same dropout, so no mask is stored.

use super::{DropoutOp, Mask};
use burn::backend::autodiff::{
    checkpoint::{base::Checkpointer, strategy::CheckpointStrategy},
    grads::Gradients,
    ops::{Backward, Ops, OpsKind, unary},
};
use burn::backend::{Autodiff, tensor::FloatTensor};

#[derive(Debug)]
struct DropoutBackward;

impl<B: DropoutOp> Backward<B, 1> for DropoutBackward {
    type State = Mask;

    fn backward(self, ops: Ops<Mask, 1>, grads: &mut Gradients, _: &mut Checkpointer) {
        unary::<B, _>(ops.parents, ops.node, grads, |grad| B::dropout(grad, ops.state));
    }
}

impl<B: DropoutOp, C: CheckpointStrategy> DropoutOp for Autodiff<B, C> {
    fn dropout(rows: FloatTensor<Self>, mask: Mask) -> FloatTensor<Self> {
        let (rows, node) = rows.into_parts();
        let out = B::dropout(rows, mask);
        match DropoutBackward.prepare::<C>([node]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(mask, out),
            OpsKind::UnTracked(step) => step.finish(out),
        }
    }
}
