//! Batch normalisation over the real rows of all workers, in two passes and one exchange each way.
//!
//! The rows of each graph are cut into *pieces*. The first pass sums each piece, and the second
//! combines all pieces in their order. So the bits do not depend on which worker has which graph. A last
//! bit could tip a ReLU, and change a gradient by 0.1%.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::gradient::differentiable;
use crate::index::Index;
use burn::backend::{Backend, Dispatch, DispatchTensor, backend_extension, tensor::FloatTensor};
use burn::tensor::Tensor;
use std::sync::Arc;

/// Sums a matrix over all workers, which must call it in the same order.
pub type Total = Arc<dyn Fn(Tensor<2>) -> Tensor<2> + Send + Sync>;

/// The share of a batch in a running statistic, as in PyTorch.
const MOMENTUM: f32 = 0.1;
/// A graph of up to so many rows is always one piece.
const SMALL_GRAPH: usize = 128;

/// What follows a normalisation in the same pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activation {
    /// Nothing.
    Identity,
    /// `max(x, 0)`
    Relu,
}

/// The rows that statistics are taken over.
#[derive(Clone)]
pub struct Population {
    pieces: Arc<Pieces>,
    /// The real rows of all workers.
    pub count: usize,
    total: Total,
}

pub(crate) struct Pieces {
    /// For each piece of all workers: its rows, and the start and the end of those that this worker has.
    spans: Index,
    /// How many real rows this worker has.
    own: usize,
    /// How many real rows all workers have.
    all: f32,
}

impl Pieces {
    fn count(&self) -> usize {
        self.spans.values.len() / 3
    }

    /// The weight of the batch's biased variance in the running one.
    fn variance_momentum(&self) -> f32 {
        MOMENTUM * self.all / (self.all - 1.0)
    }
}

impl Population {
    /// Added to a variance.
    pub const EPSILON: f32 = 1e-5;

    /// `sizes` are the real rows of each graph of all workers. This worker has the graphs at the places
    /// that `is_own` accepts, one after another from its first row on.
    pub fn new(sizes: &[usize], is_own: impl Fn(usize) -> bool, total: Total) -> Self {
        let count: usize = sizes.iter().sum();
        let most = count.isqrt().max(SMALL_GRAPH);
        let mut spans = Vec::new();
        let mut own = 0;
        for (graph, &size) in sizes.iter().enumerate() {
            for len in (0..size).step_by(most).map(|first| most.min(size - first)) {
                let start = own;
                own += if is_own(graph) { len } else { 0 };
                spans.extend([len, start, own].map(|number| number as u32));
            }
        }
        let pieces = Pieces { spans: Index::new(spans), own, all: count as f32 };
        Self { pieces: Arc::new(pieces), count, total }
    }

    /// Gives each column the deviation `scale` and the mean `shift`, and padding the value 0. It also
    /// returns the `running` mean and unbiased variance, moved towards those that the columns had.
    ///
    /// # Shapes
    /// - `rows` and the result: `[rows, dim]`
    /// - all else: `[1, dim]`
    pub fn normalize(
        &self,
        rows: Tensor<2>,
        [scale, shift]: [Tensor<2>; 2],
        running: [Tensor<2>; 2],
        activation: Activation,
    ) -> (Tensor<2>, [Tensor<2>; 2]) {
        let Self { pieces, total, count } = self.clone();
        assert!(count > 1 && pieces.own <= rows.dims()[0], "normalize: there are too few rows");
        let mut running = running.map(Tensor::without_autodiff);
        let result = differentiable([rows, scale, shift], |[rows, scale, shift]| {
            let moments = total(Tensor::from_dispatch(Dispatch::moments(dispatch(&rows), &pieces)));
            let [a, b, c, d, e, f] =
                [&rows, &moments, &scale, &shift, &running[0], &running[1]].map(dispatch);
            let results: [_; 4] = Dispatch::normalize(a, b, c, d, e, f, &pieces, activation).into();
            let [result, statistics, moved @ ..] = results.map(Tensor::from_dispatch);
            running = moved;

            // Only a ReLU needs the result again, and keeping it would take memory.
            let gate = if activation == Activation::Relu { result.clone() } else { rows.clone() };
            (result, move |gradient: Tensor<2>, _| {
                let inputs = || [&rows, &statistics, &gate, &gradient].map(dispatch);
                let [a, b, c, d] = inputs();
                let own = Dispatch::gradient_sums(a, b, c, d, &pieces, activation);
                // Every row moves the statistics, and so the result on every worker.
                let all = total(Tensor::from_dispatch(own.clone())).into_dispatch();
                let [a, b, c, d] = inputs();
                let scale = dispatch(&scale);
                let gradients: [_; 3] =
                    Dispatch::normalize_gradients(a, b, c, d, scale, own, all, &pieces, activation)
                        .into();
                gradients.map(|gradient| Some(Tensor::from_dispatch(gradient)))
            })
        });
        (result, running)
    }
}

fn dispatch(matrix: &Tensor<2>) -> DispatchTensor {
    matrix.clone().into_dispatch()
}

/// `statistics` are `[2, dim]`: the mean, and 1 over the deviation. With a ReLU, a gradient counts only
/// where `gate` is above 0.
#[allow(clippy::too_many_arguments, reason = "an extension takes its tensors one by one")]
#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait NormalizeOp: Backend {
    /// `[pieces, 2 dim]`: the mean of each own piece, and then its sum of squares around that, which stays
    /// exact where the mean is large. Other pieces have zeros.
    fn moments(rows: FloatTensor<Self>, pieces: &Pieces) -> FloatTensor<Self>;

    /// The result, the statistics, and the new running mean and variance.
    fn normalize(
        rows: FloatTensor<Self>,
        moments: FloatTensor<Self>,
        scale: FloatTensor<Self>,
        shift: FloatTensor<Self>,
        running_mean: FloatTensor<Self>,
        running_variance: FloatTensor<Self>,
        pieces: &Pieces,
        activation: Activation,
    ) -> (FloatTensor<Self>, FloatTensor<Self>, FloatTensor<Self>, FloatTensor<Self>);

    /// `2 dim` columns that add up to the own rows' sum of the gradient, and then of that times the centred
    /// rows. Every worker gets the same shape.
    fn gradient_sums(
        rows: FloatTensor<Self>,
        statistics: FloatTensor<Self>,
        gate: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
        pieces: &Pieces,
        activation: Activation,
    ) -> FloatTensor<Self>;

    /// In the rows, the scale and the shift.
    fn normalize_gradients(
        rows: FloatTensor<Self>,
        statistics: FloatTensor<Self>,
        gate: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
        scale: FloatTensor<Self>,
        own_sums: FloatTensor<Self>,
        all_sums: FloatTensor<Self>,
        pieces: &Pieces,
        activation: Activation,
    ) -> (FloatTensor<Self>, FloatTensor<Self>, FloatTensor<Self>);
}
