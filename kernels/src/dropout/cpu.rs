//! A plain loop, which the compiler vectorises.

use super::{DropoutOp, Mask, Mode, RowIds, row_id};
use crate::cpu::{Matrix, collect_rows, kept};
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
        macro_rules! each {
            (|$value:ident, $other:pat_param, $factor:pat_param| $result:expr) => {
                collect_rows(
                    [rows.height, rows.width],
                    #[inline(always)]
                    |row, width| {
                        let id = row_id(ids.as_ref(), row);
                        let values = &rows.row(row)[..width];
                        let others = &other.row(row.min(other.height - 1))[..width];
                        #[inline(always)]
                        move |column| {
                            let ($value, $other) = (values[column], others[column]);
                            let $factor = mask.factor(id, column as u32);
                            $result
                        }
                    },
                )
            };
        }
        // Unlike `max`, this keeps NaN.
        let rectified = |value: f32| if value < 0.0 { 0.0 } else { value };
        match mode {
            Mode::Plain => each!(|value, _, factor| value * factor),
            Mode::Rectified => each!(|value, _, factor| rectified(value) * factor),
            Mode::Biased => each!(|value, bias, factor| rectified(value + bias) * factor),
            Mode::Gradient => each!(|value, result, _| kept(value * mask.scale, result > 0.0)),
        }
    }
}
