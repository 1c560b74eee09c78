//! One unit for each value of the result, so that neighbouring units read neighbouring values.

use super::{MessageOp, Term};
use crate::adjacency::{Listing, NO_EDGE};
use crate::cube::{empty, grid_of_values, read, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube(launch)]
pub fn reduce_edges(
    offsets: &[u32],
    a: &Tensor<f32>,
    a_ids: &[u32],
    b: &Tensor<f32>,
    b_ids: &[u32],
    c: &Tensor<f32>,
    c_ids: &[u32],
    out: &mut Tensor<f32>,
    #[comptime] term: Term,
) {
    let (row, column) = (ABSOLUTE_POS / out.shape(1), ABSOLUTE_POS % out.shape(1));
    if row < out.shape(0) {
        let head = column / (out.shape(1) / b.shape(1));
        let mut total = 0f32;
        let mut is_first = true;
        for edge in offsets[row] as usize..offsets[row + 1] as usize {
            if a_ids[edge] < NO_EDGE {
                let x = read(a, a_ids[edge] as usize, column);
                if comptime!(term == Term::Sum) {
                    total += x;
                } else if comptime!(term == Term::Max) {
                    total = select(is_first, x, max(total, x));
                    is_first = false;
                } else if comptime!(term == Term::Scaled) {
                    total += x * f32::reinterpret(b_ids[edge]);
                } else {
                    let y = read(b, b_ids[edge] as usize, head);
                    if comptime!(term == Term::Weighted || term == Term::Product) {
                        total += x * y;
                    } else if comptime!(term == Term::Exp) {
                        total += (x - y).exp();
                    } else if comptime!(term == Term::Rectified) {
                        total += max(x + y, 0f32);
                    } else {
                        let z = read(c, c_ids[edge] as usize, column);
                        if comptime!(term == Term::Affine) {
                            total += x * y + z;
                        } else if comptime!(term == Term::ScaledDifference) {
                            total += (x - y) * z;
                        } else if comptime!(term == Term::Gated) {
                            total += select(x + y > 0.0, z, 0.0);
                        } else {
                            total += select(x >= y, z, 0.0);
                        }
                    }
                }
            }
        }
        write(out, row, column, total);
    }
}

#[cube(launch)]
pub fn edge_dots(
    a: &Tensor<f32>,
    a_ids: &[u32],
    b: &Tensor<f32>,
    b_ids: &[u32],
    out: &mut Tensor<f32>,
    edges: u32,
) {
    let (edge, head) = (ABSOLUTE_POS / out.shape(1), ABSOLUTE_POS % out.shape(1));
    if edge < out.shape(0) {
        let part = a.shape(1) / out.shape(1);
        let mut total = 0f32;
        if edge < edges as usize {
            let (a_row, b_row) = (a_ids[edge] as usize, b_ids[edge] as usize);
            for column in head * part..(head + 1) * part {
                total += read(a, a_row, column) * read(b, b_row, column);
            }
        }
        write(out, edge, head, total);
    }
}

impl MessageOp for Cube {
    fn reduce_edges(
        a: CubeTensor,
        b: CubeTensor,
        c: CubeTensor,
        edges: &Listing,
        term: Term,
    ) -> CubeTensor {
        let out = empty(&a, [edges.count, a.shape()[1]]);
        let (client, (cubes, dim)) = (&out.client, grid_of_values(&out));
        let [a_ids, b_ids, c_ids] = edges.fields.map(|field| field.on(client));
        let [a, b, c, target] = [a, b, c, out.clone()].map(CubeTensor::into_tensor_arg);
        let offsets = edges.offsets.on(client);
        reduce_edges::launch(
            client, cubes, dim, offsets, a, a_ids, b, b_ids, c, c_ids, target, term,
        );
        out
    }

    fn edge_dots(a: CubeTensor, b: CubeTensor, edges: &Listing, heads: usize) -> CubeTensor {
        let out = empty(&a, [edges.count, heads]);
        let (cubes, dim) = grid_of_values(&out);
        let [a_ids, b_ids, _] = edges.fields.map(|field| field.on(&out.client));
        let [a, b, target] = [a, b, out.clone()].map(CubeTensor::into_tensor_arg);
        edge_dots::launch(
            &out.client,
            cubes,
            dim,
            a,
            a_ids,
            b,
            b_ids,
            target,
            edges.fields[0].len() as u32,
        );
        out
    }
}
