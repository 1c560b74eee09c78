//! One cube for each row. It sums the row's gradients in order, so the result needs no atomics and
//! does not vary between runs. A unit takes whole words, and so all numbers in them.

use super::{ADAM_BETA_1, ADAM_BETA_2, NOISE, Optimizer, Push, Update, UpdateOp};
use crate::cube::{
    Matrix, ROW_UNITS, cube_max, cube_sum, empty, grid, matrices, read_stacked, spare_bindings,
    upload, write_stacked,
};
use crate::dropout::cube::random;
use crate::pages::cube::{
    Initial, Key, child, initial, initial_value, key, pack_state, pack_value, unpack_state,
    unpack_value,
};
use crate::pages::{Dtype, Seeds};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

/// Gradients of a repeated id that are read at once, which hides the wait for each.
const UNROLL: usize = 8;
/// Set in an id of a plan, it says that the row has its initial values.
const INITIAL: u32 = 1 << 31;

/// All that a variant of a kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub optimizer: Optimizer,
    pub dtype: Dtype,
    /// Whether values decay, which they do only in whole tables.
    pub decays: bool,
}

#[derive(CubeType, CubeLaunch)]
pub struct Step {
    pub rate: f32,
    pub epsilon: f32,
    pub initial: Initial,
    pub rounding: Key,
}

/// The row of one cube.
#[derive(CubeType)]
struct Row {
    slot: usize,
    /// Its row among the gradients.
    gradient: usize,
    /// 0 in an idle cube, which must still reach the barriers.
    width: usize,
    id: u32,
    is_written: bool,
    decay: f32,
}

/// One column of the row's gradient, or 0 if that is past its width or below `floor`.
#[cube]
fn gradient(
    pages: &Sequence<Matrix<u32>>,
    gradients: &Sequence<Matrix<f32>>,
    row: &Row,
    column: usize,
    floor: f32,
    #[comptime] variant: Variant,
) -> f32 {
    let mut sum = 0f32;
    if column < row.width {
        sum = read_stacked(gradients, row.gradient, column);
        if comptime!(variant.decays) {
            sum += f32::reinterpret(read_stacked(pages, row.slot, column)) * row.decay;
        }
    }
    select(sum.abs() < floor, 0.0, sum)
}

/// A word of the row, or 0 if that is not written.
#[cube]
fn stored(pages: &Sequence<Matrix<u32>>, row: &Row, word: usize) -> u32 {
    let mut bits = 0u32;
    if row.is_written {
        bits = read_stacked(pages, row.slot, word);
    }
    bits
}

