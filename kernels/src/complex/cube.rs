//! One unit for each complex number.

use super::ComplexOp;
use crate::cube::{Matrix, empty, matrix, read, units, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube(launch)]
pub fn multiply(left: &Matrix<f32>, right: &Matrix<f32>, out: &mut Matrix<f32>, sign: f32) {
    let half = out.width / 2;
    let row = ABSOLUTE_POS / half;
    let column = ABSOLUTE_POS % half;
    if row < out.height {
        let a = read(left, row, column);
        let b = read(left, row, half + column);
        let c = read(right, row, column);
        let d = read(right, row, half + column) * sign;
        write(out, row, column, a * c - b * d);
        write(out, row, half + column, a * d + b * c);
    }
}

impl ComplexOp for Cube {
    fn complex_product(a: CubeTensor, b: CubeTensor, sign: f32) -> CubeTensor {
        let out = empty(&a, a.shape().dims());
        let (cubes, dim) = units(&out.client, out.meta.num_elements() / 2);
        multiply::launch(&out.client, cubes, dim, matrix(&a), matrix(&b), matrix(&out), sign);
        out
    }
}
