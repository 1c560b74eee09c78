//! Plain loops, which the compiler vectorises.

use super::ResidualOp;
use crate::Metric;
use crate::cpu::{Matrix, zip};
use crate::paired::PairedOp;
use burn::backend::{Flex, flex::FlexTensor};

impl ResidualOp for Flex {
    fn add_scaled(rows: FlexTensor, factor: FlexTensor, others: FlexTensor) -> FlexTensor {
        let factor = Matrix::<f32>::of(&factor).values[0];
        zip(&rows, &others, move |x, other| x * factor + other)
    }

    fn scaled_gradients(
        rows: FlexTensor,
        factor: FlexTensor,
        gradient: FlexTensor,
    ) -> (FlexTensor, FlexTensor) {
        let dots = Self::paired(rows, gradient.clone(), Metric::Dot);
        let factor = Matrix::<f32>::of(&factor).values[0];
        (zip(&gradient, &gradient, move |g, _| g * factor), dots)
    }
}
