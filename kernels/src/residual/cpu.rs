//! Plain loops, which the compiler vectorises.

use super::ResidualOp;
use crate::Metric;
use crate::cpu::{Matrix, map_rows};
use crate::paired::PairedOp;
use burn::backend::{Flex, flex::FlexTensor};

impl ResidualOp for Flex {
    fn add_scaled(rows: FlexTensor, factor: FlexTensor, others: FlexTensor) -> FlexTensor {
        let [rows, factor, others] = [&rows, &factor, &others].map(Matrix::<f32>::of);
        let factor = factor.values[0];
        map_rows([rows.height, rows.width], |row, out| {
            let inputs = rows.row(row).iter().zip(others.row(row));
            out.iter_mut().zip(inputs).for_each(|(out, (x, other))| *out = x * factor + other);
        })
    }

    fn scaled_gradients(
        rows: FlexTensor,
        factor: FlexTensor,
        gradient: FlexTensor,
    ) -> (FlexTensor, FlexTensor) {
        let dots = Self::paired(rows, gradient.clone(), Metric::Dot);
        let [factor, gradient] = [&factor, &gradient].map(Matrix::<f32>::of);
        let factor = factor.values[0];
        let scaled = map_rows([gradient.height, gradient.width], |row, out| {
            out.iter_mut().zip(gradient.row(row)).for_each(|(out, g)| *out = g * factor);
        });
        (scaled, dots)
    }
}
