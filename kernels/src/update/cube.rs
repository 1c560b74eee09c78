//! One cube for each row. It sums the row's gradients in order, so the result needs no atomics and
//! does not vary between runs.

use super::{ADAGRAD_EPSILON, ADAM_BETA_1, ADAM_BETA_2, ADAM_EPSILON, NOISE};
use super::{Entry, Optimizer, Update, UpdateOp};
use crate::cube::{
    Matrix, ROW_UNITS, buffer, cube_max, cube_sum, empty, grid, matrix, read, upload, writable,
    write,
};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

/// Gradients of a repeated id that are read at once, which hides the wait for each.
const UNROLL: usize = 8;

/// Column `k` of the gradients that `plan[start..end]` names, summed.
#[cube]
fn summed(plan: &[u32], gradients: &Matrix<f32>, start: usize, end: usize, k: usize) -> f32 {
    let mut sum = read(gradients, plan[start] as usize, k);
    for first in range_stepped(start + 1, end, UNROLL) {
        #[unroll]
        for offset in 0..UNROLL {
            let gradient = read(gradients, plan[min(first + offset, end - 1)] as usize, k);
            sum += select(first + offset < end, gradient, 0.0);
        }
    }
    sum
}

/// The summed gradient, or 0 if it is below `floor`.
#[cube]
fn denoised(sums: &Matrix<f32>, k: usize, floor: f32) -> f32 {
    let sum = read(sums, CUBE_POS, k);
    select(sum.abs() < floor, 0.0, sum)
}

/// Updates rows in place. Unless each row of the table has its own gradient, there is a [`plan`].
/// `sums` is scratch space.
#[cube(launch)]
pub fn update_rows(
    table: &mut Matrix<f32>,
    plan: &[u32],
    gradients: &Matrix<f32>,
    sums: &mut Matrix<f32>,
    rate: f32,
    #[comptime] optimizer: Optimizer,
    #[comptime] has_plan: bool,
) {
    // An idle cube has no columns, but still reaches the barriers.
    let unit = UNIT_POS as usize;
    let own = min(CUBE_POS, sums.height - 1);
    let width = select(CUBE_POS == own, gradients.width, 0);
    let mut row = own;
    if has_plan {
        row = plan[2 * own + 1] as usize;
    }

    let mut peak = 0f32;
    for k in range_stepped(unit, width, ROW_UNITS) {
        let sum = if has_plan {
            summed(plan, gradients, plan[2 * own] as usize, plan[2 * own + 2] as usize, k)
        } else {
            read(gradients, own, k)
        };
        write(sums, own, k, sum);
        peak = max(peak, sum.abs());
    }
    let floor = cube_max::<f32>(peak) * NOISE;

    let mut row_sum = 0f32;
    if comptime!(optimizer == Optimizer::RowAdagrad) {
        let mut squares = 0f32;
        for k in range_stepped(unit, width, ROW_UNITS) {
            let g = denoised(&*sums, k, floor);
            squares += g * g;
        }
        // Only the unit that writes the state reads it, and the reduction hands it to the others.
        let keeps_state = unit == 0 && width > 0;
        let mut share = squares / gradients.width as f32;
        if keeps_state {
            share += read(&*table, row, width);
        }
        row_sum = cube_sum::<f32>(share);
        if keeps_state {
            write(table, row, width, row_sum);
        }
    }

    for k in range_stepped(unit, width, ROW_UNITS) {
        let g = denoised(&*sums, k, floor);
        let change = if comptime!(optimizer == Optimizer::RowAdagrad) {
            rate * g / (row_sum.sqrt() + ADAGRAD_EPSILON)
        } else if comptime!(optimizer == Optimizer::Adagrad) {
            let sum = read(&*table, row, width + k) + g * g;
            write(table, row, width + k, sum);
            rate * g / (sum.sqrt() + ADAGRAD_EPSILON)
        } else {
            let m = read(&*table, row, width + k) * ADAM_BETA_1 + g * comptime!(1.0 - ADAM_BETA_1);
            let v = read(&*table, row, 2 * width + k) * ADAM_BETA_2
                + g * g * comptime!(1.0 - ADAM_BETA_2);
            write(table, row, width + k, m);
            write(table, row, 2 * width + k, v);
            rate * m / (v.sqrt() + ADAM_EPSILON)
        };
        let value = read(&*table, row, k) - change;
        write(table, row, k, value);
    }
}

/// For each row, where in the plan its gradients start, and its id. Then where the last row's end,
/// and the gradients. Also returns how many rows that is.
fn plan(entries: &[Entry]) -> (Vec<u32>, usize) {
    let repeats = || entries.chunk_by(|a, b| a[0] == b[0]);
    let rows = repeats().count();
    let mut plan = Vec::with_capacity(2 * rows + 1 + entries.len());
    let mut start = 2 * rows + 1;
    for entries in repeats() {
        plan.extend([start as u32, entries[0][0]]);
        start += entries.len();
    }
    plan.push(start as u32);
    plan.extend(entries.iter().map(|&[_, gradient]| gradient));
    (plan, rows)
}

impl UpdateOp for Cube {
    fn update_rows(
        table: CubeTensor,
        entries: &[Entry],
        gradients: CubeTensor,
        Update { rate, optimizer, .. }: Update,
    ) -> CubeTensor {
        let table = writable(table);
        let has_plan = !entries.iter().zip(0..).all(|(&entry, row)| entry == [row; 2]);
        let (plan, rows) = match has_plan.then(|| plan(entries)) {
            Some((plan, rows)) => (upload(&table, &plan), rows),
            None => (buffer(&gradients), entries.len()),
        };
        let sums = empty(&table, [rows, gradients.shape()[1]]);
        let client = &table.client;
        let (cubes, dim) = grid(&table, rows, ROW_UNITS);
        let [target, gradients, sums] = [&table, &gradients, &sums].map(matrix);
        update_rows::launch(
            client, cubes, dim, target, plan, gradients, sums, rate, optimizer, has_plan,
        );
        table
    }
}
