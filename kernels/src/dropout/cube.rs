//! One unit for each value. Integer arithmetic wraps on a GPU.

use super::{DropoutOp, FIRST_MULTIPLIER, Mask, SECOND_MULTIPLIER, STRIDE};
use crate::cube::{empty, grid_of_values, read, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube]
fn mix(x: u32) -> u32 {
    let x = (x ^ (x >> 16)) * FIRST_MULTIPLIER;
    let x = (x ^ (x >> 13)) * SECOND_MULTIPLIER;
    x ^ (x >> 16)
}

#[cube(launch)]
pub fn dropout(
    rows: &Tensor<f32>,
    out: &mut Tensor<f32>,
    first_key: u32,
    second_key: u32,
    threshold: u32,
    scale: f32,
) {
    let (row, column) = (ABSOLUTE_POS / out.shape(1), ABSOLUTE_POS % out.shape(1));
    if row < out.shape(0) {
        let random = mix((mix(row as u32 ^ first_key) ^ second_key) + column as u32 * STRIDE);
        write(out, row, column, read(rows, row, column) * select(random < threshold, 0.0, scale));
    }
}

impl DropoutOp for Cube {
    fn dropout(rows: CubeTensor, mask: Mask) -> CubeTensor {
        let out = empty(&rows, rows.shape().dims());
        let (cubes, dim) = grid_of_values(&out);
        let [rows, target] = [rows, out.clone()].map(CubeTensor::into_tensor_arg);
        let Mask { keys: [first, second], threshold, scale } = mask;
        dropout::launch(&out.client, cubes, dim, rows, target, first, second, threshold, scale);
        out
    }
}
