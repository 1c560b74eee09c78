//! One unit for each value.

use super::GatherOp;
use crate::cube::{Matrix, empty, grid_of_values, matrix, read, upload, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::{prelude::*, zspace::metadata::Metadata};

#[cube(launch)]
pub fn gather_rows(first: &Matrix<f32>, second: &Matrix<f32>, ids: &[u32], out: &mut Matrix<f32>) {
    let row = ABSOLUTE_POS / out.width;
    let column = ABSOLUTE_POS % out.width;
    if row < out.height {
        let id = ids[row] as usize;
        if id < first.height {
            write(out, row, column, read(first, id, column));
        } else {
            write(out, row, column, read(second, id - first.height, column));
        }
    }
}

impl GatherOp for Cube {
    fn gather_rows(first: CubeTensor, second: CubeTensor, ids: &[u32], width: usize) -> CubeTensor {
        // A network pulls all of each matrix at every step, and that needs no launch.
        if ids.iter().copied().eq(0..first.shape()[0] as u32) {
            let layout = Metadata::new([ids.len(), width], first.meta.strides().clone());
            return CubeTensor::new(first.client, first.handle, layout, first.device, first.dtype);
        }
        let out = empty(&first, [ids.len(), width]);
        let (cubes, dim) = grid_of_values(&out);
        let [first, second, target] = [&first, &second, &out].map(matrix);
        gather_rows::launch(&out.client, cubes, dim, first, second, upload(&out, ids), target);
        out
    }
}
