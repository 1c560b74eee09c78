//! What layers do with an [`Adjacency`], under autodiff. A row with no edges is 0 in every result.

use super::{Term, dots, reduce};
use crate::adjacency::Adjacency;
use crate::adjacency::Place::{self, Edge, Kind, Receiver, Sender};
use crate::gradient::differentiable;
use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

/// How many rows become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Reduction {
    Sum,
    Mean,
    /// Equal maxima share the gradient.
    Max,
}

impl Adjacency {
    /// Reduces, for each row at `to`, the rows that its edges have at `from`.
    pub fn aggregate(&self, how: Reduction, rows: Tensor<2>, from: Place, to: Place) -> Tensor<2> {
        match how {
            Reduction::Sum => self.sum(rows, from, to),
            Reduction::Mean => self.mean(rows, from, to),
            Reduction::Max => self.max(rows, from, to),
        }
    }

    /// Sums the rows at one place of the edges into another. To [`Place::Edge`], it gathers a row
    /// for each edge.
    pub fn sum(&self, rows: Tensor<2>, from: Place, to: Place) -> Tensor<2> {
        self.linear(Term::Sum, rows, from, to)
    }

    /// Sums as [`Self::sum`] does, with each edge's row times the edge's own weight.
    pub fn scaled_sum(&self, rows: Tensor<2>, from: Place, to: Place) -> Tensor<2> {
        self.linear(Term::Scaled, rows, from, to)
    }

    fn linear(&self, term: Term, rows: Tensor<2>, from: Place, to: Place) -> Tensor<2> {
        let edges = self.clone();
        differentiable([rows], |[rows]| {
            (reduce(self, term, &[(&rows, from)], to), move |gradient, _| {
                [Some(reduce(&edges, term, &[(&gradient, to)], from))]
            })
        })
    }

    fn mean(&self, rows: Tensor<2>, from: Place, to: Place) -> Tensor<2> {
        let edges = self.clone();
        differentiable([rows], |[rows]| {
            let shares = self.shares(to, &rows.device());
            (
                reduce(self, Term::Weighted, &[(&rows, from), (&shares, to)], to),
                move |gradient, _| {
                    [Some(reduce(&edges, Term::Weighted, &[(&gradient, to), (&shares, to)], from))]
                },
            )
        })
    }

    fn max(&self, rows: Tensor<2>, from: Place, to: Place) -> Tensor<2> {
        let edges = self.clone();
        differentiable([rows], |[rows]| {
            let peaks = reduce(self, Term::Max, &[(&rows, from)], to);
            (peaks.clone(), move |gradient: Tensor<2>, _| {
                let matching = |values: Tensor<2>, place| {
                    let operands = [(&rows, from), (&peaks, to), (&values, to)];
                    reduce(&edges, Term::Matching, &operands, place)
                };
                let ties = matching(peaks.ones_like(), to).clamp_min(1.0);
                [Some(matching(gradient / ties, from))]
            })
        })
    }

    /// Sums the senders' rows at each receiver, each head's part times the edge's weight for it.
    ///
    /// # Shapes
    /// - `rows`: `[senders, heads × dim]`
    /// - `weights`: `[edges, heads]`
    pub fn weighted_sum(&self, rows: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
        let edges = self.clone();
        differentiable([rows, weights], |[rows, weights]| {
            let sums = reduce(self, Term::Weighted, &[(&rows, Sender), (&weights, Edge)], Receiver);
            (sums, move |gradient, wanted: [bool; 2]| {
                let operands = [(&gradient, Receiver), (&weights, Edge)];
                [
                    wanted[0].then(|| reduce(&edges, Term::Weighted, &operands, Sender)),
                    wanted[1].then(|| dots(&edges, &rows, &gradient, weights.dims()[1])),
                ]
            })
        })
    }

    /// Sums `max(sender + kind, 0)` at each receiver, for `[senders, dim]` and `[kinds, dim]`.
    pub fn rectified_sum(&self, rows: Tensor<2>, kinds: Tensor<2>) -> Tensor<2> {
        let edges = self.clone();
        differentiable([rows, kinds], |[rows, kinds]| {
            let sums = reduce(self, Term::Rectified, &[(&rows, Sender), (&kinds, Kind)], Receiver);
            (sums, move |gradient, wanted: [bool; 2]| {
                let operands = [(&rows, Sender), (&kinds, Kind), (&gradient, Receiver)];
                let gated = |place| reduce(&edges, Term::Gated, &operands, place);
                [wanted[0].then(|| gated(Sender)), wanted[1].then(|| gated(Kind))]
            })
        })
    }

    /// Sums `sender × kind` at each receiver, for `[senders, dim]` and `[kinds, dim]`.
    pub(crate) fn product_sum(&self, rows: Tensor<2>, kinds: Tensor<2>) -> Tensor<2> {
        let edges = self.clone();
        differentiable([rows, kinds], |[rows, kinds]| {
            let sums = reduce(self, Term::Product, &[(&rows, Sender), (&kinds, Kind)], Receiver);
            (sums, move |gradient, _| {
                [((&kinds, Kind), Sender), ((&rows, Sender), Kind)].map(|(other, to)| {
                    Some(reduce(&edges, Term::Product, &[other, (&gradient, Receiver)], to))
                })
            })
        })
    }

    /// The softmax of `[edges, heads]` scores over the edges of each receiver.
    pub fn softmax(&self, scores: Tensor<2>) -> Tensor<2> {
        let edges = self.clone();
        differentiable([scores], |[scores]| {
            let peaks = reduce(self, Term::Max, &[(&scores, Edge)], Receiver);
            let powers = reduce(self, Term::Exp, &[(&scores, Edge), (&peaks, Receiver)], Edge);
            let inverses = reduce(self, Term::Sum, &[(&powers, Edge)], Receiver).recip();
            let shares =
                reduce(self, Term::Product, &[(&powers, Edge), (&inverses, Receiver)], Edge);
            (shares.clone(), move |gradient, _| {
                let means =
                    reduce(&edges, Term::Product, &[(&gradient, Edge), (&shares, Edge)], Receiver);
                let operands = [(&gradient, Edge), (&means, Receiver), (&shares, Edge)];
                [Some(reduce(&edges, Term::ScaledDifference, &operands, Edge))]
            })
        })
    }

    /// `[edges, 1]`: the dot product of the rows at the ends of each edge.
    pub fn dots(&self, senders: Tensor<2>, receivers: Tensor<2>) -> Tensor<2> {
        let edges = self.clone();
        differentiable([senders, receivers], |[senders, receivers]| {
            (dots(self, &senders, &receivers, 1), move |gradient, _| {
                [((&receivers, Receiver), Sender), ((&senders, Sender), Receiver)].map(
                    |(other, to)| {
                        Some(reduce(&edges, Term::Weighted, &[other, (&gradient, Edge)], to))
                    },
                )
            })
        })
    }
}
