//! A plain loop, which the compiler vectorises.

use super::{DropoutOp, Mask, Mode, RowIds, row_id};
use crate::cpu::{Matrix, fill_rows, rows_per_task, tensor};
use burn::backend::{Flex, flex::FlexTensor};

impl DropoutOp for Flex {
    fn dropout(
        rows: FlexTensor,
        other: FlexTensor,
        mask: Mask,
        ids: Option<RowIds>,
        mode: Mode,
    ) -> FlexTensor {
        let [rows, other] = [&rows, &other].map(Matrix::<f32>::of);
        let shape = [rows.height, rows.width];
        let values = fill_rows(shape, rows_per_task(rows.width), |first, out| {
            vectorized!(|_simd| {
                for (row, out) in (first..).zip(out.chunks_exact_mut(rows.width)) {
                    let inputs = [rows.row(row), other.row(row.min(other.height - 1))];
                    drop_row(mask, mode, row_id(ids.as_ref(), row), inputs, out);
                }
            })
        });
        tensor(values, shape)
    }
}

#[inline(always)]
fn drop_row(mask: Mask, mode: Mode, row: u32, [values, others]: [&[f32]; 2], out: &mut [f32]) {
    macro_rules! each {
        (|$value:ident, $other:pat_param, $column:pat_param| $result:expr) => {
            for ($column, (out, (&$value, &$other))) in
                out.iter_mut().zip(values.iter().zip(others)).enumerate()
            {
                *out = $result;
            }
        };
    }
    match mode {
        Mode::Plain => each!(|value, _, column| value * mask.factor(row, column as u32)),
        // Unlike `max`, this keeps NaN.
        Mode::Rectified => {
            each!(|value, _, column| if value < 0.0 { 0.0 } else { value }
                * mask.factor(row, column as u32))
        }
        Mode::Biased => {
            each!(|value, bias, column| if value + bias < 0.0 { 0.0 } else { value + bias }
                * mask.factor(row, column as u32))
        }
        Mode::Gradient => {
            each!(|value, result, _| if result > 0.0 { value * mask.scale } else { 0.0 })
        }
    }
}
