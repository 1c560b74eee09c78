//! A plain loop, which the compiler vectorises.

use super::{DropoutOp, Mask};
use crate::cpu::{Matrix, map_rows};
use burn::backend::{Flex, flex::FlexTensor};

impl DropoutOp for Flex {
    fn dropout(rows: FlexTensor, mask: Mask) -> FlexTensor {
        let rows = Matrix::<f32>::of(&rows);
        map_rows([rows.height, rows.width], |row, out| {
            vectorized!(|_simd| drop_row(mask, row as u32, rows.row(row), out))
        })
    }
}

#[inline(always)]
fn drop_row(mask: Mask, row: u32, values: &[f32], out: &mut [f32]) {
    for (column, (out, value)) in out.iter_mut().zip(values).enumerate() {
        *out = value * mask.factor(row, column as u32);
    }
}
