//! One unit for each value.

use super::GatherOp;
use crate::cube::{empty, grid_of_values, read, upload, write};
use burn::backend::Cube;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube(launch)]
pub fn gather_rows(table: &Tensor<f32>, ids: &[u32], out: &mut Tensor<f32>) {
    let (row, column) = (ABSOLUTE_POS / out.shape(1), ABSOLUTE_POS % out.shape(1));
    if row < out.shape(0) {
        write(out, row, column, read(table, ids[row] as usize, column));
    }
}

impl GatherOp for Cube {
    fn gather_rows(table: CubeTensor, ids: &[u32], width: usize) -> CubeTensor {
        let out = empty(&table, [ids.len(), width]);
        let (cubes, dim) = grid_of_values(&out);
        let [table, target] = [table, out.clone()].map(CubeTensor::into_tensor_arg);
        gather_rows::launch(&out.client, cubes, dim, table, upload(&out, ids), target);
        out
    }
}
