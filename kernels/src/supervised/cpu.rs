//! A row at a time.

use super::{Criterion, SupervisedOp};
use crate::cpu::{Matrix, rows_per_task, tensor};
use burn::backend::{Flex, flex::FlexTensor};
use rayon::prelude::*;

impl SupervisedOp for Flex {
    fn supervised_loss(
        outputs: FlexTensor,
        labels: FlexTensor,
        weights: FlexTensor,
        criterion: Criterion,
    ) -> (FlexTensor, FlexTensor) {
        let inputs = [&outputs, &labels, &weights].map(Matrix::<f32>::of);
        let Matrix { height, width, .. } = inputs[0];
        let mut gradients = vec![0.0; height * width];
        // An exponential takes about as long as so many values of a pass over memory.
        let rows = gradients.par_chunks_exact_mut(width).with_min_len(rows_per_task(8 * width));
        let loss =
            |(row, out)| one_row(criterion, inputs.each_ref().map(|input| input.row(row)), out);
        let losses = rows.enumerate().map(loss).collect();
        (tensor(losses, [height, 1]), tensor(gradients, [height, width]))
    }
}

/// Returns the row's loss, and fills in its `gradients`.
fn one_row(
    criterion: Criterion,
    [outputs, labels, weights]: [&[f32]; 3],
    gradients: &mut [f32],
) -> f32 {
    let entries = || outputs.iter().zip(labels).zip(weights).map(|((&x, &y), &w)| (x, y, w));
    let mut peak = 0.0;
    let mut mass = 1.0;
    let mut counted = 0.0;
    if criterion == Criterion::CrossEntropy {
        peak = outputs.iter().copied().fold(f32::MIN, f32::max);
        gradients.iter_mut().zip(outputs).for_each(|(power, x)| *power = (x - peak).exp());
        mass = gradients.iter().sum();
        counted = entries().map(|(_, y, w)| y * w).sum();
    }
    let log_mass = mass.ln();
    let mut total = 0.0;
    for (gradient, (x, y, w)) in gradients.iter_mut().zip(entries()) {
        let (loss, derivative) = match criterion {
            Criterion::CrossEntropy => {
                (y * (log_mass - (x - peak)), counted * *gradient / mass - y * w)
            }
            Criterion::Logistic => {
                let small = (-x.abs()).exp();
                let sigmoid = if x > 0.0 { 1.0 } else { small } / (1.0 + small);
                (x.max(0.0) - x * y + small.ln_1p(), (sigmoid - y) * w)
            }
            Criterion::Squared => ((x - y) * (x - y), 2.0 * (x - y) * w),
        };
        total += loss * w;
        *gradient = derivative;
    }
    total
}