#[cube]
fn update_row(
    pages: &mut Sequence<Matrix<u32>>,
    gradients: &Sequence<Matrix<f32>>,
    row: &Row,
    step: &Step,
    #[comptime] variant: Variant,
) {
    let optimizer = comptime!(variant.optimizer);
    let dtype = comptime!(variant.dtype);
    let lanes = comptime!(variant.dtype.per_word());
    let unit = UNIT_POS as usize;
    let words = row.width.div_ceil(lanes);
    let key = child(&step.rounding, row.id);

    let mut peak = 0f32;
    for word in range_stepped(unit, words, ROW_UNITS) {
        #[unroll]
        for lane in 0..lanes {
            let g = gradient(&*pages, gradients, row, word * lanes + lane, 0.0, variant);
            peak = max(peak, g.abs());
        }
    }
    let floor = cube_max::<f32>(peak) * NOISE;

    let mut row_squares = 0f32;
    if comptime!(optimizer == Optimizer::RowAdagrad) {
        let mut squares = 0f32;
        for word in range_stepped(unit, words, ROW_UNITS) {
            #[unroll]
            for lane in 0..lanes {
                let g = gradient(&*pages, gradients, row, word * lanes + lane, floor, variant);
                squares += g * g;
            }
        }
        // Only the unit that writes the state reads it, and the reduction hands it to the others.
        let keeps_state = unit == 0 && words > 0;
        let mut share = squares / max(row.width, 1) as f32;
        if keeps_state {
            share += unpack_state(stored(&*pages, row, words), 0, dtype);
        }
        row_squares = cube_sum::<f32>(share);
        if keeps_state {
            let bits = pack_state(row_squares, 0, random(key.low, key.high, 1, 0), dtype);
            write_stacked(pages, row.slot, words, bits);
        }
    }

    for word in range_stepped(unit, words, ROW_UNITS) {
        let old_values = stored(&*pages, row, word);
        let mut old_first = 0u32;
        let mut old_second = 0u32;
        if comptime!(optimizer != Optimizer::RowAdagrad) {
            old_first = stored(&*pages, row, words + word);
        }
        if comptime!(optimizer == Optimizer::Adam) {
            old_second = stored(&*pages, row, 2 * words + word);
        }
        let mut values = 0u32;
        let mut first = 0u32;
        let mut second = 0u32;
        #[unroll]
        for lane in 0..lanes {
            let column = word * lanes + lane;
            let g = gradient(&*pages, gradients, row, column, floor, variant);
            let state = unpack_state(old_first, lane, dtype);
            let noise = random(key.low, key.high, 1, column as u32);
            let mut direction = g;
            let mut squares = row_squares;
            if comptime!(optimizer == Optimizer::Adagrad) {
                squares = state + g * g;
                first |= pack_state(squares, lane, noise, dtype);
            } else if comptime!(optimizer == Optimizer::Adam) {
                direction = state * ADAM_BETA_1 + g * comptime!(1.0 - ADAM_BETA_1);
                squares = unpack_state(old_second, lane, dtype) * ADAM_BETA_2
                    + g * g * comptime!(1.0 - ADAM_BETA_2);
                first |= pack_state(direction, lane, noise, dtype);
                let noise = random(key.low, key.high, 1, (row.width + column) as u32);
                second |= pack_state(squares, lane, noise, dtype);
            }
            let mut value = unpack_value(old_values, lane, dtype);
            if !row.is_written {
                value = initial_value(&step.initial, row.id, column);
            }
            value -= step.rate * direction / (squares.sqrt() + step.epsilon);
            values |= pack_value(value, lane, random(key.low, key.high, 0, column as u32), dtype);
        }
        write_stacked(pages, row.slot, word, values);
        if comptime!(optimizer != Optimizer::RowAdagrad) {
            write_stacked(pages, row.slot, words + word, first);
        }
        if comptime!(optimizer == Optimizer::Adam) {
            write_stacked(pages, row.slot, 2 * words + word, second);
        }
    }
}

/// One column of the gradients that `plan[start..end]` names, summed.
#[cube]
fn summed(
    plan: &[u32],
    gradients: &Sequence<Matrix<f32>>,
    start: usize,
    end: usize,
    column: usize,
) -> f32 {
    let mut sum = read_stacked(gradients, plan[start] as usize, column);
    for first in range_stepped(start + 1, end, UNROLL) {
        #[unroll]
        for offset in 0..UNROLL {
            let row = plan[min(first + offset, end - 1)] as usize;
            sum += select(first + offset < end, read_stacked(gradients, row, column), 0.0);
        }
    }
    sum
}

/// Updates the rows of a [`plan`] in place. `sums` is one matrix of scratch space, with a row for each.
#[cube(launch)]
pub fn update_rows(
    pages: &mut Sequence<Matrix<u32>>,
    gradients: &Sequence<Matrix<f32>>,
    plan: &[u32],
    sums: &mut Sequence<Matrix<f32>>,
    step: &Step,
    rows: usize,
    width: usize,
    #[comptime] variant: Variant,
) {
    let lanes = comptime!(variant.dtype.per_word());
    let own = min(CUBE_POS, rows - 1);
    let id = plan[3 * own + 2];
    let row = Row {
        slot: plan[3 * own + 1] as usize,
        gradient: own,
        width: select(CUBE_POS == own, width, 0),
        id: id % INITIAL,
        is_written: id < INITIAL,
        decay: 0f32.runtime(),
    };
    let start = plan[3 * own] as usize;
    let end = plan[3 * own + 3] as usize;
    for first in range_stepped(UNIT_POS as usize * lanes, row.width, comptime!(ROW_UNITS * lanes)) {
        for column in first..min(first + lanes, row.width) {
            write_stacked(sums, own, column, summed(plan, gradients, start, end, column));
        }
    }
    update_row(pages, &*sums, &row, step, variant);
}

