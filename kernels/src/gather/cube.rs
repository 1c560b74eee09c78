//! One unit for each value.

use super::GatherOp;
use crate::cube::{empty, grid_of_values, read, upload, write};
use burn::backend::Cube;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube(launch)]
pub fn gather_rows(first: &Tensor<f32>, second: &Tensor<f32>, ids: &[u32], out: &mut Tensor<f32>) {
    let (row, column) = (ABSOLUTE_POS / out.shape(1), ABSOLUTE_POS % out.shape(1));
    if row < out.shape(0) {
        let id = ids[row] as usize;
        if id < first.shape(0) {
            write(out, row, column, read(first, id, column));
        } else {
            write(out, row, column, read(second, id - first.shape(0), column));
        }
    }
}

impl GatherOp for Cube {
    fn gather_rows(first: CubeTensor, second: CubeTensor, ids: &[u32], width: usize) -> CubeTensor {
        let out = empty(&first, [ids.len(), width]);
        let (cubes, dim) = grid_of_values(&out);
        let [first, second, target] = [first, second, out.clone()].map(CubeTensor::into_tensor_arg);
        gather_rows::launch(&out.client, cubes, dim, first, second, upload(&out, ids), target);
        out
    }
}
