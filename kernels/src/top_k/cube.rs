//! One cube for each query. All units look for scores that can enter the list, and one unit
//! inserts those, which after the first blocks are few.

use super::{BROKEN, TopKOp};
use crate::cube::{
    Matrix, ROW_UNITS, grid, is_finite, matrix, read, skip_position, writable, write,
};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube]
fn key_of(score: f32) -> i32 {
    let bits = i32::reinterpret(score);
    select(is_finite(score), bits ^ ((bits >> 31) & BROKEN), BROKEN)
}

#[cube]
fn beats(best: &Matrix<i32>, query: usize, slot: usize, key: i32, id: i32) -> bool {
    let held = read(best, query, 2 * slot);
    key > held || (key == held && id < read(best, query, 2 * slot + 1))
}

/// Puts a candidate that beats the last slot in its place.
#[cube]
fn insert(best: &mut Matrix<i32>, query: usize, key: i32, id: i32) {
    let mut slot = best.width / 2 - 1;
    while slot > 0 && beats(&*best, query, max(slot, 1) - 1, key, id) {
        let moved_key = read(&*best, query, 2 * slot - 2);
        let moved_id = read(&*best, query, 2 * slot - 1);
        write(best, query, 2 * slot, moved_key);
        write(best, query, 2 * slot + 1, moved_id);
        slot -= 1;
    }
    write(best, query, 2 * slot, key);
    write(best, query, 2 * slot + 1, id);
}

#[cube(launch)]
pub fn merge_best(
    scores: &Matrix<f32>,
    skip_ids: &Matrix<i32>,
    skip_spans: &Matrix<i32>,
    best: &mut Matrix<i32>,
    first: u32,
) {
    let query = min(CUBE_POS, scores.height - 1);
    let unit = UNIT_POS as usize;
    let count = scores.width;
    let first = first as usize;
    let last = best.width / 2 - 1;

    let mut peaks = Shared::<[i32]>::new_slice(ROW_UNITS);
    let mut peak = key_of(read(scores, query, min(unit, count - 1)));
    for j in range_stepped(unit, count, ROW_UNITS) {
        peak = max(peak, key_of(read(scores, query, j)));
    }
    peaks[unit] = peak;
    sync_cube();

    if unit == 0 && CUBE_POS == query {
        let end = read(skip_spans, query, 1) as usize;
        for scout in 0..ROW_UNITS {
            if peaks[scout] >= read(&*best, query, 2 * last) {
                for j in range_stepped(scout, count, ROW_UNITS) {
                    let key = key_of(read(scores, query, j));
                    let id = (first + j) as i32;
                    if beats(&*best, query, last, key, id) {
                        let at = skip_position(skip_ids, skip_spans, query, first + j);
                        if at == end || read(skip_ids, 0, at) != id {
                            insert(best, query, key, id);
                        }
                    }
                }
            }
        }
    }
}

impl TopKOp for Cube {
    fn merge_best(
        scores: CubeTensor,
        skip_ids: CubeTensor,
        skip_spans: CubeTensor,
        best: CubeTensor,
        first: u32,
    ) -> CubeTensor {
        let best = writable(best);
        let (cubes, dim) = grid(&best, scores.shape()[0], ROW_UNITS);
        let scores = matrix(&scores);
        let [ids, spans, target] = [&skip_ids, &skip_spans, &best].map(matrix);
        merge_best::launch(&best.client, cubes, dim, scores, ids, spans, target, first);
        best
    }
}