/// Updates every row of some tables in place.
#[cube(launch)]
pub fn update_whole(
    tables: &mut Sequence<Matrix<u32>>,
    gradients: &Sequence<Matrix<f32>>,
    decays: &Sequence<f32>,
    step: &Step,
    #[comptime] variant: Variant,
) {
    let mut width = 0usize;
    let mut decay = 0f32;
    let mut top = 0usize;
    #[unroll]
    for at in 0..gradients.len() {
        let part = &gradients[at];
        if CUBE_POS >= top && CUBE_POS < top + part.height {
            width = part.width;
            decay = decays[at];
        }
        top += part.height;
    }
    let row = Row {
        slot: CUBE_POS,
        gradient: CUBE_POS,
        width,
        id: 0u32.runtime(),
        is_written: true.runtime(),
        decay,
    };
    update_row(tables, gradients, &row, step, variant);
}

/// For each row, where in the plan its gradients start, its slot and its id. Then where the last row's
/// end, and the gradients. Also returns how many rows that is.
fn plan(Push { rows, entries, .. }: Push) -> (Vec<u32>, usize) {
    let repeats = || entries.chunk_by(|a, b| a[0] == b[0]);
    let count = repeats().count();
    let mut plan = Vec::with_capacity(3 * count + 1 + entries.len());
    let mut start = 3 * count + 1;
    for entries in repeats() {
        let row = rows[entries[0][1] as usize];
        plan.extend([
            start as u32,
            row.slot,
            if row.is_written { row.id } else { row.id | INITIAL },
        ]);
        start += entries.len();
    }
    plan.push(start as u32);
    plan.extend(entries.iter().map(|&[_, gradient]| gradient));
    (plan, count)
}

fn step(update: Update, seeds: Seeds, rounding: u64) -> StepLaunch {
    StepLaunch::new(update.rate, update.epsilon, initial(seeds), key(rounding))
}

impl UpdateOp for Cube {
    fn update_rows(pages: &mut [CubeTensor], gradients: &[CubeTensor], push: Push) {
        let Push { format, update, .. } = push;
        let (plan, rows) = plan(push);
        let sums = empty(&pages[0], [rows, format.width]);
        let (cubes, dim) = grid(&sums, rows, ROW_UNITS);
        update_rows::launch(
            &pages[0].client,
            cubes,
            dim,
            matrices(pages),
            matrices(gradients),
            upload(&sums, &plan),
            matrices(&[sums]),
            step(update, format.seeds, push.rounding()),
            rows,
            format.width,
            Variant { optimizer: update.optimizer, dtype: format.dtype, decays: false },
        );
    }

    fn update_whole(
        tables: &mut [CubeTensor],
        gradients: &[CubeTensor],
        decays: &[f32],
        update: Update,
    ) {
        let client = gradients[0].client.clone();
        let most = spare_bindings(&client) / 2;
        let parts = tables.chunks(most).zip(gradients.chunks(most)).zip(decays.chunks(most));
        for ((tables, gradients), decays) in parts {
            let rows = tables.iter().map(|table| table.shape()[0]).sum();
            let (cubes, dim) = grid(&tables[0], rows, ROW_UNITS);
            update_whole::launch(
                &client,
                cubes,
                dim,
                matrices(tables),
                matrices(gradients),
                decays.iter().copied().collect(),
                step(update, Seeds::default(), 0),
                Variant { optimizer: update.optimizer, dtype: Dtype::F32, decays: true },
            );
        }
    }
}
