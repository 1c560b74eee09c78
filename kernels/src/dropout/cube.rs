//! One unit for each value. Integer arithmetic wraps on a GPU.

use super::{DropoutOp, FIRST_MULTIPLIER, Mask, Mode, RowIds, SECOND_MULTIPLIER, STRIDE};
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
    other: &Tensor<f32>,
    ids: &[u32],
    out: &mut Tensor<f32>,
    first_key: u32,
    second_key: u32,
    threshold: u32,
    scale: f32,
    id_count: u32,
    #[comptime] has_ids: bool,
    #[comptime] mode: Mode,
) {
    let (row, column) = (ABSOLUTE_POS / out.shape(1), ABSOLUTE_POS % out.shape(1));
    if row < out.shape(0) {
        let mut id = row as u32;
        if has_ids {
            id = select(id < id_count, ids[min(id, max(id_count, 1) - 1) as usize], 0);
        }
        let random = mix((mix(id ^ first_key) ^ second_key) + column as u32 * STRIDE);
        let mut value = read(rows, row, column);
        let mut is_dropped = random < threshold;
        if comptime!(mode == Mode::Rectified) {
            value += read(other, 0, column);
            value = select(value < 0.0, 0.0, value);
        } else if comptime!(mode == Mode::Slope) {
            is_dropped = read(other, row, column) <= 0.0;
        }
        write(out, row, column, value * select(is_dropped, 0.0, scale));
    }
}

impl DropoutOp for Cube {
    fn dropout(
        rows: CubeTensor,
        other: CubeTensor,
        mask: Mask,
        ids: Option<RowIds>,
        mode: Mode,
    ) -> CubeTensor {
        let out = empty(&rows, rows.shape().dims());
        let (cubes, dim) = grid_of_values(&out);
        let [rows, other, target] = [rows, other, out.clone()].map(CubeTensor::into_tensor_arg);
        let Mask { keys: [first, second], threshold, scale } = mask;
        let (has_ids, ids) = (ids.is_some(), ids.unwrap_or_else(|| RowIds::new([].into_iter())).0);
        let (count, ids) = (ids.values.len() as u32, ids.on(&out.client));
        dropout::launch(
            &out.client,
            cubes,
            dim,
            rows,
            other,
            ids,
            target,
            first,
            second,
            threshold,
            scale,
            count,
            has_ids,
            mode,
        );
        out
    }
}
