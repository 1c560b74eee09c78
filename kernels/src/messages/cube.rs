//! A unit for each vector of the result, so that neighbouring units read neighbouring values. Narrow
//! rows are too few units for a GPU, so a team shares their edges.

use super::{MessageOp, Term};
use crate::adjacency::{Listing, NO_EDGE};
use crate::cube::{Matrix, ROW_UNITS, View, empty, grid_of_values, matrix, read, units, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

/// Edges that a unit reads at once, which hides the wait for each.
const UNROLL: usize = 4;

/// A matrix, and the row in it of each edge.
#[derive(CubeType, CubeLaunch)]
pub struct Operand<N: Size> {
    pub matrix: Matrix<Vector<f32, N>>,
    pub ids: Box<[u32]>,
}

/// A gap reads row 0, since a branch would make each read wait for the one before.
#[cube]
fn values<N: Size>(
    operand: &Operand<N>,
    edge: usize,
    is_real: bool,
    column: usize,
) -> Vector<f32, N> {
    read(&operand.matrix, select(is_real, operand.ids[edge], 0) as usize, column)
}

#[cube]
fn term_of<N: Size, M: Size>(
    a: &Operand<N>,
    b: &Operand<M>,
    c: &Operand<N>,
    edge: usize,
    is_real: bool,
    column: usize,
    head: usize,
    #[comptime] term: Term,
) -> Vector<f32, N> {
    let x = values::<N>(a, edge, is_real, column);
    let zero = Vector::new(0.0);
    if comptime!(term == Term::Sum || term == Term::Max) {
        x
    } else if comptime!(term == Term::Scaled) {
        x * Vector::new(f32::reinterpret(b.ids[edge]))
    } else {
        let y = Vector::<f32, N>::cast_from(values::<M>(b, edge, is_real, head));
        if comptime!(term == Term::Weighted || term == Term::Product) {
            x * y
        } else if comptime!(term == Term::Exp) {
            (x - y).exp()
        } else if comptime!(term == Term::Rectified) {
            max(x + y, zero)
        } else {
            let z = values::<N>(c, edge, is_real, column);
            if comptime!(term == Term::ScaledDifference) {
                (x - y) * z
            } else if comptime!(term == Term::Gated) {
                select_many((x + y).greater_than(&zero), z, zero)
            } else {
                select_many(x.greater_equal(&y), z, zero)
            }
        }
    }
}

#[cube]
fn join<N: Size>(a: Vector<f32, N>, b: Vector<f32, N>, #[comptime] term: Term) -> Vector<f32, N> {
    if comptime!(term == Term::Max) { max(a, b) } else { a + b }
}

/// `team` is a power of two, and divides the cube.
#[cube(launch)]
pub fn reduce_edges<N: Size, M: Size>(
    offsets: &[u32],
    a: &Operand<N>,
    b: &Operand<M>,
    c: &Operand<N>,
    out: &mut Matrix<Vector<f32, N>>,
    team: usize,
    #[comptime] term: Term,
) {
    let cell = ABSOLUTE_POS / team;
    let member = ABSOLUTE_POS % team;
    let row = cell / out.width;
    let column = cell % out.width;
    let head = column / (out.width / b.matrix.width);
    let nothing = Vector::<f32, N>::new(comptime!(if term == Term::Max { f32::MIN } else { 0.0 }));
    let mut total = nothing;
    let mut edges = 0u32;
    if row < out.height {
        let end = offsets[row + 1] as usize;
        for first in range_stepped(offsets[row] as usize + member, end, team * UNROLL) {
            #[unroll]
            for offset in 0..UNROLL {
                let edge = min(first + team * offset, end - 1);
                let is_real = first + team * offset < end && a.ids[edge] < NO_EDGE;
                let value = term_of::<N, M>(a, b, c, edge, is_real, column, head, term);
                total = join::<N>(total, select(is_real, value, nothing), term);
                edges += u32::cast_from(is_real);
            }
        }
    }

    let unit = UNIT_POS as usize;
    let mut totals = Shared::<[Vector<f32, N>]>::new_slice(ROW_UNITS);
    let mut counts = Shared::<[u32]>::new_slice(ROW_UNITS);
    totals[unit] = total;
    counts[unit] = edges;
    sync_cube();
    if row < out.height && member == 0 {
        for other in unit + 1..unit + team {
            total = join::<N>(total, totals[other], term);
            edges += counts[other];
        }
        write(out, row, column, select(edges > 0, total, Vector::new(0.0)));
    }
}

#[cube(launch)]
pub fn edge_dots<N: Size>(a: &Operand<N>, b: &Operand<N>, out: &mut Matrix<f32>, edges: usize) {
    let edge = ABSOLUTE_POS / out.width;
    let head = ABSOLUTE_POS % out.width;
    if edge < out.height {
        let part = a.matrix.width / out.width;
        let mut total = Vector::<f32, N>::new(0.0);
        if edge < edges {
            let a_row = a.ids[edge] as usize;
            let b_row = b.ids[edge] as usize;
            for column in head * part..(head + 1) * part {
                total += read(&a.matrix, a_row, column) * read(&b.matrix, b_row, column);
            }
        }
        write(out, edge, head, total.vector_sum());
    }
}

/// The size of the vectors that these matrices can be read in, within parts of `part` columns.
fn lanes(matrices: &[&CubeTensor], part: usize) -> usize {
    let fit = matrices.iter().all(|matrix| View::of(matrix).has_vectors(4));
    if fit && part.is_multiple_of(4) { 4 } else { 1 }
}

fn operand<N: Size>(
    matrix: &CubeTensor,
    lanes: usize,
    ids: &crate::index::Index,
) -> OperandLaunch<N> {
    OperandLaunch::new(View::of(matrix).launch(lanes), ids.on(&matrix.client))
}

impl MessageOp for Cube {
    fn reduce_edges(
        a: CubeTensor,
        b: CubeTensor,
        c: CubeTensor,
        edges: &Listing,
        term: Term,
    ) -> CubeTensor {
        let width = a.shape()[1];
        let [a_ids, b_ids, c_ids] = edges.fields;
        let [lanes, b_lanes] = match term {
            Term::Weighted => [lanes(&[&a], width / b.shape()[1]), 1],
            _ => [lanes(&[&a, &b, &c], width); 2],
        };
        // The order of a sum follows from the width alone, so a row has the same bits in every batch.
        let team = if edges.are_apart { 1 } else { (128 / width.next_power_of_two()).clamp(1, 16) };
        let out = empty(&a, [edges.count, width]);
        let (cubes, dim) = units(&out.client, edges.count * width / lanes * team);
        // An unread `c` repeats `b`, whose vectors may be of another size.
        let c = if term == Term::Weighted { &a } else { &c };
        reduce_edges::launch(
            &out.client,
            cubes,
            dim,
            lanes,
            b_lanes,
            edges.offsets.on(&out.client),
            operand(&a, lanes, a_ids),
            operand(&b, b_lanes, b_ids),
            operand(c, lanes, c_ids),
            View::of(&out).launch(lanes),
            team,
            term,
        );
        out
    }

    fn edge_dots(a: CubeTensor, b: CubeTensor, edges: &Listing, heads: usize) -> CubeTensor {
        let out = empty(&a, [edges.count, heads]);
        let lanes = lanes(&[&a, &b], a.shape()[1] / heads);
        let (cubes, dim) = grid_of_values(&out);
        let [a_ids, b_ids, _] = edges.fields;
        let a = operand(&a, lanes, a_ids);
        let b = operand(&b, lanes, b_ids);
        edge_dots::launch(&out.client, cubes, dim, lanes, a, b, matrix(&out), a_ids.len());
        out
    }
}
