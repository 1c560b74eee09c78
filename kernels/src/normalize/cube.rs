//! One unit for each value. Those of the first row also write what there is one of for a column.

#![allow(clippy::too_many_arguments)]

use super::{Counts, MOMENTUM, NormalizeOp, Population};
use crate::cube::{Matrix, empty, grid_of_values, matrix, read, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

const EPSILON: f32 = Population::EPSILON;

#[cube(launch)]
pub fn forward(
    rows: &Matrix<f32>,
    means: &Matrix<f32>,
    variances: &Matrix<f32>,
    scale: &Matrix<f32>,
    shift: &Matrix<f32>,
    old_mean: &Matrix<f32>,
    old_variance: &Matrix<f32>,
    out: &mut Matrix<f32>,
    new_mean: &mut Matrix<f32>,
    new_variance: &mut Matrix<f32>,
    real_rows: usize,
    variance_momentum: f32,
) {
    let row = ABSOLUTE_POS / out.width;
    let column = ABSOLUTE_POS % out.width;
    if row < out.height {
        let mean = read(means, 0, column);
        let variance = read(variances, 0, column);
        let factor = read(scale, 0, column) / (variance + EPSILON).sqrt();
        let result = (read(rows, row, column) - mean) * factor + read(shift, 0, column);
        write(out, row, column, select(row < real_rows, result, 0.0));
        if row == 0 {
            let kept = comptime!(1.0 - MOMENTUM);
            write(new_mean, 0, column, read(old_mean, 0, column) * kept + mean * MOMENTUM);
            let moved = read(old_variance, 0, column) * kept + variance * variance_momentum;
            write(new_variance, 0, column, moved);
        }
    }
}

#[cube(launch)]
pub fn backward(
    rows: &Matrix<f32>,
    mean: &Matrix<f32>,
    variance: &Matrix<f32>,
    scale: &Matrix<f32>,
    gradient: &Matrix<f32>,
    sum: &Matrix<f32>,
    moment: &Matrix<f32>,
    own_moment: &Matrix<f32>,
    of_rows: &mut Matrix<f32>,
    of_scale: &mut Matrix<f32>,
    real_rows: usize,
    count: f32,
) {
    let row = ABSOLUTE_POS / rows.width;
    let column = ABSOLUTE_POS % rows.width;
    if row < rows.height {
        let inverse = (read(variance, 0, column) + EPSILON).sqrt().recip();
        let centred = read(rows, row, column) - read(mean, 0, column);
        let tilt = inverse * inverse * read(moment, 0, column);
        let own = read(gradient, row, column) - (read(sum, 0, column) + centred * tilt) / count;
        let derivative = own * inverse * read(scale, 0, column);
        write(of_rows, row, column, select(row < real_rows, derivative, 0.0));
        if row == 0 {
            write(of_scale, 0, column, read(own_moment, 0, column) * inverse);
        }
    }
}

impl NormalizeOp for Cube {
    fn normalize(
        rows: CubeTensor,
        mean: CubeTensor,
        variance: CubeTensor,
        scale: CubeTensor,
        shift: CubeTensor,
        running_mean: CubeTensor,
        running_variance: CubeTensor,
        counts: Counts,
    ) -> (CubeTensor, CubeTensor, CubeTensor) {
        let outs = [&rows, &mean, &variance].map(|like| empty(like, like.shape().dims()));
        let (cubes, dim) = grid_of_values(&rows);
        let [x, y, z] = outs.each_ref().map(matrix);
        let [a, b, c, d, e, f, g] =
            [&rows, &mean, &variance, &scale, &shift, &running_mean, &running_variance].map(matrix);
        let momentum = counts.variance_momentum();
        forward::launch(
            &rows.client,
            cubes,
            dim,
            a,
            b,
            c,
            d,
            e,
            f,
            g,
            x,
            y,
            z,
            counts.own,
            momentum,
        );
        outs.into()
    }

    fn normalize_gradients(
        rows: CubeTensor,
        mean: CubeTensor,
        variance: CubeTensor,
        scale: CubeTensor,
        gradient: CubeTensor,
        sum: CubeTensor,
        moment: CubeTensor,
        own_moment: CubeTensor,
        Counts { own, all }: Counts,
    ) -> (CubeTensor, CubeTensor) {
        let outs = [&rows, &scale].map(|like| empty(like, like.shape().dims()));
        let (cubes, dim) = grid_of_values(&rows);
        let [x, y] = outs.each_ref().map(matrix);
        let [a, b, c, d, e, f, g, h] =
            [&rows, &mean, &variance, &scale, &gradient, &sum, &moment, &own_moment].map(matrix);
        backward::launch(&rows.client, cubes, dim, a, b, c, d, e, f, g, h, x, y, own, all);
        outs.into()
    }
}
