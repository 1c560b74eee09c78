//! Both loops as tiled kernels. A cube of 16 x 16 units stages its operands through shared memory,
//! and each unit keeps a small square of sums in registers.

use super::{EPSILON, Kernels, Metric, Pairs, Side, Sum, pairwise_op};
use crate::cube::{empty, grid, read, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

/// Units along each side of a cube, and how far a cube advances along the summed axis at a time.
const SIDE: usize = 16;
pub const UNITS: usize = SIDE * SIDE;
/// Sums along each side of a unit's square of scores.
const TERM_SPAN: usize = 4;
/// The same for slopes. Their outputs are smaller, and need more cubes to fill a device.
const SLOPE_SPAN: usize = 2;

#[cube]
fn read_or_zero(matrix: &Tensor<f32>, row: usize, column: usize, inside: bool) -> f32 {
    let mut value = 0f32;
    if inside && row < matrix.shape(0) {
        value = read(matrix, row, column);
    }
    value
}

/// Copies `height` rows by `width` columns of each part of `matrix` to `[parts, height, width + 1]`
/// in `tile`, with zeros outside the matrix. Neighbouring units read neighbouring columns, and the
/// odd stride spreads a column over the memory banks.
#[cube]
fn stage(
    tile: &mut Shared<[f32]>,
    matrix: &Tensor<f32>,
    top: usize,
    left: usize,
    #[comptime] height: usize,
    #[comptime] width: usize,
    #[comptime] parts: usize,
) {
    let depth = matrix.shape(1) / parts;
    #[unroll]
    for round in 0..comptime!(parts * height * width / UNITS) {
        let slot = round * UNITS + UNIT_POS as usize;
        let (line, column) = (slot / width, slot % width);
        let (part, k) = (line / height, left + column);
        tile[slot + line] = read_or_zero(matrix, top + line % height, part * depth + k, k < depth);
    }
}

/// A value that [`stage`] copied.
#[cube]
fn staged(
    tile: &Shared<[f32]>,
    row: usize,
    column: usize,
    #[comptime] height: usize,
    #[comptime] width: usize,
    #[comptime] part: usize,
) -> f32 {
    tile[(row + comptime!(part * height)) * comptime!(width + 1) + column]
}

#[cube]
pub fn norm_slope(delta: f32, #[comptime] metric: Metric) -> f32 {
    if comptime!(metric.is_euclidean()) {
        delta
    } else {
        f32::cast_from(delta > 0.0) - f32::cast_from(delta < 0.0)
    }
}

#[cube]
fn modulus(real: f32, imaginary: f32) -> f32 {
    (real * real + imaginary * imaginary + EPSILON).sqrt()
}

#[cube(launch)]
pub fn sum_terms(
    queries: &Tensor<f32>,
    candidates: &Tensor<f32>,
    shifts: &Tensor<f32>,
    out: &mut Tensor<f32>,
    #[comptime] metric: Metric,
    #[comptime] sum: Sum,
) {
    let size = comptime!(SIDE * TERM_SPAN);
    let query_parts = comptime!(metric.parts(Side::Queries));
    let candidate_parts = comptime!(metric.parts(Side::Candidates));
    let count = out.shape(1);
    let across = count.div_ceil(size);
    let (top, left) = (CUBE_POS / across * size, CUBE_POS % across * size);
    let (y, x) = (UNIT_POS as usize / SIDE, UNIT_POS as usize % SIDE);

    let mut query_tile = Shared::<[f32]>::new_slice(comptime!(query_parts * size * (SIDE + 1)));
    let mut candidate_tile =
        Shared::<[f32]>::new_slice(comptime!(candidate_parts * size * (SIDE + 1)));
    let mut totals = Array::<f32>::new(comptime!(TERM_SPAN * TERM_SPAN));
    let mut own_shifts = Array::<f32>::new(comptime!(TERM_SPAN * TERM_SPAN));
    #[unroll]
    for cell in 0..comptime!(TERM_SPAN * TERM_SPAN) {
        totals[cell] = 0.0;
        if comptime!(metric.is_projected()) {
            let (i, j) = (top + y + cell / TERM_SPAN * SIDE, left + x + cell % TERM_SPAN * SIDE);
            own_shifts[cell] = read_or_zero(shifts, i, j, j < count);
        }
    }

    for step in 0..(candidates.shape(1) / candidate_parts).div_ceil(SIDE) {
        stage(&mut query_tile, queries, top, step * SIDE, size, SIDE, query_parts);
        stage(&mut candidate_tile, candidates, left, step * SIDE, size, SIDE, candidate_parts);
        sync_cube();
        for k in 0..SIDE {
            #[unroll]
            for cell in 0..comptime!(TERM_SPAN * TERM_SPAN) {
                let (i, j) = (y + cell / TERM_SPAN * SIDE, x + cell % TERM_SPAN * SIDE);
                let query = staged(&query_tile, i, k, size, SIDE, 0usize);
                let candidate = staged(&candidate_tile, j, k, size, SIDE, 0usize);
                let second = staged(&query_tile, i, k, size, SIDE, comptime!(query_parts - 1));
                let mut delta = query - candidate;
                if comptime!(metric.is_projected()) {
                    delta += own_shifts[cell] * second;
                }
                if comptime!(sum == Sum::ShiftSlope) {
                    totals[cell] += norm_slope(delta, metric) * second;
                } else if comptime!(metric == Metric::Dot) {
                    totals[cell] += query * candidate;
                } else if comptime!(metric == Metric::Modulus) {
                    let imaginary = staged(&candidate_tile, j, k, size, SIDE, 1usize);
                    totals[cell] += modulus(delta, second - imaginary);
                } else if comptime!(metric.is_euclidean()) {
                    totals[cell] += delta * delta;
                } else {
                    totals[cell] += delta.abs();
                }
            }
        }
        sync_cube();
    }

    #[unroll]
    for cell in 0..comptime!(TERM_SPAN * TERM_SPAN) {
        let (i, j) = (top + y + cell / TERM_SPAN * SIDE, left + x + cell % TERM_SPAN * SIDE);
        if i < out.shape(0) && j < count {
            let mut result = totals[cell];
            if comptime!(sum == Sum::Score && metric.is_euclidean()) {
                result = (result + EPSILON).sqrt();
            }
            if comptime!(metric != Metric::Dot) {
                result = -result;
            }
            write(out, i, j, result);
        }
    }
}

/// `weights` and `shifts` are `[batch, candidates]`, whichever side `own` is.
#[cube(launch)]
pub fn sum_slopes(
    own: &Tensor<f32>,
    other: &Tensor<f32>,
    shifts: &Tensor<f32>,
    weights: &Tensor<f32>,
    out: &mut Tensor<f32>,
    #[comptime] metric: Metric,
    #[comptime] side: Side,
) {
    let size = comptime!(SIDE * SLOPE_SPAN);
    let cells = comptime!(SLOPE_SPAN * SLOPE_SPAN);
    let own_parts = comptime!(metric.parts(side));
    let other_parts = comptime!(metric.parts(side.other()));
    let for_queries = comptime!(side == Side::Queries);
    // The shape of a staged window of the weights, which keeps their orientation.
    let height = comptime!(if for_queries { size } else { SIDE });
    let width = comptime!(if for_queries { SIDE } else { size });
    let depth = own.shape(1) / own_parts;
    let across = depth.div_ceil(size);
    let (top, left) = (CUBE_POS / across * size, CUBE_POS % across * size);
    let (y, x) = (UNIT_POS as usize / SIDE, UNIT_POS as usize % SIDE);

    let mut other_tile = Shared::<[f32]>::new_slice(comptime!(other_parts * SIDE * (size + 1)));
    let mut weight_tile = Shared::<[f32]>::new_slice(comptime!(height * (width + 1)));
    let mut shift_tile = Shared::<[f32]>::new_slice(comptime!(height * (width + 1)));
    // Both are `[parts, cells]`.
    let mut values = Array::<f32>::new(comptime!(own_parts * cells));
    let mut totals = Array::<f32>::new(comptime!(own_parts * cells));
    #[unroll]
    for slot in 0..comptime!(own_parts * cells) {
        let cell = slot % cells;
        let (i, k) = (top + y + cell / SLOPE_SPAN * SIDE, left + x + cell % SLOPE_SPAN * SIDE);
        values[slot] = read_or_zero(own, i, slot / cells * depth + k, k < depth);
        totals[slot] = 0.0;
    }

    for step in 0..other.shape(0).div_ceil(SIDE) {
        let start = step * SIDE;
        let window_top = if for_queries { top } else { start };
        let window_left = if for_queries { start } else { top };
        stage(&mut other_tile, other, start, left, SIDE, size, other_parts);
        stage(&mut weight_tile, weights, window_top, window_left, height, width, 1usize);
        if comptime!(metric.is_projected()) {
            stage(&mut shift_tile, shifts, window_top, window_left, height, width, 1usize);
        }
        sync_cube();
        for j in 0..SIDE {
            #[unroll]
            for cell in 0..cells {
                let (i, k) = (y + cell / SLOPE_SPAN * SIDE, x + cell % SLOPE_SPAN * SIDE);
                let row = if for_queries { i } else { j };
                let column = if for_queries { j } else { i };
                let weight = staged(&weight_tile, row, column, height, width, 0usize);
                let first = staged(&other_tile, j, k, SIDE, size, 0usize);
                let second = staged(&other_tile, j, k, SIDE, size, comptime!(other_parts - 1));
                // A score rises as either row moves towards the other.
                let towards = first - values[cell];
                if comptime!(metric == Metric::Dot) {
                    totals[cell] += weight * first;
                } else if comptime!(metric == Metric::Modulus) {
                    let imaginary = second - values[cells + cell];
                    let scale = weight / modulus(towards, imaginary);
                    totals[cell] += scale * towards;
                    totals[cells + cell] += scale * imaginary;
                } else if comptime!(metric.is_projected()) {
                    let shift = staged(&shift_tile, row, column, height, width, 0usize);
                    if for_queries {
                        let slope = norm_slope(towards - shift * values[cells + cell], metric);
                        totals[cell] += weight * slope;
                        totals[cells + cell] += weight * slope * shift;
                    } else {
                        totals[cell] += weight * norm_slope(towards + shift * second, metric);
                    }
                } else {
                    totals[cell] += weight * norm_slope(towards, metric);
                }
            }
        }
        sync_cube();
    }

    #[unroll]
    for slot in 0..comptime!(own_parts * cells) {
        let cell = slot % cells;
        let (i, k) = (top + y + cell / SLOPE_SPAN * SIDE, left + x + cell % SLOPE_SPAN * SIDE);
        if i < out.shape(0) && k < depth {
            write(out, i, slot / cells * depth + k, totals[slot]);
        }
    }
}

/// The shifts, or a stand-in for a kernel that does not read them.
fn shifts(pairs: &Pairs<CubeTensor>) -> &CubeTensor {
    pairs.shifts.as_ref().unwrap_or(&pairs.queries)
}

fn tiles(height: usize, width: usize, span: usize) -> usize {
    height.div_ceil(SIDE * span) * width.div_ceil(SIDE * span)
}

pairwise_op!(Cube, CubeTensor);

impl Kernels for Cube {
    fn sum_terms(pairs: &Pairs<CubeTensor>, sum: Sum) -> CubeTensor {
        let [batch, count] = [&pairs.queries, &pairs.candidates].map(|rows| rows.shape()[0]);
        let out = empty(&pairs.queries, [batch, count]);
        let (cubes, dim) = grid(&out, tiles(batch, count, TERM_SPAN), UNITS);
        let [queries, candidates, shifts, target] =
            [&pairs.queries, &pairs.candidates, shifts(pairs), &out]
                .map(|t| t.clone().into_tensor_arg());
        sum_terms::launch(
            &out.client,
            cubes,
            dim,
            queries,
            candidates,
            shifts,
            target,
            pairs.metric,
            sum,
        );
        out
    }

    fn sum_slopes(pairs: &Pairs<CubeTensor>, side: Side, weights: &CubeTensor) -> CubeTensor {
        let (own, other, metric) = (pairs.rows(side), pairs.rows(side.other()), pairs.metric);
        let [height, width] = own.shape().dims();
        let out = empty(own, [height, width]);
        let (cubes, dim) = grid(&out, tiles(height, width / metric.parts(side), SLOPE_SPAN), UNITS);
        let [own, other, shifts, weights, target] =
            [own, other, shifts(pairs), weights, &out].map(|t| t.clone().into_tensor_arg());
        sum_slopes::launch(
            &out.client,
            cubes,
            dim,
            own,
            other,
            shifts,
            weights,
            target,
            metric,
            side,
        );
        out
    }
}
