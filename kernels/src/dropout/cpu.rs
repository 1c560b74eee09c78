//! A plain loop, which the compiler vectorises.

use super::{DropoutOp, Mask, RowIds, row_id};
use crate::cpu::{Matrix, fill_rows, rows_per_task, tensor};
use burn::backend::{Flex, flex::FlexTensor};

impl DropoutOp for Flex {
    fn dropout(rows: FlexTensor, mask: Mask, ids: Option<RowIds>) -> FlexTensor {
        let rows = Matrix::<f32>::of(&rows);
        let shape = [rows.height, rows.width];
        let values = fill_rows(shape, rows_per_task(rows.width), |first, out| {
            vectorized!(|_simd| {
                for (row, out) in (first..).zip(out.chunks_exact_mut(rows.width)) {
                    drop_row(mask, row_id(ids.as_ref(), row), rows.row(row), out);
                }
            })
        });
        tensor(values, shape)
    }
}

#[inline(always)]
fn drop_row(mask: Mask, row: u32, values: &[f32], out: &mut [f32]) {
    for (column, (out, value)) in out.iter_mut().zip(values).enumerate() {
        *out = value * mask.factor(row, column as u32);
    }
}
