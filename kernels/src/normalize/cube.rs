//! One unit for each column of a piece, and then for each column of a tile of rows. Each of the latter
//! combines the pieces itself, which spares a launch. Those of the first tile also write what there is one
//! of for a column.

#![allow(clippy::too_many_arguments)]

use super::{Activation, MOMENTUM, NormalizeOp, Pieces, Population};
use crate::bias::cube::fold;
use crate::cube::{Matrix, empty, matrix, read, units, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

const EPSILON: f32 = Population::EPSILON;
/// The rows of a tile.
const TILE: usize = 16;
/// More pieces than this are combined once, by a launch of their own.
const FEW_PIECES: usize = 64;

#[cube(launch)]
pub fn piece_moments(rows: &Matrix<f32>, spans: &[u32], out: &mut Matrix<f32>) {
    let piece = ABSOLUTE_POS / rows.width;
    let column = ABSOLUTE_POS % rows.width;
    if piece < out.height {
        let start = spans[3 * piece + 1] as usize;
        let end = spans[3 * piece + 2] as usize;
        let mut sum = 0f32;
        for row in start..end {
            sum += read(rows, row, column);
        }
        let mean = sum / max(end - start, 1) as f32;
        let mut squares = 0f32;
        for row in start..end {
            let offset = read(rows, row, column) - mean;
            squares += offset * offset;
        }
        write(out, piece, column, mean);
        write(out, piece, rows.width + column, squares);
    }
}

/// The mean of a column over all pieces, and its sum of squares around that.
#[cube]
fn combined(moments: &Matrix<f32>, spans: &[u32], count: f32, column: usize) -> (f32, f32) {
    let is_whole = moments.height == 1;
    let mut mean = 0f32;
    for piece in 0..moments.height {
        mean +=
            select(is_whole, 1.0, spans[3 * piece] as f32 / count) * read(moments, piece, column);
    }
    let mut squares = 0f32;
    for piece in 0..moments.height {
        let offset = read(moments, piece, column) - mean;
        let within = read(moments, piece, moments.width / 2 + column);
        squares += within + spans[3 * piece] as f32 * offset * offset;
    }
    (mean, squares)
}

#[cube(launch)]
pub fn combine_pieces(moments: &Matrix<f32>, spans: &[u32], out: &mut Matrix<f32>, count: f32) {
    let width = out.width / 2;
    if ABSOLUTE_POS < width {
        let (mean, squares) = combined(moments, spans, count, ABSOLUTE_POS);
        write(out, 0, ABSOLUTE_POS, mean);
        write(out, 0, width + ABSOLUTE_POS, squares);
    }
}

#[cube(launch)]
pub fn normalize(
    rows: &Matrix<f32>,
    moments: &Matrix<f32>,
    scale: &Matrix<f32>,
    shift: &Matrix<f32>,
    old_mean: &Matrix<f32>,
    old_variance: &Matrix<f32>,
    spans: &[u32],
    out: &mut Matrix<f32>,
    statistics: &mut Matrix<f32>,
    new_mean: &mut Matrix<f32>,
    new_variance: &mut Matrix<f32>,
    real_rows: usize,
    count: f32,
    variance_momentum: f32,
    #[comptime] activation: Activation,
) {
    let top = ABSOLUTE_POS / out.width * TILE;
    let column = ABSOLUTE_POS % out.width;
    if top < out.height {
        let (mean, squares) = combined(moments, spans, count, column);
        let variance = squares / count;
        let inverse = (variance + EPSILON).sqrt().recip();
        let factor = read(scale, 0, column) * inverse;
        for row in top..min(top + TILE, out.height) {
            let mut value = (read(rows, row, column) - mean) * factor + read(shift, 0, column);
            if comptime!(activation == Activation::Relu) {
                value = select(value < 0.0, 0.0, value);
            }
            write(out, row, column, select(row < real_rows, value, 0.0));
        }
        if top == 0 {
            let kept = comptime!(1.0 - MOMENTUM);
            write(statistics, 0, column, mean);
            write(statistics, 1, column, inverse);
            write(new_mean, 0, column, read(old_mean, 0, column) * kept + mean * MOMENTUM);
            let moved = read(old_variance, 0, column) * kept + variance * variance_momentum;
            write(new_variance, 0, column, moved);
        }
    }
}

#[cube]
fn gated(
    gradient: &Matrix<f32>,
    gate: &Matrix<f32>,
    row: usize,
    column: usize,
    #[comptime] activation: Activation,
) -> f32 {
    let mut value = read(gradient, row, column);
    if comptime!(activation == Activation::Relu) {
        value = select(read(gate, row, column) <= 0.0, 0.0, value);
    }
    value
}

#[cube(launch)]
pub fn gradient_sums(
    rows: &Matrix<f32>,
    statistics: &Matrix<f32>,
    gate: &Matrix<f32>,
    gradient: &Matrix<f32>,
    spans: &[u32],
    out: &mut Matrix<f32>,
    #[comptime] activation: Activation,
) {
    let piece = ABSOLUTE_POS / rows.width;
    let column = ABSOLUTE_POS % rows.width;
    if piece < out.height {
        let start = spans[3 * piece + 1] as usize;
        let end = spans[3 * piece + 2] as usize;
        let mean = read(statistics, 0, column);
        let mut sum = 0f32;
        let mut moment = 0f32;
        for row in start..end {
            let g = gated(gradient, gate, row, column, activation);
            sum += g;
            moment += g * (read(rows, row, column) - mean);
        }
        write(out, piece, column, sum);
        write(out, piece, rows.width + column, moment);
    }
}

#[cube]
fn column_sum(sums: &Matrix<f32>, column: usize) -> f32 {
    let mut sum = 0f32;
    for piece in 0..sums.height {
        sum += read(sums, piece, column);
    }
    sum
}

#[cube(launch)]
pub fn normalize_gradients(
    rows: &Matrix<f32>,
    statistics: &Matrix<f32>,
    gate: &Matrix<f32>,
    gradient: &Matrix<f32>,
    scale: &Matrix<f32>,
    own_sums: &Matrix<f32>,
    all_sums: &Matrix<f32>,
    of_rows: &mut Matrix<f32>,
    of_scale: &mut Matrix<f32>,
    of_shift: &mut Matrix<f32>,
    real_rows: usize,
    count: f32,
    #[comptime] activation: Activation,
) {
    let top = ABSOLUTE_POS / rows.width * TILE;
    let column = ABSOLUTE_POS % rows.width;
    if top < rows.height {
        let mean = read(statistics, 0, column);
        let inverse = read(statistics, 1, column);
        let sum = column_sum(all_sums, column);
        let tilt = inverse * inverse * column_sum(all_sums, rows.width + column);
        let factor = inverse * read(scale, 0, column);
        for row in top..min(top + TILE, rows.height) {
            let g = gated(gradient, gate, row, column, activation);
            let own = g - (sum + (read(rows, row, column) - mean) * tilt) / count;
            write(of_rows, row, column, select(row < real_rows, own * factor, 0.0));
        }
        if top == 0 {
            write(of_scale, 0, column, column_sum(own_sums, rows.width + column) * inverse);
            write(of_shift, 0, column, column_sum(own_sums, column));
        }
    }
}

/// An empty `[pieces, 2 dim]` matrix, and the grid that fills it.
fn by_piece(rows: &CubeTensor, pieces: &Pieces) -> (CubeTensor, CubeCount, CubeDim) {
    let width = rows.shape()[1];
    let (cubes, dim) = units(&rows.client, pieces.count() * width);
    (empty(rows, [pieces.count(), 2 * width]), cubes, dim)
}

fn by_tile(rows: &CubeTensor) -> (CubeCount, CubeDim) {
    units(&rows.client, rows.shape()[0].div_ceil(TILE) * rows.shape()[1])
}

impl NormalizeOp for Cube {
    fn moments(rows: CubeTensor, pieces: &Pieces) -> CubeTensor {
        let (out, cubes, dim) = by_piece(&rows, pieces);
        let spans = pieces.spans.on(&out.client);
        piece_moments::launch(&out.client, cubes, dim, matrix(&rows), spans, matrix(&out));
        out
    }

    fn normalize(
        rows: CubeTensor,
        mut moments: CubeTensor,
        scale: CubeTensor,
        shift: CubeTensor,
        running_mean: CubeTensor,
        running_variance: CubeTensor,
        pieces: &Pieces,
        activation: Activation,
    ) -> (CubeTensor, CubeTensor, CubeTensor, CubeTensor) {
        let client = &rows.client;
        let [height, width] = rows.shape().dims();
        let spans = || pieces.spans.on(client);
        if pieces.count() > FEW_PIECES {
            let whole = empty(&rows, [1, 2 * width]);
            let (cubes, dim) = units(client, width);
            let [parts, target] = [&moments, &whole].map(matrix);
            combine_pieces::launch(client, cubes, dim, parts, spans(), target, pieces.all);
            moments = whole;
        }
        let outs = [height, 2, 1, 1].map(|height| empty(&rows, [height, width]));
        let (cubes, dim) = by_tile(&rows);
        let [w, x, y, z] = outs.each_ref().map(matrix);
        let [a, b, c, d, e, f] =
            [&rows, &moments, &scale, &shift, &running_mean, &running_variance].map(matrix);
        let Pieces { own, all, .. } = *pieces;
        let momentum = pieces.variance_momentum();
        normalize::launch(
            client,
            cubes,
            dim,
            a,
            b,
            c,
            d,
            e,
            f,
            spans(),
            w,
            x,
            y,
            z,
            own,
            all,
            momentum,
            activation,
        );
        outs.into()
    }

    fn gradient_sums(
        rows: CubeTensor,
        statistics: CubeTensor,
        gate: CubeTensor,
        gradient: CubeTensor,
        pieces: &Pieces,
        activation: Activation,
    ) -> CubeTensor {
        let (out, cubes, dim) = by_piece(&rows, pieces);
        let spans = pieces.spans.on(&out.client);
        let [a, b, c, d, target] = [&rows, &statistics, &gate, &gradient, &out].map(matrix);
        gradient_sums::launch(&out.client, cubes, dim, a, b, c, d, spans, target, activation);
        if pieces.count() > FEW_PIECES { fold(out, 1) } else { out }
    }

    fn normalize_gradients(
        rows: CubeTensor,
        statistics: CubeTensor,
        gate: CubeTensor,
        gradient: CubeTensor,
        scale: CubeTensor,
        own_sums: CubeTensor,
        all_sums: CubeTensor,
        &Pieces { own, all, .. }: &Pieces,
        activation: Activation,
    ) -> (CubeTensor, CubeTensor, CubeTensor) {
        let outs = [&rows, &scale, &scale].map(|like| empty(like, like.shape().dims()));
        let (cubes, dim) = by_tile(&rows);
        let [x, y, z] = outs.each_ref().map(matrix);
        let [a, b, c, d, e, f, g] =
            [&rows, &statistics, &gate, &gradient, &scale, &own_sums, &all_sums].map(matrix);
        let client = &rows.client;
        normalize_gradients::launch(
            client, cubes, dim, a, b, c, d, e, f, g, x, y, z, own, all, activation,
        );
        outs.into()
    }
}
