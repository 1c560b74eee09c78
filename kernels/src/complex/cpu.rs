//! One vector pass over each pair of rows.

use super::ComplexOp;
use crate::cpu::{Matrix, map_rows};
use crate::simd::{Lanes, offsets};
use burn::backend::{Flex, flex::FlexTensor};

impl ComplexOp for Flex {
    fn complex_product(a: FlexTensor, b: FlexTensor, sign: f32) -> FlexTensor {
        let [a, b] = [&a, &b].map(Matrix::of);
        let half = a.width / 2;
        map_rows([a.height, a.width], |row, out| {
            let [a, b] = [&a, &b].map(|rows| rows.row(row).split_at(half));
            let (real, imaginary) = out.split_at_mut(half);
            vectorized!(|simd| multiply(simd, [a.0, a.1, b.0, b.1], sign, real, imaginary))
        })
    }
}

#[inline(always)]
fn multiply<S: pulp::Simd>(
    simd: S,
    parts: [&[f32]; 4],
    sign: f32,
    real: &mut [f32],
    imaginary: &mut [f32],
) {
    for at in offsets::<S>(parts[0]) {
        let a = Lanes::load(simd, parts[0], at, 0.0);
        let b = Lanes::load(simd, parts[1], at, 0.0);
        let c = Lanes::load(simd, parts[2], at, 0.0);
        let d = Lanes::load(simd, parts[3], at, 0.0) * sign;
        (a * c - b * d).store(real, at);
        (a * d + b * c).store(imaginary, at);
    }
}
