//! Both loops as one tiled kernel, in the manner of a matrix product:
//! `out[row, column] = Σₛ term(left[s, row], right[s, column], own[row, column])`.
//!
//! | | `s` | `left` | `right` | `own` |
//! | --- | --- | --- | --- | --- |
//! | Terms | the width | queries | candidates | shifts |
//! | Gradients | the other side's rows | weights and shifts | those rows | this side's rows |
//!
//! A cube of 16 × 16 units stages `left` and `right` through shared memory, in panels of 64 rows or
//! columns. A unit has a *quad* of each panel, four that lie 16 apart, and keeps their sums in
//! registers. So all reads of shared memory are vectors, and neighbours write neighbouring values.

use super::{EPSILON, Kernels, Metric, Pairs, Side, Sum, pairwise_op};
use crate::bias::cube::fold;
use crate::cube::{Matrix, View, empty, grid, index, matrix, write};
use burn::backend::Cube;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

/// Units along each side of a cube, and how far a cube advances along `s` at a time.
const SIDE: usize = 16;
pub const UNITS: usize = SIDE * SIDE;
const PANEL: usize = 4 * SIDE;
/// So many cubes keep a large GPU busy.
const ENOUGH_CUBES: usize = 256;
/// A shorter sum is done sooner than the launch that would add up its stretches.
const LONG_SUM: usize = 2048;

type Quad = Vector<f32, Const<4>>;

/// What a launch sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Job {
    Terms(Sum),
    Gradients(Side),
}

/// All that a variant of the kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub metric: Metric,
    pub job: Job,
    /// Along each side of a cube's tile.
    pub panels: usize,
}

impl Variant {
    /// How many parts of `left`, `right`, `own` and `out` a term has.
    fn parts(self) -> [usize; 4] {
        let metric = self.metric;
        let shifts = usize::from(self.metric.is_projected());
        match self.job {
            Job::Terms(_) => {
                [metric.parts(Side::Queries), metric.parts(Side::Candidates), shifts, 1]
            }
            Job::Gradients(side) => {
                let own = if metric == Metric::Dot { 0 } else { metric.parts(side) };
                [1 + shifts, metric.parts(side.other()), own, metric.parts(side)]
            }
        }
    }

    /// Whether neighbours in memory are neighbours along `s`, in `left` and in `right`.
    fn runs_along(self) -> [bool; 2] {
        [self.job != Job::Gradients(Side::Candidates), matches!(self.job, Job::Terms(_))]
    }

    /// Whether a tile of two panels a side has room in the registers.
    pub fn can_be_large(self) -> bool {
        self.parts() == [1, 1, 0, 1]
    }
}

/// The first and the last part of an operand, which are the same if it has one.
#[derive(CubeType, CubeLaunch)]
pub struct Operand {
    pub first: Matrix<f32>,
    pub last: Matrix<f32>,
    /// The values from one group to the next, in each part. The matrices are those of the first group.
    pub first_stride: usize,
    pub last_stride: usize,
}

/// A quad of a row from `column` on, with zeros outside the matrix.
#[cube]
fn read_quad(
    operand: &Operand,
    group: usize,
    #[comptime] part: usize,
    row: usize,
    column: usize,
) -> Quad {
    let offset =
        group * if comptime!(part == 0) { operand.first_stride } else { operand.last_stride };
    let mut quad = Quad::new(0.0);
    #[unroll]
    for lane in 0..4usize {
        let column = column + lane * SIDE;
        let mut value = 0f32;
        if row < operand.first.height && column < operand.first.width {
            if comptime!(part == 0) {
                value = operand.first.values[offset + index(&operand.first, row, column)];
            } else {
                value = operand.last.values[offset + index(&operand.last, row, column)];
            }
        }
        quad.insert(lane, value);
    }
    quad
}

/// Which `s` and which quad this unit stages, so that neighbouring units read neighbouring values.
#[cube]
fn staging_place(#[comptime] runs_along: bool) -> (usize, usize) {
    let slow = UNIT_POS as usize / SIDE;
    let fast = UNIT_POS as usize % SIDE;
    (if runs_along { fast } else { slow }, if runs_along { slow } else { fast })
}

