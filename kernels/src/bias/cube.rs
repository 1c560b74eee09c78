//! One unit for each value of the result.

use crate::cube::{Matrix, empty, grid_of_values, matrix, read, write};
use burn::backend::TensorMetadata;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube(launch)]
pub fn fold_rows(rows: &Matrix<f32>, out: &mut Matrix<f32>) {
    let row = ABSOLUTE_POS / out.width;
    let column = ABSOLUTE_POS % out.width;
    if row < out.height {
        let mut total = 0f32;
        for own in range_stepped(row, rows.height, out.height) {
            total += read(rows, own, column);
        }
        write(out, row, column, total);
    }
}

/// Cuts `rows` into matrices of `height` rows, and adds those in order.
pub fn fold(rows: CubeTensor, height: usize) -> CubeTensor {
    let out = empty(&rows, [height, rows.shape()[1]]);
    let (cubes, dim) = grid_of_values(&out);
    fold_rows::launch(&out.client, cubes, dim, matrix(&rows), matrix(&out));
    out
}

pub fn column_sums(rows: CubeTensor) -> CubeTensor {
    match rows.shape()[0] {
        ..=64 => fold(rows, 1),
        height => fold(fold(rows, height.isqrt()), 1),
    }
}
