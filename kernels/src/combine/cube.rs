//! The norm and the ReLU, with one unit for each row, since rows are many and short.

use super::EPSILON;
use crate::bias::cube::column_sums;
use crate::cube::{Matrix, empty, matrix, read, units, write};
use crate::form::primitive;
use crate::gradient::differentiable;
use burn::backend::Cube;
use cubecl::prelude::*;

type Rows = burn::tensor::Tensor<2>;

/// The mean of a row, and the inverse of its deviation.
#[cube]
fn moments(rows: &Matrix<f32>, row: usize) -> (f32, f32) {
    let mut sum = 0f32;
    for column in 0..rows.width {
        sum += read(rows, row, column);
    }
    let mean = sum / f32::cast_from(rows.width);
    let mut squares = 0f32;
    for column in 0..rows.width {
        let centred = read(rows, row, column) - mean;
        squares += centred * centred;
    }
    (mean, (squares / f32::cast_from(rows.width) + EPSILON).sqrt().recip())
}

#[cube(launch)]
pub fn normalize_rows(
    rows: &Matrix<f32>,
    gain: &Matrix<f32>,
    shift: &Matrix<f32>,
    out: &mut Matrix<f32>,
) {
    let row = ABSOLUTE_POS;
    if row < rows.height {
        let (mean, scale) = moments(rows, row);
        for column in 0..rows.width {
            let normal = (read(rows, row, column) - mean) * scale;
            let value = normal * read(gain, 0, column) + read(shift, 0, column);
            write(out, row, column, select(value < 0.0, 0.0, value));
        }
    }
}

/// `of_gain` and `of_shift` get each row's share of those gradients.
#[cube(launch)]
pub fn row_gradients(
    rows: &Matrix<f32>,
    gain: &Matrix<f32>,
    result: &Matrix<f32>,
    gradient: &Matrix<f32>,
    of_rows: &mut Matrix<f32>,
    of_gain: &mut Matrix<f32>,
    of_shift: &mut Matrix<f32>,
) {
    let row = ABSOLUTE_POS;
    if row < rows.height {
        let (mean, scale) = moments(rows, row);
        let mut sum = 0f32;
        let mut products = 0f32;
        for column in 0..rows.width {
            let normal = (read(rows, row, column) - mean) * scale;
            let passed = select(read(result, row, column) > 0.0, read(gradient, row, column), 0.0);
            write(of_gain, row, column, passed * normal);
            write(of_shift, row, column, passed);
            sum += passed * read(gain, 0, column);
            products += passed * read(gain, 0, column) * normal;
        }
        for column in 0..rows.width {
            let normal = (read(rows, row, column) - mean) * scale;
            let passed = select(read(result, row, column) > 0.0, read(gradient, row, column), 0.0);
            let common = (sum + normal * products) / f32::cast_from(rows.width);
            write(of_rows, row, column, (passed * read(gain, 0, column) - common) * scale);
        }
    }
}

/// `ReLU(LayerNorm(rows))`, for `[rows, dim]` and a `[1, dim]` gain and shift.
pub fn rectified_norm(rows: Rows, gain: Rows, shift: Rows) -> Rows {
    let shape = rows.dims();
    differentiable([rows, gain, shift], |inputs| {
        let [rows, gain, shift] = inputs.map(primitive::<Cube>);
        let result = empty(&rows, shape);
        let (cubes, dim) = units(&rows.client, shape[0]);
        let [a, b, c, out] = [&rows, &gain, &shift, &result].map(matrix);
        normalize_rows::launch(&rows.client, cubes, dim, a, b, c, out);
        (Rows::from_primitive::<Cube>(result.clone()), move |gradient, _| {
            let gradient = primitive::<Cube>(gradient);
            let gradients = [(); 3].map(|()| empty(&rows, shape));
            let (cubes, dim) = units(&rows.client, shape[0]);
            let [a, b, c, d] = [&rows, &gain, &result, &gradient].map(matrix);
            let [x, y, z] = gradients.each_ref().map(matrix);
            row_gradients::launch(&rows.client, cubes, dim, a, b, c, d, x, y, z);
            let [of_rows, of_gain, of_shift] = gradients;
            [of_rows, column_sums(of_gain), column_sums(of_shift)]
                .map(|own| Some(Rows::from_primitive::<Cube>(own)))
        })
    })
}
