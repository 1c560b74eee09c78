//! One vector pass, in which the gradient computes the gate again.

use super::GateOp;
use crate::cpu::{Matrix, fill_together, rows_per_task, tensor};
use crate::simd::{Lanes, offsets};
use burn::backend::{Flex, flex::FlexTensor};
use pulp::Simd;

#[inline(always)]
fn sigmoid<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let power = (-x.abs()).exp_negative();
    x.at_most(0.0, power, x.all(1.0)) / (power + 1.0)
}

/// The gate, the state and the candidate from `at` on.
#[inline(always)]
fn parts<S: Simd>(simd: S, inputs: &[Matrix; 5], at: usize, blends: bool) -> [Lanes<S>; 3] {
    macro_rules! input {
        ($index:literal) => {
            Lanes::load(simd, &inputs[$index].values, at, 0.0)
        };
    }
    let candidate = match blends {
        true => sigmoid((input!(3) + input!(4)) * 2.0) * 2.0 - 1.0,
        false => Lanes::splat(simd, 0.0),
    };
    [sigmoid(input!(0) + input!(1)), input!(2), candidate]
}

impl GateOp for Flex {
    fn gated(
        a: FlexTensor,
        b: FlexTensor,
        state: FlexTensor,
        c: FlexTensor,
        d: FlexTensor,
        blends: bool,
    ) -> FlexTensor {
        let inputs = [&a, &b, &state, &c, &d].map(Matrix::of);
        let [values] = fill_together([inputs[0].values.len()], rows_per_task(1), |first, [out]| {
            vectorized!(|simd| forward(simd, &inputs, first, blends, out))
        });
        tensor(values, [inputs[0].height, inputs[0].width])
    }

    fn gated_gradients(
        a: FlexTensor,
        b: FlexTensor,
        state: FlexTensor,
        c: FlexTensor,
        d: FlexTensor,
        gradient: FlexTensor,
        blends: bool,
    ) -> (FlexTensor, FlexTensor, FlexTensor) {
        let inputs = [&a, &b, &state, &c, &d].map(Matrix::of);
        let gradient = Matrix::<f32>::of(&gradient);
        let len = gradient.values.len();
        let width = gradient.width;
        let gradients = fill_together(
            [len, len, if blends { len } else { width }],
            rows_per_task(1),
            |first, outs| {
                vectorized!(|simd| backward(simd, &inputs, &gradient.values, first, blends, outs))
            },
        );
        gradients
            .map(|values| {
                let height = values.len() / width;
                tensor(values, [height, width])
            })
            .into()
    }
}

#[inline(always)]
fn forward<S: Simd>(simd: S, inputs: &[Matrix; 5], first: usize, blends: bool, out: &mut [f32]) {
    for at in offsets::<S>(out) {
        let [gate, state, candidate] = parts(simd, inputs, first + at, blends);
        gate.mul_add(state - candidate, candidate).store(out, at);
    }
}

#[inline(always)]
fn backward<S: Simd>(
    simd: S,
    inputs: &[Matrix; 5],
    gradient: &[f32],
    first: usize,
    blends: bool,
    outs: [&mut [f32]; 3],
) {
    for at in offsets::<S>(outs[0]) {
        let [gate, state, candidate] = parts(simd, inputs, first + at, blends);
        let gradient = Lanes::load(simd, gradient, first + at, 0.0);
        let passed = gradient - gradient * gate;
        (passed * gate * (state - candidate)).store(outs[0], at);
        (gradient * gate).store(outs[1], at);
        if blends {
            (passed - passed * candidate * candidate).store(outs[2], at);
        }
    }
}