/// Reads this unit's quad of each part and panel into `[parts, panels]`.
#[cube]
fn fetch(
    quads: &mut Array<Quad>,
    operand: &Operand,
    group: usize,
    s: usize,
    column: usize,
    #[comptime] parts: usize,
    #[comptime] panels: usize,
) {
    #[unroll]
    for slot in 0..comptime!(parts * panels) {
        let part = comptime!(slot / panels);
        let offset = comptime!(slot % panels * PANEL);
        quads[slot] = read_quad(operand, group, part, s, column + offset);
    }
}

/// In `[parts × panels, s, quads + 1]`. The odd stride spreads a column over the memory banks.
#[cube]
fn staged_at(#[comptime] slot: usize, s: usize, quad: usize) -> usize {
    (s + comptime!(slot * SIDE)) * comptime!(SIDE + 1) + quad
}

#[cube]
pub fn norm_derivative<N: Size>(
    delta: Vector<f32, N>,
    #[comptime] metric: Metric,
) -> Vector<f32, N> {
    if comptime!(metric.is_euclidean()) {
        delta
    } else {
        let zero = Vector::new(0.0);
        Vector::cast_from(delta.greater_than(&zero)) - Vector::cast_from(delta.less_than(&zero))
    }
}

#[cube]
fn modulus(real: Quad, imaginary: Quad) -> Quad {
    fma(real, real, fma(imaginary, imaginary, Quad::new(EPSILON))).sqrt()
}

/// `total` plus one more term. Each operand comes as its first and its last part.
#[cube]
fn add_term(
    total: Quad,
    query: (Quad, Quad),
    candidate: (Quad, Quad),
    shift: Quad,
    #[comptime] metric: Metric,
    #[comptime] sum: Sum,
) -> Quad {
    let mut delta = query.0 - candidate.0;
    if comptime!(metric.is_projected()) {
        delta = fma(shift, query.1, delta);
    }
    if comptime!(sum == Sum::ShiftDerivative) {
        fma(norm_derivative::<Const<4>>(delta, metric), query.1, total)
    } else if comptime!(metric == Metric::Dot) {
        fma(query.0, candidate.0, total)
    } else if comptime!(metric == Metric::Modulus) {
        total + modulus(delta, query.1 - candidate.1)
    } else if comptime!(metric.is_euclidean()) {
        fma(delta, delta, total)
    } else {
        total + delta.abs()
    }
}

/// The derivative of a score in one `part` of the row on `side`, which is `own`.
#[cube]
fn derivative(
    own: (Quad, Quad),
    other: (Quad, Quad),
    shift: Quad,
    #[comptime] metric: Metric,
    #[comptime] side: Side,
    #[comptime] part: usize,
) -> Quad {
    // A score rises as either row moves towards the other.
    let towards = other.0 - own.0;
    if comptime!(metric == Metric::Dot) {
        other.0
    } else if comptime!(metric == Metric::Modulus) {
        let imaginary = other.1 - own.1;
        let scale = modulus(towards, imaginary).recip();
        if comptime!(part == 0) { towards * scale } else { imaginary * scale }
    } else if comptime!(!metric.is_projected()) {
        norm_derivative::<Const<4>>(towards, metric)
    } else if comptime!(side == Side::Candidates) {
        norm_derivative::<Const<4>>(fma(shift, other.1, towards), metric)
    } else {
        let derivative = norm_derivative::<Const<4>>(fma(-shift, own.1, towards), metric);
        if comptime!(part == 0) { derivative } else { derivative * shift }
    }
}

