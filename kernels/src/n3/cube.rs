//! One cube for each row's sum, and one unit for each derivative.

use super::{Kernel, N3Op};
use crate::cube::{Matrix, ROW_UNITS, cube_sum, empty, grid, grid_of_values, matrix, read, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

/// The modulus of the number that this column is a part of.
#[cube]
fn modulus(rows: &Matrix<f32>, row: usize, column: usize, #[comptime] is_complex: bool) -> f32 {
    let own = read(rows, row, column);
    if is_complex {
        let other = read(rows, row, (column + rows.width / 2) % rows.width);
        (own * own + other * other).sqrt()
    } else {
        own.abs()
    }
}

#[cube(launch)]
pub fn sums(rows: &Matrix<f32>, out: &mut Matrix<f32>, #[comptime] is_complex: bool) {
    let row = min(CUBE_POS, rows.height - 1);
    let mut own = 0f32;
    // The squares of a number's parts add up to the square of its modulus.
    for column in range_stepped(UNIT_POS as usize, rows.width, ROW_UNITS) {
        let part = read(rows, row, column);
        own += part * part * modulus(rows, row, column, is_complex);
    }
    let total = cube_sum::<f32>(own);
    if UNIT_POS == 0 {
        write(out, row, 0, total);
    }
}

#[cube(launch)]
pub fn gradients(
    rows: &Matrix<f32>,
    weights: &Matrix<f32>,
    out: &mut Matrix<f32>,
    #[comptime] is_complex: bool,
) {
    let row = ABSOLUTE_POS / out.width;
    let column = ABSOLUTE_POS % out.width;
    if row < out.height {
        let scale = modulus(rows, row, column, is_complex) * read(weights, row, 0) * 3.0;
        write(out, row, column, read(rows, row, column) * scale);
    }
}

impl N3Op for Cube {
    fn n3(rows: CubeTensor, is_complex: bool) -> CubeTensor {
        let out = empty(&rows, [rows.shape()[0], 1]);
        let (cubes, dim) = grid(&out, rows.shape()[0], ROW_UNITS);
        let [rows, target] = [&rows, &out].map(matrix);
        sums::launch(&out.client, cubes, dim, rows, target, is_complex);
        out
    }
}

impl Kernel for Cube {
    fn n3_gradient(rows: CubeTensor, weights: CubeTensor, is_complex: bool) -> CubeTensor {
        let out = empty(&rows, rows.shape().dims());
        let (cubes, dim) = grid_of_values(&out);
        let [rows, weights, target] = [&rows, &weights, &out].map(matrix);
        gradients::launch(&out.client, cubes, dim, rows, weights, target, is_complex);
        out
    }
}
