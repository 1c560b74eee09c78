//! One cube sums all.

use crate::bias::cube::fold;
use crate::cube::{Matrix, ROW_UNITS, cube_sum, empty, grid, matrices, matrix, read, write};
use burn::backend::TensorMetadata;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

/// A longer column is first folded to this height by many cubes.
const HEIGHT: usize = 1 << 15;

#[cube(launch)]
pub fn sum_columns(columns: &Sequence<Matrix<f32>>, out: &mut Matrix<f32>) {
    let mut own = 0f32;
    #[unroll]
    for at in 0..columns.len() {
        let column = &columns[at];
        for row in range_stepped(UNIT_POS as usize, column.height, ROW_UNITS) {
            own += read(column, row, 0);
        }
    }
    let sum = cube_sum::<f32>(own);
    if UNIT_POS == 0 {
        write(out, 0, 0, sum);
    }
}

pub fn total(columns: Vec<CubeTensor>) -> CubeTensor {
    let short =
        |column: CubeTensor| if column.shape()[0] > HEIGHT { fold(column, HEIGHT) } else { column };
    let columns = Vec::from_iter(columns.into_iter().map(short));
    let out = empty(&columns[0], [1, 1]);
    let (cubes, dim) = grid(&out, 1, ROW_UNITS);
    sum_columns::launch(&out.client, cubes, dim, matrices(&columns), matrix(&out));
    out
}
