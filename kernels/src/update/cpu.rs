//! Sorted slots let threads split the table between them, with no locks.

use super::{ADAM_BETA_1, ADAM_BETA_2, Entry, NOISE, Optimizer, Push, Update, UpdateOp};
use crate::cpu::{Matrix, largest_size, prefetch, rows_per_task, stacked_row};
use crate::pages::{Dtype, Location, child};
use crate::simd::{Lanes, offsets};
use burn::backend::{Flex, TensorMetadata, flex::FlexTensor};
use pulp::Simd;
use rayon::prelude::*;

impl UpdateOp for Flex {
    fn update_rows(pages: &mut [FlexTensor], gradients: &[FlexTensor], push: Push) {
        let gradients = Vec::from_iter(gradients.iter().map(Matrix::of));
        let mut rest = push.entries;
        let mut first = 0;
        for page in pages {
            let end = first + page.shape()[0] as u32;
            let (own, others) = rest.split_at(rest.partition_point(|entry| entry[0] < end));
            update_span(page.storage_mut(), first, own, &gradients, push);
            rest = others;
            first = end;
        }
    }

    fn update_whole(
        tables: &mut [FlexTensor],
        gradients: &[FlexTensor],
        decays: &[f32],
        update: Update,
    ) {
        tables.par_iter_mut().zip(gradients).zip(decays).for_each(|((table, gradients), decay)| {
            let gradients = Matrix::<f32>::of(gradients);
            let stacked = table.shape()[1];
            let rows = table.storage_mut::<f32>().par_chunks_exact_mut(stacked).enumerate();
            let scratch = || vec![0.0; gradients.width];
            rows.with_min_len(rows_per_task(gradients.width)).for_each_init(
                scratch,
                |sum, (at, row)| {
                    vectorized!(|simd| {
                        if *decay == 0.0 {
                            return update_row(simd, row, gradients.row(at), update);
                        }
                        for ((sum, gradient), value) in
                            sum.iter_mut().zip(gradients.row(at)).zip(&*row)
                        {
                            *sum = gradient + value * decay;
                        }
                        update_row(simd, row, sum, update)
                    })
                },
            );
        });
    }
}

/// Updates `words`, the part of a page that starts at slot `first` and holds all of `entries`.
fn update_span(words: &mut [f32], first: u32, entries: &[Entry], gradients: &[Matrix], push: Push) {
    let Push { format, update, .. } = push;
    let len = format.words();
    if entries.len() > rows_per_task(format.width) {
        let middle = entries[entries.len() / 2][0].max(entries[0][0] + 1);
        let (low, high) = entries.split_at(entries.partition_point(|entry| entry[0] < middle));
        if !high.is_empty() {
            let (low_words, high_words) = words.split_at_mut((middle - first) as usize * len);
            rayon::join(
                || update_span(low_words, first, low, gradients, push),
                || update_span(high_words, middle, high, gradients, push),
            );
            return;
        }
    }
    let mut sum = vec![0.0; format.width];
    let mut widened = vec![0.0; format.width + format.state];
    let mut groups = entries.chunk_by(|a, b| a[0] == b[0]).peekable();
    while let Some(repeats) = groups.next() {
        if let Some(&&[[slot, at], ..]) = groups.peek() {
            prefetch(&words[(slot - first) as usize * len..][..len]);
            prefetch(stacked_row(gradients, at as usize));
        }
        let Location { slot, id, is_written } = push.rows[repeats[0][1] as usize];
        let stored = &mut words[(slot - first) as usize * len..][..len];
        let is_narrow = format.dtype == Dtype::F16;
        if is_narrow && is_written {
            let bytes = bytemuck::cast_slice_mut(stored);
            format.unpad(bytes);
            format.decode(bytes, &mut widened);
        }
        let row = if is_narrow { &mut widened[..] } else { &mut *stored };
        if !is_written {
            row.fill(0.0);
            format.initialize(id, row);
        }
        vectorized!(|simd| {
            let gradient = |&[_, at]: &Entry| stacked_row(gradients, at as usize);
            if let [only] = repeats {
                return update_row(simd, row, gradient(only), update);
            }
            sum.copy_from_slice(gradient(&repeats[0]));
            for repeat in &repeats[1..] {
                sum.iter_mut().zip(gradient(repeat)).for_each(|(sum, gradient)| *sum += gradient);
            }
            update_row(simd, row, &sum, update)
        });
        if is_narrow {
            let bytes = bytemuck::cast_slice_mut(stored);
            format.encode(
                &widened,
                child(push.rounding(), id.into()),
                &mut bytes[..format.bytes()],
            );
            format.pad(bytes);
        }
    }
}

#[inline(always)]
fn update_row<S: Simd>(
    simd: S,
    row: &mut [f32],
    gradient: &[f32],
    Update { optimizer, rate, epsilon, .. }: Update,
) {
    let (values, state) = row.split_at_mut(gradient.len());
    let floor = largest_size(gradient) * NOISE;
    let signal = || gradient.iter().map(move |&g| if g.abs() < floor { 0.0 } else { g });
    match optimizer {
        Optimizer::Adagrad => {
            for ((x, s), g) in values.iter_mut().zip(state).zip(signal()) {
                *s += g * g;
                *x -= rate * g / (s.sqrt() + epsilon);
            }
        }
        Optimizer::RowAdagrad => {
            let mut squares = Lanes::splat(simd, 0.0);
            for at in offsets::<S>(gradient) {
                let g = Lanes::load(simd, gradient, at, 0.0);
                let g = g.abs().at_most(floor.next_down(), g.all(0.0), g);
                squares = g.mul_add(g, squares);
            }
            state[0] += squares.sum() / gradient.len() as f32;
            let scale = rate / (state[0].sqrt() + epsilon);
            for (x, g) in values.iter_mut().zip(signal()) {
                *x -= scale * g;
            }
        }
        Optimizer::Adam => {
            let (means, variances) = state.split_at_mut(gradient.len());
            for (((x, m), v), g) in values.iter_mut().zip(means).zip(variances).zip(signal()) {
                *m = ADAM_BETA_1 * *m + (1.0 - ADAM_BETA_1) * g;
                *v = ADAM_BETA_2 * *v + (1.0 - ADAM_BETA_2) * g * g;
                *x -= rate * *m / (v.sqrt() + epsilon);
            }
        }
    }
}
