//! The gradient of a loss: the gradients from the forward pass, scaled row by row.

use super::{Kernel, Loss, LossOp};
use burn::backend::autodiff::{
    checkpoint::{base::Checkpointer, strategy::CheckpointStrategy},
    grads::Gradients,
    ops::{Backward, Ops, OpsKind, binary},
};
use burn::backend::{Autodiff, tensor::FloatTensor};

#[derive(Debug)]
struct LossBackward;

impl<B: Kernel> Backward<B, 2> for LossBackward {
    type State = [FloatTensor<B>; 2];

    fn backward(self, ops: Ops<Self::State, 2>, grads: &mut Gradients, _: &mut Checkpointer) {
        let [positive, negative] = ops.state.map(|gradients| |grad| B::float_mul(gradients, grad));
        binary::<B, _, _>(ops.parents, ops.node, grads, positive, negative);
    }
}

impl<B: Kernel, C: CheckpointStrategy> LossOp for Autodiff<B, C> {
    fn contrastive_loss(
        positives: FloatTensor<Self>,
        negatives: FloatTensor<Self>,
        loss: Loss,
    ) -> FloatTensor<Self> {
        let [(positives, a), (negatives, b)] = [positives, negatives].map(|t| t.into_parts());
        let (losses, gradients) = B::loss_and_gradients(positives, negatives, loss);
        match LossBackward.prepare::<C>([a, b]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(gradients, losses),
            OpsKind::UnTracked(step) => step.finish(losses),
        }
    }
}
