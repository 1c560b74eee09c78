//! One cube for each row.

use super::{EPSILON, Penalty, PenaltyOp};
use crate::cube::{Matrix, ROW_UNITS, cube_sum, empty, grid, matrix, read, write};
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
pub fn penalize(
    rows: &Matrix<f32>,
    other: &Matrix<f32>,
    values: &mut Matrix<f32>,
    gradients: &mut Matrix<f32>,
    weight: f32,
    #[comptime] penalty: Penalty,
    #[comptime] adds: bool,
) {
    let is_complex = comptime!(penalty == Penalty::ComplexN3);
    let row = CUBE_POS;
    // An idle cube has no columns, but still reaches the barriers.
    let width = select(row < rows.height, rows.width, 0);
    let mut own = 0f32;
    // The squares of a number's parts add up to the square of its modulus.
    for column in range_stepped(UNIT_POS as usize, width, ROW_UNITS) {
        let part = read(rows, row, column);
        own += part * part * modulus(rows, row, column, is_complex);
    }
    let mut value = cube_sum::<f32>(own);
    let mut factor = 3.0 * weight;
    if comptime!(penalty == Penalty::L3) {
        value = ((value + EPSILON).ln() / 3.0).exp();
        factor = weight / (value * value);
    }
    for column in range_stepped(UNIT_POS as usize, width, ROW_UNITS) {
        let mut gradient =
            read(rows, row, column) * (modulus(rows, row, column, is_complex) * factor);
        if adds {
            gradient += read(other, row, column);
        }
        write(gradients, row, column, gradient);
    }
    if UNIT_POS == 0 && width > 0 {
        write(values, row, 0, value * weight);
    }
}

impl PenaltyOp for Cube {
    fn penalty(
        rows: CubeTensor,
        other: CubeTensor,
        penalty: Penalty,
        weight: f32,
        adds: bool,
    ) -> (CubeTensor, CubeTensor) {
        let values = empty(&rows, [rows.shape()[0], 1]);
        let gradients = empty(&rows, rows.shape().dims());
        let (cubes, dim) = grid(&rows, rows.shape()[0], ROW_UNITS);
        let [a, b, x, y] = [&rows, &other, &values, &gradients].map(matrix);
        penalize::launch(&rows.client, cubes, dim, a, b, x, y, weight, penalty, adds);
        (values, gradients)
    }
}
