//! One cube for each entry. Only the first entry of an id works, and it sums the repeats in
//! order, so the result needs no atomics and does not vary between runs.

use super::{ADAGRAD_EPSILON, ADAM_BETA_1, ADAM_BETA_2, ADAM_EPSILON, NOISE};
use super::{Entry, Optimizer, Update, UpdateOp};
use crate::cube::{ROW_UNITS, grid, index, read, reduce, upload, writable};
use burn::backend::Cube;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

/// Column `k` of the gradients of this cube's id, summed; 0 if that is below `floor`.
#[cube]
fn summed(entries: &[u32], gradients: &Tensor<f32>, end: usize, k: usize, floor: f32) -> f32 {
    let mut sum = 0f32;
    for entry in CUBE_POS..end {
        sum += read(gradients, entries[2 * entry + 1] as usize, k);
    }
    select(sum.abs() < floor, 0.0, sum)
}

#[cube(launch)]
pub fn update_rows(
    table: &mut Tensor<f32>,
    entries: &[u32],
    gradients: &Tensor<f32>,
    rate: f32,
    #[comptime] optimizer: Optimizer,
) {
    let (unit, count) = (UNIT_POS as usize, gradients.shape(0));
    let own = min(CUBE_POS, count - 1);
    let id = entries[2 * own];
    let leads = CUBE_POS < count && (own == 0 || entries[2 * (max(own, 1) - 1)] != id);
    // An idle cube has no columns, but still reaches the barriers.
    let (row, width) = (id as usize, select(leads, gradients.shape(1), 0));
    let mut end = own + 1;
    while leads && end < count && entries[2 * min(end, count - 1)] == id {
        end += 1;
    }

    let mut peak = 0f32;
    for k in range_stepped(unit, width, ROW_UNITS) {
        peak = max(peak, summed(entries, gradients, end, k, 0f32).abs());
    }
    let floor = reduce::<f32>(peak, true) * NOISE;

    let mut row_sum = 0f32;
    if comptime!(optimizer == Optimizer::RowAdagrad) {
        let mut squares = 0f32;
        for k in range_stepped(unit, width, ROW_UNITS) {
            let g = summed(entries, gradients, end, k, floor);
            squares += g * g;
        }
        // Only the unit that writes the state reads it, and the reduction hands it to the others.
        let at = index(&*table, row, width);
        let mut share = squares / gradients.shape(1) as f32;
        if leads && unit == 0 {
            share += table[at];
        }
        row_sum = reduce::<f32>(share, false);
        if leads && unit == 0 {
            table[at] = row_sum;
        }
    }

    for k in range_stepped(unit, width, ROW_UNITS) {
        let g = summed(entries, gradients, end, k, floor);
        let (x, state) = (index(&*table, row, k), index(&*table, row, width + k));
        if comptime!(optimizer == Optimizer::RowAdagrad) {
            table[x] -= rate * g / (row_sum.sqrt() + ADAGRAD_EPSILON);
        } else if comptime!(optimizer == Optimizer::Adagrad) {
            let sum = table[state] + g * g;
            table[state] = sum;
            table[x] -= rate * g / (sum.sqrt() + ADAGRAD_EPSILON);
        } else {
            let second = index(&*table, row, 2 * width + k);
            let m = table[state] * ADAM_BETA_1 + g * comptime!(1.0 - ADAM_BETA_1);
            let v = table[second] * ADAM_BETA_2 + g * g * comptime!(1.0 - ADAM_BETA_2);
            table[state] = m;
            table[second] = v;
            table[x] -= rate * m / (v.sqrt() + ADAM_EPSILON);
        }
    }
}

impl UpdateOp for Cube {
    fn update_rows(
        table: CubeTensor,
        entries: &[Entry],
        gradients: CubeTensor,
        update: Update,
    ) -> CubeTensor {
        let table = writable(table);
        let (cubes, dim) = grid(&table, entries.len(), ROW_UNITS);
        let entries = upload(&table, entries.as_flattened());
        let [target, gradients] = [table.clone(), gradients].map(CubeTensor::into_tensor_arg);
        update_rows::launch(
            &table.client,
            cubes,
            dim,
            target,
            entries,
            gradients,
            update.rate,
            update.optimizer,
        );
        table
    }
}
