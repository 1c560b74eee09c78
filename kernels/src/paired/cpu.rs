//! One vector pass over each pair of rows.

use super::PairedOp;
use crate::Metric;
use crate::cpu::{Matrix, fill_rows, rows_per_task, task_lens, tensor, write_parts};
use crate::pairwise::terms::{add_term, finish, gradients};
use crate::pairwise::{Side, Sum};
use crate::simd::{Lanes, offsets};
use burn::backend::{Flex, flex::FlexTensor};
use pulp::Simd;
use std::mem::MaybeUninit;

/// Evaluates `$body` with vectors, and with `$name` as a constant that equals `$metric`.
macro_rules! for_metric {
    ($metric:expr, $name:ident, |$simd:ident| $body:expr) => {
        with_constant!(($metric, Sum::Score), $name: (Metric, Sum) =
            (Metric::Dot, Sum::Score) | (Metric::L1, Sum::Score) | (Metric::L2, Sum::Score)
            => vectorized!(|$simd| $body))
    };
}

impl PairedOp for Flex {
    fn paired(queries: FlexTensor, candidates: FlexTensor, metric: Metric) -> FlexTensor {
        let [queries, candidates] = [&queries, &candidates].map(Matrix::of);
        let scores = fill_rows([queries.height, 1], rows_per_task(queries.width), |first, out| {
            for_metric!(metric, KIND, |simd| for (row, out) in (first..).zip(out) {
                *out = score(simd, KIND.0, queries.row(row), candidates.row(row));
            })
        });
        tensor(scores, [queries.height, 1])
    }

    fn paired_gradients(
        queries: FlexTensor,
        candidates: FlexTensor,
        weights: FlexTensor,
        metric: Metric,
    ) -> (FlexTensor, FlexTensor) {
        let [queries, candidates, weights] = [&queries, &candidates, &weights].map(Matrix::of);
        let shape @ [_, width] = [queries.height, queries.width];
        let task_rows = rows_per_task(width);
        let write = |task: usize, [a, b]: [&mut [MaybeUninit<f32>]; 2]| {
            let outs = a.chunks_exact_mut(width).zip(b.chunks_exact_mut(width));
            for_metric!(metric, KIND, |simd| for (row, outs) in (task * task_rows..).zip(outs) {
                let rows = [queries.row(row), candidates.row(row)];
                both_gradients(simd, KIND.0, rows, weights.values[row], outs.into());
            })
        };
        // SAFETY: the vectors cover each row of both.
        let both = unsafe { write_parts(&task_lens(shape, task_rows), write) };

        both.map(|values| tensor(values, shape)).into()
    }
}

#[inline(always)]
fn score<S: Simd>(simd: S, metric: Metric, query: &[f32], candidate: &[f32]) -> f32 {
    let kind = (metric, Sum::Score);
    let zero = Lanes::splat(simd, 0.0);
    let mut total = zero;
    for at in offsets::<S>(query) {
        let query = Lanes::load(simd, query, at, 0.0);
        let candidate = Lanes::load(simd, candidate, at, 0.0);
        total = add_term(kind, total, [query; 2], [candidate; 2], zero);
    }
    finish(kind, zero.all(total.sum())).largest()
}

#[inline(always)]
fn both_gradients<S: Simd>(
    simd: S,
    metric: Metric,
    rows: [&[f32]; 2],
    weight: f32,
    outs: [&mut [MaybeUninit<f32>]; 2],
) {
    for at in offsets::<S>(rows[0]) {
        let query = Lanes::load(simd, rows[0], at, 0.0);
        let candidate = Lanes::load(simd, rows[1], at, 0.0);
        (gradients((metric, Side::Queries), [query; 2], [candidate; 2], query)[0] * weight)
            .write(outs[0], at);
        (gradients((metric, Side::Candidates), [candidate; 2], [query; 2], query)[0] * weight)
            .write(outs[1], at);
    }
}
