//! One unit for each value of the result, and one cube for each row of the gradient.

use super::ResidualOp;
use crate::cube::{Matrix, ROW_UNITS, cube_sum, empty, grid, grid_of_values, matrix, read, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube(launch)]
pub fn add_scaled(
    rows: &Matrix<f32>,
    factor: &Matrix<f32>,
    others: &Matrix<f32>,
    out: &mut Matrix<f32>,
) {
    let row = ABSOLUTE_POS / out.width;
    let column = ABSOLUTE_POS % out.width;
    if row < out.height {
        let scaled = read(rows, row, column) * read(factor, 0, 0);
        write(out, row, column, scaled + read(others, row, column));
    }
}

#[cube(launch)]
pub fn scaled_gradients(
    rows: &Matrix<f32>,
    factor: &Matrix<f32>,
    gradient: &Matrix<f32>,
    scaled: &mut Matrix<f32>,
    dots: &mut Matrix<f32>,
) {
    let row = CUBE_POS;
    // An idle cube has no columns, but still reaches the barriers.
    let width = select(row < rows.height, rows.width, 0);
    let mut own = 0f32;
    for column in range_stepped(UNIT_POS as usize, width, ROW_UNITS) {
        let g = read(gradient, row, column);
        own += g * read(rows, row, column);
        write(scaled, row, column, g * read(factor, 0, 0));
    }
    let dot = cube_sum::<f32>(own);
    if UNIT_POS == 0 && width > 0 {
        write(dots, row, 0, dot);
    }
}

impl ResidualOp for Cube {
    fn add_scaled(rows: CubeTensor, factor: CubeTensor, others: CubeTensor) -> CubeTensor {
        let out = empty(&rows, rows.shape().dims());
        let (cubes, dim) = grid_of_values(&out);
        let [a, b, c, target] = [&rows, &factor, &others, &out].map(matrix);
        add_scaled::launch(&out.client, cubes, dim, a, b, c, target);
        out
    }

    fn scaled_gradients(
        rows: CubeTensor,
        factor: CubeTensor,
        gradient: CubeTensor,
    ) -> (CubeTensor, CubeTensor) {
        let scaled = empty(&rows, rows.shape().dims());
        let dots = empty(&rows, [rows.shape()[0], 1]);
        let (cubes, dim) = grid(&rows, rows.shape()[0], ROW_UNITS);
        let [a, b, c, x, y] = [&rows, &factor, &gradient, &scaled, &dots].map(matrix);
        scaled_gradients::launch(&rows.client, cubes, dim, a, b, c, x, y);
        (scaled, dots)
    }
}
