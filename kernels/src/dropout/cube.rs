//! One unit for each value. Integer arithmetic wraps on a GPU.

use super::{DropoutOp, FIRST_MULTIPLIER, Mask, Mode, RowIds, SECOND_MULTIPLIER, STRIDE};
use crate::cube::{Matrix, buffer, empty, grid_of_values, matrix, read, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube]
fn mix(x: u32) -> u32 {
    let x = (x ^ (x >> 16)) * FIRST_MULTIPLIER;
    let x = (x ^ (x >> 13)) * SECOND_MULTIPLIER;
    x ^ (x >> 16)
}

/// The GPU's form of [`super::random`].
#[cube]
pub fn random(first_key: u32, second_key: u32, row: u32, column: u32) -> u32 {
    mix((mix(row ^ first_key) ^ second_key) + column * STRIDE)
}

#[cube(launch)]
pub fn dropout(
    rows: &Matrix<f32>,
    other: &Matrix<f32>,
    ids: &[u32],
    out: &mut Matrix<f32>,
    first_key: u32,
    second_key: u32,
    threshold: u32,
    scale: f32,
    id_count: u32,
    #[comptime] has_ids: bool,
    #[comptime] mode: Mode,
) {
    let row = ABSOLUTE_POS / out.width;
    let column = ABSOLUTE_POS % out.width;
    if row < out.height {
        let mut id = row as u32;
        if has_ids {
            id = select(id < id_count, ids[min(id, max(id_count, 1) - 1) as usize], 0);
        }

        let mut value = read(rows, row, column);
        let mut is_dropped = random(first_key, second_key, id, column as u32) < threshold;
        if comptime!(mode == Mode::Biased) {
            value += read(other, 0, column);
        }
        if comptime!(mode == Mode::Rectified || mode == Mode::Biased) {
            value = select(value < 0.0, 0.0, value);
        } else if comptime!(mode == Mode::Gradient) {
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
        let unread = buffer(&rows);
        let [rows, other, target] = [&rows, &other, &out].map(matrix);
        let Mask { keys: [first, second], threshold, scale } = mask;
        let has_ids = ids.is_some();
        let count = ids.as_ref().map_or(0, |ids| ids.0.values.len());
        let ids = ids.map_or(unread, |ids| ids.0.on(&out.client));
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
            count as u32,
            has_ids,
            mode,
        );
        out
    }
}
