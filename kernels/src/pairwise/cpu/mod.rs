//! Both loops in the manner of a matrix product: one operand is packed so that it streams, and a
//! tile of sums, a few rows by two vectors, stays in registers.

// A tile's arrays are indexed together by counters, which the compiler unrolls into registers.
#![allow(clippy::needless_range_loop)]

mod distance;
mod gradients;
mod scores;
mod tile;

use super::{Kernels, Metric, Pairs, Side, Sum, pairwise_op};
use crate::cpu::{Matrix, rows_per_task, zip};
use crate::paired::PairedOp;
use crate::stack::cpu::stack_rows;
use burn::backend::{Flex, TensorMetadata, flex::FlexTensor};
use gradients::{Form, sum_gradients};
use rayon::prelude::*;

/// The gradient of an L2 distance takes the faster [`Form::Products`] if no distance is below this share of its query's
/// length. Cancelling then costs at most four of a float's 24 bits.
const APART: f32 = 1.0 / 16.0;

pairwise_op!(Flex, FlexTensor);

impl Kernels for Flex {
    fn sum_terms(pairs: &Pairs<FlexTensor>, sum: Sum) -> FlexTensor {
        stack_rows(&by_group(pairs, |pairs, _| scores::sum_terms(pairs, sum)))
    }

    fn sum_gradients(pairs: &Pairs<FlexTensor>, side: Side, weights: &FlexTensor) -> FlexTensor {
        gradients_of(pairs, side, weights, Form::Terms)
    }

    fn both_gradients(
        pairs: &Pairs<FlexTensor>,
        weights: &FlexTensor,
        scores: Option<&FlexTensor>,
    ) -> [FlexTensor; 2] {
        let form = match (pairs.metric, scores) {
            (Metric::L2, Some(scores)) if are_apart(&pairs.queries, scores) => Form::Products,
            (Metric::L1 | Metric::L2, _) => {
                let both = |pairs: &Pairs<Matrix>, own: Own| {
                    distance::both_gradients(pairs, &Matrix::of(&own(weights))).into()
                };
                let sides: (Vec<_>, Vec<_>) = by_group::<(_, _)>(pairs, both).into_iter().unzip();
                return [stack_rows(&sides.0), stack_rows(&sides.1)];
            }
            _ => Form::Terms,
        };
        // Side by side, neither waits for its own last task.
        let one = |side| gradients_of(pairs, side, weights, form);
        rayon::join(|| one(Side::Queries), || one(Side::Candidates)).into()
    }

    fn per_distance(weights: FlexTensor, scores: FlexTensor) -> FlexTensor {
        zip(&weights, &scores, |weight, score| -weight / score)
    }
}

fn gradients_of(
    pairs: &Pairs<FlexTensor>,
    side: Side,
    weights: &FlexTensor,
    form: Form,
) -> FlexTensor {
    stack_rows(&by_group(pairs, |pairs, own| {
        sum_gradients(pairs, side, &Matrix::of(&own(weights)), form)
    }))
}

/// Whether every distance, which is the negative of its score, is more than [`APART`] times its query's length.
fn are_apart(queries: &FlexTensor, scores: &FlexTensor) -> bool {
    let squares = Flex::paired(queries.clone(), queries.clone(), Metric::Dot);
    let [squares, scores] = [&squares, scores].map(Matrix::<f32>::of);
    let rows = scores.values.par_chunks(scores.width).zip(&*squares.values);
    rows.with_min_len(rows_per_task(scores.width)).all(|(scores, square)| {
        let highest = -APART * square.sqrt();
        vectorized!(|_simd| scores.iter().fold(true, |all, &score| all & (score < highest)))
    })
}

/// Cuts one group's rows out of a matrix.
type Own<'a> = &'a dyn Fn(&FlexTensor) -> FlexTensor;

/// What `compute` makes of each group alone.
fn by_group<T: Send>(
    pairs: &Pairs<FlexTensor>,
    compute: impl Fn(&Pairs<Matrix>, Own) -> T + Sync,
) -> Vec<T> {
    let one = |group: usize| {
        let own = |all: &FlexTensor| {
            let height = all.shape()[0] / pairs.groups;
            all.narrow(0, group * height, height)
        };
        let [queries, candidates] = [&pairs.queries, &pairs.candidates].map(own);
        let shifts = pairs.shifts.as_ref().map(own);
        let [queries, candidates] = [&queries, &candidates].map(Matrix::of);
        let shifts = shifts.as_ref().map(Matrix::of);
        compute(&Pairs { metric: pairs.metric, groups: 1, queries, candidates, shifts }, &own)
    };
    (0..pairs.groups).into_par_iter().map(one).collect()
}
