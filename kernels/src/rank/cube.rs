//! One cube for each query.

use super::RankOp;
use crate::cube::{
    Matrix, ROW_UNITS, cube_sum, grid, index, is_finite, matrix, read, skip_position, writable,
};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube]
fn add_count(counts: &mut Matrix<i32>, #[comptime] column: usize, own: i32) {
    let total = cube_sum::<i32>(own);
    if UNIT_POS == 0 && CUBE_POS < counts.height {
        let at = index(&*counts, CUBE_POS, column);
        counts.values[at] += total;
    }
}

#[cube(launch)]
pub fn count_rivals(
    scores: &Matrix<f32>,
    answers: &Matrix<f32>,
    skip_ids: &Matrix<i32>,
    skip_spans: &Matrix<i32>,
    counts: &mut Matrix<i32>,
    first: u32,
) {
    let query = min(CUBE_POS, scores.height - 1);
    let unit = UNIT_POS as usize;
    let count = scores.width;
    let first = first as usize;
    let answer = read(answers, query, 0);
    let mut above = 0i32;
    let mut level = 0i32;
    let mut broken = i32::cast_from(!is_finite(answer));
    for j in range_stepped(unit, count, ROW_UNITS) {
        let score = read(scores, query, j);
        above += i32::cast_from(score > answer);
        level += i32::cast_from(score == answer);
        broken |= i32::cast_from(!is_finite(score));
    }
    let start = skip_position(skip_ids, skip_spans, query, first);
    let end = skip_position(skip_ids, skip_spans, query, first + count);
    for at in range_stepped(start + unit, end, ROW_UNITS) {
        let score = read(scores, query, read(skip_ids, 0, at) as usize - first);
        above -= i32::cast_from(score > answer);
        level -= i32::cast_from(score == answer);
    }
    add_count(counts, 0usize, above);
    add_count(counts, 1usize, level);
    add_count(counts, 2usize, broken);
}

impl RankOp for Cube {
    fn count_rivals(
        scores: CubeTensor,
        answers: CubeTensor,
        skip_ids: CubeTensor,
        skip_spans: CubeTensor,
        counts: CubeTensor,
        first: u32,
    ) -> CubeTensor {
        let counts = writable(counts);
        let (cubes, dim) = grid(&counts, scores.shape()[0], ROW_UNITS);
        let [scores, answers] = [&scores, &answers].map(matrix);
        let [ids, spans, target] = [&skip_ids, &skip_spans, &counts].map(matrix);
        count_rivals::launch(
            &counts.client,
            cubes,
            dim,
            scores,
            answers,
            ids,
            spans,
            target,
            first,
        );
        counts
    }
}
