//! One unit for each value.

use super::GateOp;
use crate::cube::{Matrix, empty, grid_of_values, matrix, read, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube]
fn sigmoid(x: f32) -> f32 {
    let power = (-x.abs()).exp();
    select(x > 0.0, 1.0, power) / (power + 1.0)
}

#[cube]
fn candidate(
    c: &Matrix<f32>,
    d: &Matrix<f32>,
    row: usize,
    column: usize,
    #[comptime] blends: bool,
) -> f32 {
    let mut value = 0f32;
    if blends {
        value = sigmoid((read(c, row, column) + read(d, row, column)) * 2.0) * 2.0 - 1.0;
    }
    value
}

#[cube(launch)]
pub fn forward(
    a: &Matrix<f32>,
    b: &Matrix<f32>,
    state: &Matrix<f32>,
    c: &Matrix<f32>,
    d: &Matrix<f32>,
    out: &mut Matrix<f32>,
    #[comptime] blends: bool,
) {
    let row = ABSOLUTE_POS / a.width;
    let column = ABSOLUTE_POS % a.width;
    if row < a.height {
        let gate = sigmoid(read(a, row, column) + read(b, row, column));
        let candidate = candidate(c, d, row, column, blends);
        write(out, row, column, gate * (read(state, row, column) - candidate) + candidate);
    }
}

#[cube(launch)]
pub fn backward(
    a: &Matrix<f32>,
    b: &Matrix<f32>,
    state: &Matrix<f32>,
    c: &Matrix<f32>,
    d: &Matrix<f32>,
    gradient: &Matrix<f32>,
    of_gate: &mut Matrix<f32>,
    of_state: &mut Matrix<f32>,
    of_candidate: &mut Matrix<f32>,
    #[comptime] blends: bool,
) {
    let row = ABSOLUTE_POS / a.width;
    let column = ABSOLUTE_POS % a.width;
    if row < a.height {
        let gate = sigmoid(read(a, row, column) + read(b, row, column));
        let candidate = candidate(c, d, row, column, blends);
        let gradient = read(gradient, row, column);
        let passed = gradient - gradient * gate;
        write(of_gate, row, column, passed * gate * (read(state, row, column) - candidate));
        write(of_state, row, column, gradient * gate);
        if blends {
            write(of_candidate, row, column, passed - passed * candidate * candidate);
        }
    }
}

impl GateOp for Cube {
    fn gated(
        a: CubeTensor,
        b: CubeTensor,
        state: CubeTensor,
        c: CubeTensor,
        d: CubeTensor,
        blends: bool,
    ) -> CubeTensor {
        let out = empty(&a, a.shape().dims());
        let (cubes, dim) = grid_of_values(&out);
        let [a, b, state, c, d, target] = [&a, &b, &state, &c, &d, &out].map(matrix);
        forward::launch(&out.client, cubes, dim, a, b, state, c, d, target, blends);
        out
    }

    fn gated_gradients(
        a: CubeTensor,
        b: CubeTensor,
        state: CubeTensor,
        c: CubeTensor,
        d: CubeTensor,
        gradient: CubeTensor,
        blends: bool,
    ) -> (CubeTensor, CubeTensor, CubeTensor) {
        let [height, width] = a.shape().dims();
        let outs = [height, height, if blends { height } else { 1 }]
            .map(|height| empty(&a, [height, width]));
        let (cubes, dim) = grid_of_values(&outs[0]);
        let [a, b, state, c, d, gradient] = [&a, &b, &state, &c, &d, &gradient].map(matrix);
        let [x, y, z] = outs.each_ref().map(matrix);
        backward::launch(&outs[0].client, cubes, dim, a, b, state, c, d, gradient, x, y, z, blends);
        outs.into()
    }
}