/// A cube sums `steps` steps of `s` for its tile. `out` has a matrix for each such stretch of `s` and in
/// that for each group, one below another.
#[cube(launch_unchecked)]
pub fn contract(
    left: &Operand,
    right: &Operand,
    own: &Operand,
    out: &mut Matrix<f32>,
    steps: usize,
    groups: usize,
    #[comptime] variant: Variant,
) {
    let metric = comptime!(variant.metric);
    let panels = comptime!(variant.panels);
    let left_parts = comptime!(variant.parts()[0]);
    let right_parts = comptime!(variant.parts()[1]);
    let own_parts = comptime!(variant.parts()[2]);
    let out_parts = comptime!(variant.parts()[3]);
    let left_slots = comptime!(left_parts * panels);
    let right_slots = comptime!(right_parts * panels);
    // A unit's rows, by its quads of columns.
    let cells = comptime!(4 * panels * panels);

    let size = comptime!(panels * PANEL);
    let height = left.first.width;
    let width = right.first.width;
    let down = height.div_ceil(size);
    let across = width.div_ceil(size);
    let layer = CUBE_POS / across / down;
    let stretch = layer / groups;
    let group = layer % groups;
    let top = CUBE_POS / across % down * size;
    let first_column = CUBE_POS % across * size;
    let y = UNIT_POS as usize / SIDE;
    let x = UNIT_POS as usize % SIDE;

    let mut owns = Array::<Quad>::new(comptime!(own_parts.max(1) * cells));
    let mut totals = Array::<Quad>::new(comptime!(out_parts * cells));
    #[unroll]
    for slot in 0..comptime!(own_parts.max(1) * cells) {
        let row = top + y + comptime!(slot % cells / panels * SIDE);
        let column = first_column + x + comptime!(slot % panels * PANEL);
        if comptime!(own_parts > 0) {
            owns[slot] = read_quad(own, group, comptime!(slot / cells), row, column);
        } else {
            owns[slot] = Quad::new(0.0);
        }
    }
    #[unroll]
    for slot in 0..comptime!(out_parts * cells) {
        totals[slot] = Quad::new(0.0);
    }

    let mut left_tile = Shared::<[Quad]>::new_slice(comptime!(left_slots * SIDE * (SIDE + 1)));
    let mut right_tile = Shared::<[Quad]>::new_slice(comptime!(right_slots * SIDE * (SIDE + 1)));
    let mut next_left = Array::<Quad>::new(left_slots);
    let mut next_right = Array::<Quad>::new(right_slots);
    let (left_s, left_quad) = staging_place(comptime!(variant.runs_along()[0]));
    let (right_s, right_quad) = staging_place(comptime!(variant.runs_along()[1]));
    let start = stretch * steps * SIDE;
    fetch(&mut next_left, left, group, start + left_s, top + left_quad, left_parts, panels);
    fetch(
        &mut next_right,
        right,
        group,
        start + right_s,
        first_column + right_quad,
        right_parts,
        panels,
    );

    for step in 0..steps {
        #[unroll]
        for slot in 0..left_slots {
            left_tile[staged_at(slot, left_s, left_quad)] = next_left[slot];
        }
        #[unroll]
        for slot in 0..right_slots {
            right_tile[staged_at(slot, right_s, right_quad)] = next_right[slot];
        }
        sync_cube();
        // The next step's values arrive while this one's are used.
        let next = start + (step + 1) * SIDE;
        fetch(&mut next_left, left, group, next + left_s, top + left_quad, left_parts, panels);
        fetch(
            &mut next_right,
            right,
            group,
            next + right_s,
            first_column + right_quad,
            right_parts,
            panels,
        );

        for s in 0..SIDE {
            let mut lefts = Array::<Quad>::new(left_slots);
            let mut rights = Array::<Quad>::new(right_slots);
            #[unroll]
            for slot in 0..left_slots {
                lefts[slot] = left_tile[staged_at(slot, s, y)];
            }
            #[unroll]
            for slot in 0..right_slots {
                rights[slot] = right_tile[staged_at(slot, s, x)];
            }
            #[unroll]
            for slot in 0..comptime!(out_parts * cells) {
                let cell = comptime!(slot % cells);
                let column = comptime!(slot % panels);
                let panel = comptime!(cell / panels / 4);
                let lane = comptime!(cell / panels % 4);
                let first = Quad::new(lefts[panel].extract(lane));
                let last = Quad::new(lefts[comptime!(left_slots - panels + panel)].extract(lane));
                let other = (rights[column], rights[comptime!(right_slots - panels + column)]);
                let own = (owns[cell], owns[comptime!((own_parts.max(1) - 1) * cells + cell)]);
                #[comptime]
                match variant.job {
                    Job::Terms(sum) => {
                        totals[slot] =
                            add_term(totals[slot], (first, last), other, own.0, metric, sum);
                    }
                    Job::Gradients(side) => {
                        let derivative =
                            derivative(own, other, last, metric, side, comptime!(slot / cells));
                        totals[slot] = fma(first, derivative, totals[slot]);
                    }
                }
            }
        }
        sync_cube();
    }

    #[unroll]
    for slot in 0..comptime!(out_parts * cells) {
        let mut result = totals[slot];
        if comptime!(variant.job == Job::Terms(Sum::Score) && metric.is_euclidean()) {
            result = (result + Quad::new(EPSILON)).sqrt();
        }
        if comptime!(matches!(variant.job, Job::Terms(_)) && metric != Metric::Dot) {
            result = -result;
        }
        let row = top + y + comptime!(slot % cells / panels * SIDE);
        #[unroll]
        for lane in 0..4usize {
            let column = first_column + x + comptime!(slot % panels * PANEL + lane * SIDE);
            if row < height && column < width && layer * height < out.height {
                let column = column + width * comptime!(slot / cells);
                write(out, layer * height + row, column, result.extract(lane));
            }
        }
    }
}

