//! One cube for each score, and one unit for each pair of gradients.

use super::PairedOp;
use crate::Metric;
use crate::cube::{Matrix, ROW_UNITS, cube_sum, empty, grid, grid_of_values, matrix, read, write};
use crate::pairwise::{EPSILON, cube::norm_derivative as norm_gradients};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube]
fn norm_derivative(delta: f32, #[comptime] metric: Metric) -> f32 {
    norm_gradients::<Const<1>>(Vector::new(delta), metric).extract(0usize)
}

#[cube(launch)]
pub fn scores(
    queries: &Matrix<f32>,
    candidates: &Matrix<f32>,
    out: &mut Matrix<f32>,
    #[comptime] metric: Metric,
) {
    let row = min(CUBE_POS, queries.height - 1);
    let mut own = 0f32;
    for column in range_stepped(UNIT_POS as usize, queries.width, ROW_UNITS) {
        let query = read(queries, row, column);
        let candidate = read(candidates, row, column);
        if comptime!(metric == Metric::Dot) {
            own += query * candidate;
        } else {
            own += norm_derivative(query - candidate, metric) * (query - candidate);
        }
    }
    let mut total = cube_sum::<f32>(own);
    if comptime!(metric == Metric::L2) {
        total = -(total + EPSILON).sqrt();
    } else if comptime!(metric == Metric::L1) {
        total = -total;
    }
    if UNIT_POS == 0 {
        write(out, row, 0, total);
    }
}

#[cube(launch)]
pub fn gradients(
    queries: &Matrix<f32>,
    candidates: &Matrix<f32>,
    weights: &Matrix<f32>,
    of_queries: &mut Matrix<f32>,
    of_candidates: &mut Matrix<f32>,
    #[comptime] metric: Metric,
) {
    let row = ABSOLUTE_POS / queries.width;
    let column = ABSOLUTE_POS % queries.width;
    if row < queries.height {
        let query = read(queries, row, column);
        let candidate = read(candidates, row, column);
        let weight = read(weights, row, 0);
        if comptime!(metric == Metric::Dot) {
            write(of_queries, row, column, candidate * weight);
            write(of_candidates, row, column, query * weight);
        } else {
            let derivative = norm_derivative(candidate - query, metric) * weight;
            write(of_queries, row, column, derivative);
            write(of_candidates, row, column, -derivative);
        }
    }
}

impl PairedOp for Cube {
    fn paired(queries: CubeTensor, candidates: CubeTensor, metric: Metric) -> CubeTensor {
        let out = empty(&queries, [queries.shape()[0], 1]);
        let (cubes, dim) = grid(&out, queries.shape()[0], ROW_UNITS);
        let [queries, candidates, target] = [&queries, &candidates, &out].map(matrix);
        scores::launch(&out.client, cubes, dim, queries, candidates, target, metric);
        out
    }

    fn paired_gradients(
        queries: CubeTensor,
        candidates: CubeTensor,
        weights: CubeTensor,
        metric: Metric,
    ) -> (CubeTensor, CubeTensor) {
        let outs = [(); 2].map(|()| empty(&queries, queries.shape().dims()));
        let (cubes, dim) = grid_of_values(&outs[0]);
        let [queries, candidates, weights] = [&queries, &candidates, &weights].map(matrix);
        let [a, b] = outs.each_ref().map(matrix);
        gradients::launch(&outs[0].client, cubes, dim, queries, candidates, weights, a, b, metric);
        outs.into()
    }
}
