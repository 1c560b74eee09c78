//! The gradient of pairwise scores, written once for all backends.

use super::{Kernels, Metric, Pairs, PairwiseOp, Side, Sum};
use burn::backend::autodiff::{
    checkpoint::{base::Checkpointer, strategy::CheckpointStrategy},
    grads::Gradients,
    ops::{Backward, NodeGuard, Ops, OpsKind},
};
use burn::backend::{Autodiff, tensor::FloatTensor};

/// Its inputs are the queries, the candidates and, if there are three, the shifts.
#[derive(Debug)]
struct PairwiseBackward;

impl<B: Kernels, const INPUTS: usize> Backward<B, INPUTS> for PairwiseBackward {
    /// The operands, and the scores if the gradient divides by them.
    type State = (Pairs<FloatTensor<B>>, Option<FloatTensor<B>>);

    fn backward(self, ops: Ops<Self::State, INPUTS>, grads: &mut Gradients, _: &mut Checkpointer) {
        let (pairs, scores) = ops.state;
        let mut weights = grads.consume::<B>(&ops.node);
        if let Some(scores) = scores.clone() {
            weights = B::per_distance(weights, scores);
        }
        let both = ops
            .parents
            .iter()
            .all(Option::is_some)
            .then(|| B::both_gradients(&pairs, &weights, scores.as_ref()));
        let mut both = both.into_iter().flatten();
        for (input, parent) in ops.parents.into_iter().enumerate() {
            let Some(parent) = parent else { continue };
            let gradient = both.next().unwrap_or_else(|| match input {
                0 => B::sum_gradients(&pairs, Side::Queries, &weights),
                1 => B::sum_gradients(&pairs, Side::Candidates, &weights),
                _ => B::float_mul(B::sum_terms(&pairs, Sum::ShiftDerivative), weights.clone()),
            });
            grads.register::<B>(parent.id, gradient);
        }
    }
}

fn track<B: Kernels, C: CheckpointStrategy, const INPUTS: usize>(
    pairs: Pairs<FloatTensor<B>>,
    nodes: [NodeGuard; INPUTS],
) -> FloatTensor<Autodiff<B, C>> {
    let scores = B::sum_terms(&pairs, Sum::Score);
    let divisor = pairs.metric.is_euclidean().then(|| scores.clone());
    let step = Backward::<B, INPUTS>::prepare::<C>(PairwiseBackward, nodes);
    match step.compute_bound().stateful() {
        OpsKind::Tracked(step) => step.finish((pairs, divisor), scores),
        OpsKind::UnTracked(step) => step.finish(scores),
    }
}

impl<B: Kernels, C: CheckpointStrategy> PairwiseOp for Autodiff<B, C> {
    fn pairwise(
        queries: FloatTensor<Self>,
        candidates: FloatTensor<Self>,
        metric: Metric,
        groups: usize,
    ) -> FloatTensor<Self> {
        let [(queries, a), (candidates, b)] = [queries, candidates].map(|t| t.into_parts());
        track::<B, C, 2>(Pairs { metric, groups, queries, candidates, shifts: None }, [a, b])
    }

    fn shifted(
        queries: FloatTensor<Self>,
        candidates: FloatTensor<Self>,
        shifts: FloatTensor<Self>,
        metric: Metric,
        groups: usize,
    ) -> FloatTensor<Self> {
        let [(queries, a), (candidates, b), (shifts, c)] =
            [queries, candidates, shifts].map(|t| t.into_parts());
        track::<B, C, 3>(
            Pairs { metric, groups, queries, candidates, shifts: Some(shifts) },
            [a, b, c],
        )
    }
}
