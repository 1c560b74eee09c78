//! Batch normalisation over the real rows of all workers. Its sums are messages, and all else is one
//! pass over the rows in each direction.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::adjacency::Adjacency;
use crate::adjacency::Place::{self, Kind as Column, Sender as Row};
use crate::gradient::differentiable;
use crate::messages::{Term, reduce};
use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::Tensor;
use std::sync::Arc;

/// Sums a matrix over all workers, which must call it in the same order.
pub type Total = Arc<dyn Fn(Tensor<2>) -> Tensor<2> + Send + Sync>;

/// The share of a batch in a running statistic, as in PyTorch.
const MOMENTUM: f32 = 0.1;

/// The rows that statistics are taken over.
#[derive(Clone)]
pub struct Population {
    /// Each real row sends to its graph. All are of one kind, whose row holds the statistics.
    members: Adjacency,
    /// Each graph of the step sends to that row, with a weight of 1 over `count`.
    graphs: Adjacency,
    /// The real rows of all workers.
    pub count: usize,
    total: Total,
}

impl Population {
    /// Added to a variance.
    pub const EPSILON: f32 = 1e-5;

    /// `owners` gives, for each real row among the first of `rows`, the place of its graph among
    /// the `graphs` of all workers, who have `count` real rows.
    pub fn new(
        owners: impl IntoIterator<Item = u32>,
        [rows, graphs]: [usize; 2],
        count: usize,
        total: Total,
    ) -> Self {
        let members = Adjacency::new((0..).zip(owners).map(Into::into), [rows, graphs]);
        let edges = (0..graphs as u32).map(|graph| [graph, 0]);
        let weights = vec![1.0 / count as f32; graphs];
        Self { members, graphs: Adjacency::weighted(edges, weights, [graphs, 1]), count, total }
    }

    /// Sums within each graph, and then over the graphs in order, so the bits do not depend on
    /// which worker has which. A last bit could tip a ReLU, and change a gradient by 0.1%.
    fn mean(&self, term: Term, operands: &[(&Tensor<2>, Place)]) -> Tensor<2> {
        let sums = (self.total)(reduce(&self.members, term, operands, Place::Receiver));
        reduce(&self.graphs, Term::Scaled, &[(&sums, Place::Sender)], Place::Receiver)
    }

    /// Over this worker's rows alone.
    fn own_sum(&self, term: Term, operands: &[(&Tensor<2>, Place)]) -> Tensor<2> {
        let sums = reduce(&self.members, term, operands, Place::Receiver);
        reduce(&self.graphs, Term::Sum, &[(&sums, Place::Sender)], Place::Receiver)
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
    ) -> (Tensor<2>, [Tensor<2>; 2]) {
        let counts = Counts { own: self.members.count(), all: self.count as f32 };
        let population = self.clone();
        let mut running = running.map(Tensor::without_autodiff);
        let result = differentiable([rows, scale, shift], |[rows, scale, shift]| {
            let mean = self.mean(Term::Sum, &[(&rows, Row)]);
            // Centring first keeps the variance exact where the mean is large.
            let variance = self.mean(Term::SquaredDifference, &[(&rows, Row), (&mean, Column)]);
            let [a, b, c, d, e, f, g] =
                [&rows, &mean, &variance, &scale, &shift, &running[0], &running[1]].map(dispatch);
            let results: [_; 3] = Dispatch::normalize(a, b, c, d, e, f, g, counts).into();
            let [result, moved @ ..] = results.map(Tensor::from_dispatch);
            running = moved;

            (result, move |gradient, _| {
                let of_shift = population.own_sum(Term::Sum, &[(&gradient, Row)]);
                let operands = [(&rows, Row), (&mean, Column), (&gradient, Row)];
                let moment = population.own_sum(Term::ScaledDifference, &operands);
                // Every row moves the statistics, and so the result on every worker.
                let totals = [&of_shift, &moment].map(|own| (population.total)(own.clone()));
                let [a, b, c, d, e, f, g, h] =
                    [&rows, &mean, &variance, &scale, &gradient, &totals[0], &totals[1], &moment]
                        .map(dispatch);
                let gradients: [_; 2] =
                    Dispatch::normalize_gradients(a, b, c, d, e, f, g, h, counts).into();
                let [of_rows, of_scale] = gradients.map(Tensor::from_dispatch);
                [of_rows, of_scale, of_shift].map(Some)
            })
        });
        (result, running)
    }
}

fn dispatch(matrix: &Tensor<2>) -> burn::backend::DispatchTensor {
    matrix.clone().into_dispatch()
}

/// How many real rows this worker has, and all workers.
#[derive(Clone, Copy)]
struct Counts {
    own: usize,
    all: f32,
}

impl Counts {
    /// The weight of the batch's biased variance in the running one.
    fn variance_momentum(self) -> f32 {
        MOMENTUM * self.all / (self.all - 1.0)
    }
}

#[allow(clippy::too_many_arguments, reason = "an extension takes its tensors one by one")]
#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait NormalizeOp: Backend {
    /// The result, and the new running statistics.
    fn normalize(
        rows: FloatTensor<Self>,
        mean: FloatTensor<Self>,
        variance: FloatTensor<Self>,
        scale: FloatTensor<Self>,
        shift: FloatTensor<Self>,
        running_mean: FloatTensor<Self>,
        running_variance: FloatTensor<Self>,
        counts: Counts,
    ) -> (FloatTensor<Self>, FloatTensor<Self>, FloatTensor<Self>);

    /// In the rows and in the scale. `sum` is that of the gradient over all workers, and a moment is
    /// the sum of the gradient times the centred rows.
    fn normalize_gradients(
        rows: FloatTensor<Self>,
        mean: FloatTensor<Self>,
        variance: FloatTensor<Self>,
        scale: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
        sum: FloatTensor<Self>,
        moment: FloatTensor<Self>,
        own_moment: FloatTensor<Self>,
        counts: Counts,
    ) -> (FloatTensor<Self>, FloatTensor<Self>);
}
