//! The layers of a path network, and how much each edge in them adds to a score.

use crate::network::{Param, Pass, Scope};
use burn::tensor::{Tensor, TensorReadError};
use graphburn_kernels::{Combination, Hop, combine};

/// A learned form of the Bellman-Ford iteration: each layer lengthens the paths from the start by an edge.
#[derive(Debug)]
pub(super) struct Propagation(Vec<[Param; 4]>);

impl Propagation {
    pub fn new(mut scope: Scope, dim: usize, layers: usize) -> Self {
        let layer = |index| {
            let mut scope = scope.at(format!("layer{index}"));
            let weight =
                scope.uniform("weight", [dim, 2 * dim], 0.0, (2.0 * dim as f32).sqrt().recip());
            // A row with no message must have a variance too, or its norm would magnify any change.
            let bias = scope.uniform("bias", [1, dim], 0.0, (2.0 * dim as f32).sqrt().recip());
            [weight, bias, scope.row("gain", dim, 1.0), scope.row("shift", dim, 0.0)]
        };
        Self((0..layers).map(layer).collect())
    }

    /// The states of the last hop's receivers. The only sender of the first hop is each query's start.
    ///
    /// # Shapes
    /// - `starts`: `[queries, dim]`
    /// - `weights`: `[queries × kinds, dim]` for each layer
    /// - result: `[receivers, dim]`
    pub fn forward(
        &self,
        starts: Tensor<2>,
        weights: Vec<Tensor<2>>,
        hops: &[Hop],
        pass: &Pass,
        mut trace: Option<&mut Trace>,
    ) -> Tensor<2> {
        let layer =
            |states: Tensor<2>, ((parameters, hop), weights): ((&[Param; 4], &Hop), Tensor<2>)| {
                let mut joined = hop.messages(states.clone(), weights.clone(), starts.clone());
                if let Some(Trace(layers)) = &mut trace {
                    let probe =
                        Tensor::zeros(joined.dims(), &joined.device()).autodiff().require_grad();
                    joined = joined.autodiff() + probe.clone();
                    layers.push(Traced { hop: hop.clone(), states, weights, probe });
                }
                let [weight, bias, gain, shift] = parameters.map(|parameter| pass.value(parameter));
                combine(joined, Combination { weight, bias, gain, shift })
            };
        self.0.iter().zip(hops).zip(weights).fold(starts.clone(), layer)
    }
}

/// What a pass has sent in each layer.
#[derive(Default)]
pub struct Trace(Vec<Traced>);

struct Traced {
    hop: Hop,
    states: Tensor<2>,
    weights: Tensor<2>,
    /// Zeros that were added to the sums of the messages, and so have their gradient.
    probe: Tensor<2>,
}

impl Trace {
    /// For each layer and each edge of a pass with one query: the derivative of its `[1, 1]` `score` by a factor on
    /// that edge's message.
    pub fn edge_weights(self, score: Tensor<2>) -> Result<Vec<Vec<f32>>, TensorReadError> {
        let gradients = score.backward();
        let layer = |Traced { hop, states, weights, probe }| {
            let dim = states.dims()[1];
            let gradient = probe.grad(&gradients).expect("the score depends on every layer");
            let read = |matrix: Tensor<2>| matrix.without_autodiff().try_into_vec_as::<f32>();
            let [states, weights, gradient] = [read(states)?, read(weights)?, read(gradient)?];
            let weight = |&[sender, kind, receiver]: &[u32; 3]| {
                let state = &states[sender as usize * dim..][..dim];
                let message = state.iter().zip(&weights[kind as usize * dim..]).map(|(a, b)| a * b);
                message
                    .zip(&gradient[(2 * receiver as usize + 1) * dim..])
                    .map(|(a, b)| a * b)
                    .sum::<f32>()
            };
            Ok(hop.0[0].edges.iter().map(weight).collect())
        };
        self.0.into_iter().map(layer).collect()
    }
}
