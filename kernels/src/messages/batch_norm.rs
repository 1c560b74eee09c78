//! Batch normalisation over the real rows of all workers.

use super::{Term, reduce};
use crate::adjacency::Adjacency;
use crate::adjacency::Place::{self, Kind as Column, Sender as Row};
use crate::gradient::differentiable;
use burn::tensor::Tensor;
use std::sync::Arc;

/// Sums a matrix over all workers, which must call it in the same order.
pub type Total = Arc<dyn Fn(Tensor<2>) -> Tensor<2> + Send + Sync>;

/// The rows that statistics are taken over.
#[derive(Clone)]
pub struct Population {
    /// Each real row sends to its graph. All are of one kind, whose row holds the statistics.
    members: Adjacency,
    /// Each graph of the step sends to that row.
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
        let graphs = Adjacency::new((0..graphs as u32).map(|graph| [graph, 0]), [graphs, 1]);
        Self { members, graphs, count, total }
    }

    /// Sums within each graph, and then over the graphs in order, so the bits do not depend on
    /// which worker has which. A last bit could tip a ReLU, and change a gradient by 0.1%.
    fn mean(&self, term: Term, operands: &[(&Tensor<2>, Place)]) -> Tensor<2> {
        let sums = (self.total)(reduce(&self.members, term, operands, Place::Receiver));
        reduce(&self.graphs, Term::Sum, &[(&sums, Place::Sender)], Place::Receiver)
            / self.count as f32
    }

    /// Gives each column the mean `shift` and the deviation `scale`, and padding the value 0. It
    /// also returns the mean and the biased variance that the columns had.
    ///
    /// # Shapes
    /// - `rows` and the result: `[rows, dim]`
    /// - all else: `[1, dim]`
    pub fn normalize(
        &self,
        rows: Tensor<2>,
        scale: Tensor<2>,
        shift: Tensor<2>,
    ) -> (Tensor<2>, [Tensor<2>; 2]) {
        let (Self { members, total, .. }, count) = (self.clone(), self.count as f32);
        let mut statistics = None;
        let result = differentiable([rows, scale, shift], |[rows, scale, shift]| {
            let mean = self.mean(Term::Sum, &[(&rows, Row)]);
            // Centring first keeps the variance exact where the mean is large.
            let operands = [(&rows, Row), (&mean, Column), (&mean.ones_like(), Column)];
            let centred = reduce(&members, Term::ScaledDifference, &operands, Row);
            let variance = self.mean(Term::Product, &[(&centred, Row); 2]);
            let inverse = (variance.clone() + Self::EPSILON).sqrt().recip();
            let factor = scale * inverse.clone();
            let operands = [(&centred, Row), (&factor, Column), (&shift, Column)];
            let result = reduce(&members, Term::Affine, &operands, Row);
            statistics = Some([mean, variance]);

            (result, move |gradient, _| {
                let of_shift = reduce(&members, Term::Sum, &[(&gradient, Row)], Column);
                let products = [(&gradient, Row), (&centred, Row)];
                let of_scale = reduce(&members, Term::Product, &products, Column) * inverse.clone();
                // Every row moves the statistics, and so the result on every worker.
                let both = total(Tensor::cat(vec![of_shift.clone(), of_scale.clone()], 0));
                let both = both * factor.clone() / -count;
                let (offset, slope) = (both.clone().narrow(0, 0, 1), both.narrow(0, 1, 1));
                let operands =
                    [(&centred, Row), (&(slope * inverse.clone()), Column), (&offset, Column)];
                let through_statistics = reduce(&members, Term::Affine, &operands, Row);
                let operands = [(&gradient, Row), (&factor, Column), (&through_statistics, Row)];
                [reduce(&members, Term::Affine, &operands, Row), of_scale, of_shift].map(Some)
            })
        });
        (result, statistics.expect("the forward pass has run"))
    }
}
