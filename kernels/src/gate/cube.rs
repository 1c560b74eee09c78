//! One unit for each value.

use super::GateOp;
use crate::cube::{empty, grid_of_values, read, write};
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
    c: &Tensor<f32>,
    d: &Tensor<f32>,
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
    a: &Tensor<f32>,
    b: &Tensor<f32>,
    state: &Tensor<f32>,
    c: &Tensor<f32>,
    d: &Tensor<f32>,
    out: &mut Tensor<f32>,
    #[comptime] blends: bool,
) {
    let (row, column) = (ABSOLUTE_POS / a.shape(1), ABSOLUTE_POS % a.shape(1));
    if row < a.shape(0) {
        let gate = sigmoid(read(a, row, column) + read(b, row, column));
        let candidate = candidate(c, d, row, column, blends);
        write(out, row, column, gate * (read(state, row, column) - candidate) + candidate);
    }
}

#[cube(launch)]
pub fn backward(
    a: &Tensor<f32>,
    b: &Tensor<f32>,
    state: &Tensor<f32>,
    c: &Tensor<f32>,
    d: &Tensor<f32>,
    gradient: &Tensor<f32>,
    of_gate: &mut Tensor<f32>,
    of_state: &mut Tensor<f32>,
    of_candidate: &mut Tensor<f32>,
    #[comptime] blends: bool,
) {
    let (row, column) = (ABSOLUTE_POS / a.shape(1), ABSOLUTE_POS % a.shape(1));
    if row < a.shape(0) {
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
        let [a, b, state, c, d, target] =
            [a, b, state, c, d, out.clone()].map(CubeTensor::into_tensor_arg);
        forward::launch(&out.client, cubes, dim, a, b, state, c, d, target, blends);
        out
    }

    fn gated_slopes(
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
        let [a, b, state, c, d, gradient] =
            [a, b, state, c, d, gradient].map(CubeTensor::into_tensor_arg);
        let [x, y, z] = outs.clone().map(CubeTensor::into_tensor_arg);
        backward::launch(&outs[0].client, cubes, dim, a, b, state, c, d, gradient, x, y, z, blends);
        outs.into()
    }
}
