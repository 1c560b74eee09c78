//! The two kernels of message passing. Neither makes a tensor of edges × width.
//!
//! [`reduce`] computes a [`Term`] for each edge, and sums the terms of each row in the order of the
//! edges. [`dots`] multiplies the rows at an edge's two ends. `ops.rs` builds the operations and
//! their gradients from those.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;
mod ops;

pub use ops::Reduction;

use crate::adjacency::{Adjacency, Field, Listing, Place};
use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::Tensor;

/// What an edge contributes, from its rows `a`, `b` and `c` of up to three matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    /// `a`
    Sum,
    /// `a`, of which the largest is taken in place of the sum. Of no edges, that is 0.
    Max,
    /// `a` times the edge's own weight.
    Scaled,
    /// `a b`, where each value of `b` serves an equal part of `a`.
    Weighted,
    /// `a b`
    Product,

    /// `(a − b) c`
    ScaledDifference,
    /// `exp(a − b)`, for `a ≤ b`
    Exp,
    /// `max(a + b, 0)`
    Rectified,
    /// `c` where `a + b > 0`
    Gated,
    /// `c` where `a ≥ b`
    Matching,
}

impl Term {
    /// How many matrices it reads.
    #[inline(always)]
    const fn operands(self) -> usize {
        match self {
            Self::Sum | Self::Max | Self::Scaled => 1,
            Self::Weighted | Self::Product | Self::Exp | Self::Rectified => 2,
            Self::ScaledDifference | Self::Gated | Self::Matching => 3,
        }
    }
}

/// The matrix at `to` that the terms add up to. It has no gradient.
pub(crate) fn reduce(
    edges: &Adjacency,
    term: Term,
    operands: &[(&Tensor<2>, Place)],
    to: Place,
) -> Tensor<2> {
    assert_eq!(operands.len(), term.operands());
    let width = operands[0].0.dims()[1];
    for (index, (matrix, place)) in operands.iter().enumerate() {
        let [rows, own] = matrix.dims();
        let fits =
            own == width || term == Term::Weighted && index == 1 && width.is_multiple_of(own);
        assert!(fits && rows == edges.rows(*place), "{term:?}: {rows} × {own} at {place:?}");
    }
    let operand = |index: usize| operands[index.min(operands.len() - 1)];
    let [a, b, c] = [0, 1, 2].map(|index| operand(index).0.clone().into_dispatch());
    let mut fields = [0, 1, 2].map(|index| Field::Row(operand(index).1));
    if term == Term::Scaled {
        fields[1] = Field::Weight;
    }
    let sums = edges.listed(to, fields, |listing| {
        let sums = Tensor::from_dispatch(Dispatch::reduce_edges(a, b, c, &listing, term));
        let Some(pieces) = listing.pieces else { return sums };
        let term = if term == Term::Max { Term::Max } else { Term::Sum };
        reduce(pieces, term, &[(&sums, Place::Sender)], Place::Receiver)
    });
    sums.unwrap_or_else(|| failed([edges.rows(to), width], operands[0].0))
}

/// A backward pass can return no error, so this stands for one until the snapshots report it.
fn failed(shape: [usize; 2], beside: &Tensor<2>) -> Tensor<2> {
    Tensor::full(shape, f32::NAN, &beside.device())
}

/// `[edges, heads]`: the dot product of each equal part of the rows at an edge's ends. It has no
/// gradient.
fn dots(edges: &Adjacency, senders: &Tensor<2>, receivers: &Tensor<2>, heads: usize) -> Tensor<2> {
    let width = senders.dims()[1];
    let shapes = [Place::Sender, Place::Receiver].map(|place| [edges.rows(place), width]);
    assert!([senders.dims(), receivers.dims()] == shapes && width.is_multiple_of(heads));
    let [a, b] = [senders, receivers].map(|rows| rows.clone().into_dispatch());
    let ends = [Place::Sender, Place::Receiver, Place::Receiver].map(Field::Row);
    let dots = edges.listed(Place::Edge, ends, |listing| {
        Tensor::from_dispatch(Dispatch::edge_dots(a, b, &listing, heads))
    });
    dots.unwrap_or_else(|| failed([edges.rows(Place::Edge), heads], senders))
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait MessageOp: Backend {
    /// A row for each group. An operand that the term does not read repeats another.
    fn reduce_edges(
        a: FloatTensor<Self>,
        b: FloatTensor<Self>,
        c: FloatTensor<Self>,
        edges: &Listing,
        term: Term,
    ) -> FloatTensor<Self>;

    fn edge_dots(
        senders: FloatTensor<Self>,
        receivers: FloatTensor<Self>,
        edges: &Listing,
        heads: usize,
    ) -> FloatTensor<Self>;
}
