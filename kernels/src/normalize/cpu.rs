//! Each column's factors are made once, and then plain loops apply them.

use super::{Activation, MOMENTUM, NormalizeOp, Pieces, Population};
use crate::cpu::{Matrix, collect_rows, fill_rows, kept, rows_per_task, tensor};
use burn::backend::{Flex, flex::FlexTensor};
use std::ops::Range;

/// `[pieces, 2 width]`, of which `sum` fills the two halves of a row from the piece's own rows.
fn by_piece(
    pieces: &Pieces,
    width: usize,
    sum: impl Fn(Range<usize>, &mut [f32], &mut [f32]) + Sync,
) -> FlexTensor {
    let spans = pieces.spans.values.as_chunks::<3>().0;
    let shape = [spans.len(), 2 * width];
    let task_rows = rows_per_task(width * (pieces.own / spans.len()).max(1));
    let values = fill_rows(shape, task_rows, |first, out| {
        for (&[_, start, end], out) in spans[first..].iter().zip(out.chunks_exact_mut(2 * width)) {
            let (left, right) = out.split_at_mut(width);
            sum(start as usize..end as usize, left, right);
        }
    });
    tensor(values, shape)
}

/// For each of `width` columns, the sum of `term` of a piece and that column.
fn over_pieces(pieces: &Pieces, width: usize, term: impl Fn(usize, usize) -> f32) -> Vec<f32> {
    let mut sums = vec![0.0; width];
    for piece in 0..pieces.count() {
        sums.iter_mut().enumerate().for_each(|(column, sum)| *sum += term(piece, column));
    }
    sums
}

fn products(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

#[inline(always)]
fn gated(gradient: f32, gate: f32, activation: Activation) -> f32 {
    kept(gradient, !((activation == Activation::Relu) & (gate <= 0.0)))
}

impl NormalizeOp for Flex {
    fn moments(rows: FlexTensor, pieces: &Pieces) -> FlexTensor {
        let rows = Matrix::<f32>::of(&rows);
        by_piece(pieces, rows.width, |own, means, squares| {
            vectorized!(|_simd| {
                for row in own.clone() {
                    means.iter_mut().zip(rows.row(row)).for_each(|(sum, x)| *sum += x);
                }
                let len = own.len().max(1) as f32;
                means.iter_mut().for_each(|mean| *mean /= len);
                for row in own {
                    for ((sum, x), mean) in squares.iter_mut().zip(rows.row(row)).zip(&*means) {
                        *sum += (x - mean) * (x - mean);
                    }
                }
            })
        })
    }

    fn normalize(
        rows: FlexTensor,
        moments: FlexTensor,
        scale: FlexTensor,
        shift: FlexTensor,
        running_mean: FlexTensor,
        running_variance: FlexTensor,
        pieces: &Pieces,
        activation: Activation,
    ) -> (FlexTensor, FlexTensor, FlexTensor, FlexTensor) {
        let [rows, moments, scale, shift] =
            [&rows, &moments, &scale, &shift].map(Matrix::<f32>::of);
        let width = rows.width;
        let share = |piece: usize| pieces.spans.values[3 * piece] as f32 / pieces.all;
        let mean = over_pieces(pieces, width, |piece, k| share(piece) * moments.row(piece)[k]);
        let variance = over_pieces(pieces, width, |piece, k| {
            let offset = moments.row(piece)[k] - mean[k];
            moments.row(piece)[width + k] / pieces.all + share(piece) * offset * offset
        });
        let inverse = |variance: &f32| (variance + Population::EPSILON).sqrt().recip();
        let inverses = Vec::from_iter(variance.iter().map(inverse));
        let factors = products(&inverses, &scale.values);
        let floor = if activation == Activation::Relu { 0.0 } else { f32::NEG_INFINITY };
        let result = collect_rows(
            [rows.height, width],
            #[inline(always)]
            |row, width| {
                let is_own = row < pieces.own;
                let [x, mean, factors, shift] =
                    [rows.row(row), &mean, &factors, shift.row(0)].map(|row| &row[..width]);
                #[inline(always)]
                move |k| {
                    let value = (x[k] - mean[k]) * factors[k] + shift[k];
                    // Unlike `max`, this keeps NaN.
                    kept(if value < floor { floor } else { value }, is_own)
                }
            },
        );
        let moved = |old: &FlexTensor, new: &[f32], momentum: f32| {
            let old = Matrix::<f32>::of(old);
            let pairs = old.values.iter().zip(new);
            let values = pairs.map(|(old, new)| old * (1.0 - MOMENTUM) + new * momentum);
            tensor(values.collect(), [1, width])
        };
        let new_mean = moved(&running_mean, &mean, MOMENTUM);
        let new_variance = moved(&running_variance, &variance, pieces.variance_momentum());
        (result, tensor([mean, inverses].concat(), [2, width]), new_mean, new_variance)
    }

    fn gradient_sums(
        rows: FlexTensor,
        statistics: FlexTensor,
        gate: FlexTensor,
        gradient: FlexTensor,
        pieces: &Pieces,
        activation: Activation,
    ) -> FlexTensor {
        let [rows, statistics, gate, gradient] =
            [&rows, &statistics, &gate, &gradient].map(Matrix::<f32>::of);
        by_piece(pieces, rows.width, |own, sums, moments| {
            vectorized!(|_simd| for row in own {
                let [x, gate, g, mean] =
                    [rows.row(row), gate.row(row), gradient.row(row), statistics.row(0)];
                let inputs = x.iter().zip(mean).zip(g.iter().zip(gate));
                let outputs = sums.iter_mut().zip(&mut *moments);
                for ((sum, moment), ((x, mean), (&g, &gate))) in outputs.zip(inputs) {
                    let g = gated(g, gate, activation);
                    *sum += g;
                    *moment += g * (x - mean);
                }
            })
        })
    }

    fn normalize_gradients(
        rows: FlexTensor,
        statistics: FlexTensor,
        gate: FlexTensor,
        gradient: FlexTensor,
        scale: FlexTensor,
        own_sums: FlexTensor,
        all_sums: FlexTensor,
        pieces: &Pieces,
        activation: Activation,
    ) -> (FlexTensor, FlexTensor, FlexTensor) {
        let [rows, statistics, gate, gradient, scale] =
            [&rows, &statistics, &gate, &gradient, &scale].map(Matrix::<f32>::of);
        let width = rows.width;
        let [own, all] = [&own_sums, &all_sums].map(|sums| {
            let sums = Matrix::<f32>::of(sums);
            over_pieces(pieces, 2 * width, |piece, k| sums.row(piece)[k])
        });
        let [mean, inverses] = [0, 1].map(|row| statistics.row(row));
        let share = 1.0 / pieces.all;
        let factors = products(inverses, &scale.values);
        let tilts = products(&products(inverses, inverses), &all[width..]);
        let of_rows = collect_rows(
            [rows.height, width],
            #[inline(always)]
            |row, width| {
                let is_own = row < pieces.own;
                let [x, g, gate, mean, sum, factors, tilts] =
                    [rows.row(row), gradient.row(row), gate.row(row), mean, &all, &factors, &tilts]
                        .map(|row| &row[..width]);
                #[inline(always)]
                move |k| {
                    let g = gated(g[k], gate[k], activation);
                    kept(factors[k] * (g - (sum[k] + (x[k] - mean[k]) * tilts[k]) * share), is_own)
                }
            },
        );
        let of_scale = tensor(products(inverses, &own[width..]), [1, width]);
        (of_rows, of_scale, tensor(own[..width].into(), [1, width]))
    }
}
