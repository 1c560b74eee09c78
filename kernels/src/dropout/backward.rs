//! The gradient of dropout is the same dropout, so no mask is stored.

use super::{DropoutOp, Mask, RowIds};
use burn::backend::autodiff::{
    checkpoint::{base::Checkpointer, strategy::CheckpointStrategy},
    grads::Gradients,
    ops::{Backward, Ops, OpsKind, unary},
};
use burn::backend::{Autodiff, tensor::FloatTensor};

#[derive(Debug)]
struct DropoutBackward;

impl<B: DropoutOp> Backward<B, 1> for DropoutBackward {
    type State = (Mask, Option<RowIds>);

    fn backward(self, ops: Ops<Self::State, 1>, grads: &mut Gradients, _: &mut Checkpointer) {
        unary::<B, _>(ops.parents, ops.node, grads, |grad| {
            B::dropout(grad, ops.state.0, ops.state.1)
        });
    }
}

impl<B: DropoutOp, C: CheckpointStrategy> DropoutOp for Autodiff<B, C> {
    fn dropout(rows: FloatTensor<Self>, mask: Mask, ids: Option<RowIds>) -> FloatTensor<Self> {
        let (rows, node) = rows.into_parts();
        let out = B::dropout(rows, mask, ids.clone());
        match DropoutBackward.prepare::<C>([node]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish((mask, ids), out),
            OpsKind::UnTracked(step) => step.finish(out),
        }
    }
}