fn launch(pairs: &Pairs<CubeTensor>, job: Job, operands: [[View; 2]; 3]) -> CubeTensor {
    let [depth, height] = operands[0][0].shape;
    let [_, width] = operands[1][0].shape;
    let groups = pairs.groups;
    let tiles =
        |panels: usize| groups * height.div_ceil(panels * PANEL) * width.div_ceil(panels * PANEL);
    let mut variant = Variant { metric: pairs.metric, job, panels: 1 };
    if variant.can_be_large() && tiles(2) >= ENOUGH_CUBES && height.min(width) > PANEL {
        variant.panels = 2;
    }
    // A long sum with a small result is shared among cubes. That would break the ties of scores.
    let stretches = match job {
        Job::Gradients(_) if depth >= LONG_SUM => (ENOUGH_CUBES / tiles(1)).clamp(1, depth / 128),
        _ => 1,
    };
    let out = empty(&pairs.queries, [stretches * groups * height, variant.parts()[3] * width]);
    let (cubes, dim) = grid(&out, stretches * tiles(variant.panels), UNITS);
    let [left, right, own] = operands.map(|[first, last]| {
        OperandLaunch::new(first.launch(1), last.launch(1), first.group_stride, last.group_stride)
    });
    let steps = depth.div_ceil(stretches * SIDE);
    // SAFETY: the kernel compares every row and column with the shapes, which are those of tensors.
    unsafe {
        contract::launch_unchecked(
            &out.client,
            cubes,
            dim,
            left,
            right,
            own,
            matrix(&out),
            steps,
            groups,
            variant,
        );
    }
    if stretches > 1 { fold(out, groups * height) } else { out }
}

fn parts(pairs: &Pairs<CubeTensor>, side: Side) -> [View<'_>; 2] {
    View::of(pairs.rows(side)).first_group(pairs.groups).outer_parts(pairs.metric.parts(side))
}

pairwise_op!(Cube, CubeTensor);

// Where there are no shifts, another matrix stands in for them, and is not read.
impl Kernels for Cube {
    fn sum_terms(pairs: &Pairs<CubeTensor>, sum: Sum) -> CubeTensor {
        let [left, right] =
            [Side::Queries, Side::Candidates].map(|side| parts(pairs, side).map(View::transposed));
        let shifts =
            View::of(pairs.shifts.as_ref().unwrap_or(&pairs.queries)).first_group(pairs.groups);
        launch(pairs, Job::Terms(sum), [left, right, [shifts; 2]])
    }

    fn sum_gradients(pairs: &Pairs<CubeTensor>, side: Side, weights: &CubeTensor) -> CubeTensor {
        let left = [weights, pairs.shifts.as_ref().unwrap_or(weights)]
            .map(|matrix| View::of(matrix).first_group(pairs.groups));
        let left = if side == Side::Queries { left.map(View::transposed) } else { left };
        launch(pairs, Job::Gradients(side), [left, parts(pairs, side.other()), parts(pairs, side)])
    }
}
