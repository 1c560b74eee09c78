//! One unit for each row, since rows are many and short.

use super::{Criterion, SupervisedOp};
use crate::cube::{Matrix, empty, grid_of_values, matrix, read, write};
use crate::loss::cube::{sigmoid, softplus};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube(launch)]
pub fn supervised_loss(
    outputs: &Matrix<f32>,
    labels: &Matrix<f32>,
    weights: &Matrix<f32>,
    losses: &mut Matrix<f32>,
    gradients: &mut Matrix<f32>,
    #[comptime] criterion: Criterion,
) {
    let row = ABSOLUTE_POS;
    if row < outputs.height {
        let mut peak = read(outputs, row, 0);
        let mut mass = 0f32;
        let mut counted = 0f32;
        if comptime!(criterion == Criterion::CrossEntropy) {
            for column in 0..outputs.width {
                peak = max(peak, read(outputs, row, column));
            }
            for column in 0..outputs.width {
                mass += (read(outputs, row, column) - peak).exp();
                counted += read(labels, row, column) * read(weights, row, column);
            }
        }
        let mut total = 0f32;
        for column in 0..outputs.width {
            let x = read(outputs, row, column);
            let y = read(labels, row, column);
            let w = read(weights, row, column);
            if comptime!(criterion == Criterion::CrossEntropy) {
                total += y * (mass.ln() - (x - peak)) * w;
                write(gradients, row, column, counted * (x - peak).exp() / mass - y * w);
            } else if comptime!(criterion == Criterion::Logistic) {
                total += (softplus(x) * (1.0 - y) + softplus(-x) * y) * w;
                write(gradients, row, column, (sigmoid(x) - y) * w);
            } else {
                total += (x - y) * (x - y) * w;
                write(gradients, row, column, 2.0 * (x - y) * w);
            }
        }
        write(losses, row, 0, total);
    }
}

impl SupervisedOp for Cube {
    fn supervised_loss(
        outputs: CubeTensor,
        labels: CubeTensor,
        weights: CubeTensor,
        criterion: Criterion,
    ) -> (CubeTensor, CubeTensor) {
        let losses = empty(&outputs, [outputs.shape()[0], 1]);
        let gradients = empty(&outputs, outputs.shape().dims());
        let (cubes, dim) = grid_of_values(&losses);
        let [a, b, c, x, y] = [&outputs, &labels, &weights, &losses, &gradients].map(matrix);
        supervised_loss::launch(&losses.client, cubes, dim, a, b, c, x, y, criterion);
        (losses, gradients)
    }
}
