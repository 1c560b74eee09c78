//! The sums along each pair of rows. Lanes run over candidates.

use super::tile::{DOT_ROWS, Place, STRIP, TILE, parts, task_rows};
use crate::cpu::{Matrix, fill_rows, rows_per_task, tensor, write_rows};
use crate::pairwise::terms::{add_term, finish};
use crate::pairwise::{Metric, Pairs, Side, Sum};
use crate::simd::{Lanes, lane_count};
use burn::backend::flex::FlexTensor;
use pulp::Simd;
use std::mem::MaybeUninit;

/// Columns that are transposed at a time, so that their scattered writes stay in the first-level cache.
const PIECE: usize = 64;

pub fn sum_terms(pairs: &Pairs<Matrix>, sum: Sum) -> FlexTensor {
    use {Metric::*, Sum::*};
    let Pairs { metric, queries, candidates, .. } = pairs;
    if matches!(metric, Dot | L1 | L2)
        && queries.height <= 2 * lane_count()
        && candidates.height > STRIP + queries.height
    {
        // A panel of the few queries costs less than transposing the candidates. These terms are symmetric.
        let swapped = Pairs {
            metric: *metric,
            groups: 1,
            queries: candidates.view(),
            candidates: queries.view(),
            shifts: None,
        };
        return sum_terms(&swapped, sum).transpose(0, 1).to_contiguous();
    }
    let panels = transposed_panels(&pairs.candidates);
    let shape = [pairs.queries.height, pairs.candidates.height];
    let write = |first: usize, out: &mut [MaybeUninit<f32>]| {
        for (first, out) in (first..).step_by(STRIP).zip(out.chunks_mut(STRIP * shape[1])) {
            with_constant!((pairs.metric, sum), KIND: (Metric, Sum) =
            (Dot, Score) | (L1, Score) | (L2, Score) | (Modulus, Score)
            | (ProjectedL1, Score) | (ProjectedL1, ShiftDerivative)
            | (ProjectedL2, Score) | (ProjectedL2, ShiftDerivative)
            => vectorized!(|simd| write_strip(simd, KIND, pairs, &panels, first, out)));
        }
    };
    // SAFETY: the panels cover every candidate.
    tensor(unsafe { write_rows(shape, task_rows(panels.len()), write) }, shape)
}

/// `[panels, width, 2 lanes]`: each panel is a group of rows, transposed and padded with zeros.
fn transposed_panels(rows: &Matrix) -> Vec<f32> {
    let span = 2 * lane_count();
    let shape = [rows.height.div_ceil(span), rows.width * span];
    fill_rows(shape, rows_per_task(shape[1]), |first, panels| {
        let first = first * span;
        for (panel, top) in panels.chunks_exact_mut(shape[1]).zip((first..).step_by(span)) {
            for (piece, left) in panel.chunks_mut(PIECE * span).zip((0..).step_by(PIECE)) {
                for lane in 0..span.min(rows.height - top) {
                    let values = &rows.row(top + lane)[left..];
                    for (slots, &value) in piece.chunks_exact_mut(span).zip(values) {
                        slots[lane] = value;
                    }
                }
            }
        }
    })
}

/// The rows of a tile whose sums and operands fill the registers. Some metrics need more of those for their
/// terms, so fewer fit.
#[inline(always)]
fn tile_rows<S: Simd>(metric: Metric) -> usize {
    let in_sixteen = if matches!(metric, Metric::Dot | Metric::L2) { DOT_ROWS } else { 4 };
    let is_plain = matches!(metric, Metric::Dot | Metric::L1 | Metric::L2);
    if is_plain && S::REGISTER_COUNT >= 32 { 2 * in_sixteen } else { in_sixteen }
}

/// Writes the output rows from `first` on.
#[inline(always)]
fn write_strip<S: Simd>(
    simd: S,
    kind: (Metric, Sum),
    pairs: &Pairs<Matrix>,
    panels: &[f32],
    first: usize,
    out: &mut [MaybeUninit<f32>],
) {
    let count = pairs.candidates.height;
    let width = pairs.candidates.width;
    let rows = out.len() / count;
    let depth = width / kind.0.parts(Side::Candidates);
    let height = tile_rows::<S>(kind.0);
    let zero = Lanes::splat(simd, 0.0);
    let one = zero.all(std::hint::black_box(1.0));
    // A short strip repeats its last row.
    let strip: [_; STRIP] =
        std::array::from_fn(|r| parts(pairs.queries.row(first + r.min(rows - 1)), depth));
    let panels = S::as_simd_f32s(panels).0.as_chunks::<2>().0.chunks_exact(width);
    for (panel, left) in panels.zip((0..).step_by(2 * S::F32_LANES)) {
        let panel = parts(panel, depth);
        for (top, tile) in (0..rows).step_by(height).zip(strip.chunks_exact(height)) {
            let mut queries = [tile[0]; TILE];
            queries[..height].copy_from_slice(tile);
            let place = Place {
                height,
                start: top * count + left,
                stride: count,
                room: [rows - top, count - left],
            };
            let mut totals = [[zero; 2]; TILE];
            let shifts = match &pairs.shifts {
                Some(all) if kind.0.is_projected() => {
                    place.load(simd, &all.values[first * count..])
                }
                _ => totals,
            };
            for k in 0..depth {
                for r in 0..height {
                    // SAFETY: each part has `depth` values.
                    let query = unsafe {
                        [*queries[r][0].get_unchecked(k), *queries[r][1].get_unchecked(k)]
                    };
                    let query = [zero.all(query[0]), zero.all(query[1])];
                    for v in 0..2 {
                        let candidate = [Lanes(simd, panel[0][k][v]), Lanes(simd, panel[1][k][v])];
                        totals[r][v] = match kind.0 {
                            // The same bits as its term, with work for the multipliers, which on AMD's processors would be idle.
                            Metric::L1 => {
                                totals[r][v] + candidate[0].negate_mul_add(one, query[0]).abs()
                            }
                            _ => add_term(kind, totals[r][v], query, candidate, shifts[r][v]),
                        };
                    }
                }
            }
            for r in 0..height {
                totals[r] = [finish(kind, totals[r][0]), finish(kind, totals[r][1])];
            }
            place.write(totals, out);
        }
    }
}
