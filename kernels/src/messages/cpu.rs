//! A few vectors of an output row stay in registers while the row's edges stream past.

// A tile's arrays are indexed together by counters, which the compiler unrolls into registers.
#![allow(clippy::needless_range_loop)]

use super::{MessageOp, Term};
use crate::adjacency::{Listing, NO_EDGE};
use crate::cpu::{Matrix, fill_rows, rows_per_task, tensor, write_rows};
use crate::simd::{Lanes, lane_count, lanes_of};
use burn::backend::{Flex, flex::FlexTensor};
use pulp::Simd;
use rayon::prelude::*;
use std::mem::MaybeUninit;
use std::ops::Range;

/// The columns of a *slab*: a packed copy of part of the rows, which a core's own cache can largely hold.
const SLAB: usize = 32;
/// The most rows of a slab.
const SLAB_ROWS: usize = 1 << 15;
/// The edges that must read a row, on average, to repay copying it.
const SLAB_READS: usize = 16;

/// A matrix, and the row in it of each edge.
struct Operand<'a> {
    matrix: Matrix<'a>,
    ids: &'a [u32],
    /// The column of the result that the matrix starts at.
    left: usize,
}

impl Operand<'_> {
    /// The slab from column `left` on, padded to whole vectors.
    fn slab(&self, left: usize) -> Self {
        let height = self.matrix.height;
        let width = SLAB.min(self.matrix.width - left).next_multiple_of(lane_count());
        let write = |first: usize, out: &mut [MaybeUninit<f32>]| {
            vectorized!(|simd| for (row, out) in (first..).zip(out.chunks_exact_mut(width)) {
                for at in (0..width).step_by(lanes_of(simd)) {
                    Lanes::load(simd, self.matrix.row(row), left + at, 0.0).write(out, at);
                }
            })
        };
        // SAFETY: the vectors cover each row.
        let values = unsafe { write_rows([height, width], rows_per_task(width), write) }.into();
        Self { matrix: Matrix { values, height, width }, ids: self.ids, left }
    }

    /// Reads `len` columns from `left` on, for some `edges`.
    #[inline(always)]
    fn reader(&self, edges: Range<usize>, left: usize, len: usize) -> Reader<'_> {
        let Matrix { ref values, height, width } = self.matrix;
        let left = left - self.left;
        assert!(left + len <= width && height * width <= values.len());
        Reader { values: &values[left..], ids: &self.ids[edges], height, width, len }
    }
}

/// Part of an [`Operand`], in few enough values to stay in registers.
#[derive(Clone, Copy)]
struct Reader<'a> {
    values: &'a [f32],
    ids: &'a [u32],
    height: usize,
    width: usize,
    len: usize,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn values(self, edge: usize) -> &'a [f32] {
        let row = self.ids[edge] as usize;
        assert!(row < self.height);
        // SAFETY: `Operand::reader` has seen that these columns of every row are there.
        unsafe { self.values.get_unchecked(row * self.width..row * self.width + self.len) }
    }
}

impl MessageOp for Flex {
    fn reduce_edges(
        a: FlexTensor,
        b: FlexTensor,
        c: FlexTensor,
        edges: &Listing,
        term: Term,
    ) -> FlexTensor {
        let operands = [0, 1, 2].map(|index| Operand {
            matrix: Matrix::of([&a, &b, &c][index]),
            ids: &edges.fields[index].values,
            left: 0,
        });
        let shape = [edges.count, operands[0].matrix.width];
        let write = |_, out: &mut [MaybeUninit<f32>]| {
            let [rows, b, c] = &operands;
            let has_one_matrix = match term {
                Term::Sum | Term::Max | Term::Scaled => true,
                Term::Weighted => b.matrix.width == 1 && b.matrix.height <= SLAB_ROWS,
                _ => false,
            };
            if has_one_matrix && rows.matrix.height <= SLAB_ROWS.min(rows.ids.len() / SLAB_READS) {
                for left in (0..shape[1]).step_by(SLAB) {
                    reduce_columns(term, [&rows.slab(left), b, c], edges, out);
                }
            } else {
                reduce_columns(term, [rows, b, c], edges, out);
            }
        };
        // SAFETY: the slabs cover every column.
        tensor(unsafe { write_rows(shape, shape[0], write) }, shape)
    }

    fn edge_dots(
        senders: FlexTensor,
        receivers: FlexTensor,
        edges: &Listing,
        heads: usize,
    ) -> FlexTensor {
        let ends = [(&senders, 0), (&receivers, 1)].map(|(rows, end)| Operand {
            matrix: Matrix::of(rows),
            ids: &edges.fields[end].values,
            left: 0,
        });
        let shape = [edges.count, heads];
        let width = ends[0].matrix.width;
        let values = fill_rows(shape, rows_per_task(width), |first, out| {
            vectorized!(|simd| {
                for (edge, out) in (first..ends[0].ids.len()).zip(out.chunks_exact_mut(heads)) {
                    let a = ends[0].matrix.row(ends[0].ids[edge] as usize);
                    let b = ends[1].matrix.row(ends[1].ids[edge] as usize);
                    let parts = a.chunks_exact(width / heads).zip(b.chunks_exact(width / heads));
                    for (out, (a, b)) in out.iter_mut().zip(parts) {
                        *out = dot(simd, a, b);
                    }
                }
            })
        });
        tensor(values, shape)
    }
}

/// Writes the columns that the first operand has, in all rows of `out`.
fn reduce_columns(
    term: Term,
    operands: [&Operand; 3],
    edges: &Listing,
    out: &mut [MaybeUninit<f32>],
) {
    let width = out.len() / edges.count;
    let edges_per_row = operands[0].ids.len().div_ceil(edges.count).max(1);
    let task_rows = rows_per_task(edges_per_row * operands[0].matrix.width);
    out.par_chunks_mut(task_rows * width).enumerate().for_each(|(task, out)| {
        let offsets = &edges.offsets.values[task * task_rows..];
        macro_rules! specialized {
            ($($term:ident)|+) => {
                match term {
                    $(Term::$term => {
                        vectorized!(|simd| fill(simd, Term::$term, operands, offsets, out, width))
                    })+
                }
            };
        }
        specialized!(
            Sum | Max
                | Scaled
                | Weighted
                | Product
                | ScaledDifference
                | Exp
                | Rectified
                | Gated
                | Matching
        )
    });
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let (a, a_rest) = S::as_simd_f32s(a);
    let (b, b_rest) = S::as_simd_f32s(b);
    let mut sum = Lanes::splat(simd, 0.0);
    for (&a, &b) in a.iter().zip(b) {
        sum = Lanes(simd, a).mul_add(Lanes(simd, b), sum);
    }
    if !a_rest.is_empty() {
        let a = simd.partial_load_f32s(a_rest);
        let b = simd.partial_load_f32s(b_rest);
        sum = Lanes(simd, a).mul_add(Lanes(simd, b), sum);
    }
    sum.sum()
}

/// Writes to rows of this `width`, whose edges start at `offsets`.
#[inline(always)]
fn fill<S: Simd>(
    simd: S,
    term: Term,
    operands: [&Operand; 3],
    offsets: &[u32],
    out: &mut [MaybeUninit<f32>],
    width: usize,
) {
    let heads = if matches!(term, Term::Weighted) { operands[1].matrix.width } else { 1 };
    let part = operands[0].matrix.width / heads;
    assert!(part * heads == operands[0].matrix.width && offsets.len() > out.len() / width);
    for (out, &[start, end]) in out.chunks_exact_mut(width).zip(offsets.array_windows()) {
        for head in 0..heads {
            let tile = Tile { simd, term, operands, edges: start as usize..end as usize, head };
            let mut left = operands[0].left + head * part;
            let right = left + part;
            macro_rules! tiles {
                ($($vectors:literal),+) => {$(
                    while left + $vectors * S::F32_LANES <= right {
                        tile.fill::<$vectors, true>(out, left..left + $vectors * S::F32_LANES);
                        left += $vectors * S::F32_LANES;
                    }
                )+};
            }
            tiles!(8, 4, 2, 1);
            if left < right {
                tile.fill::<1, false>(out, left..right);
            }
        }
    }
}

struct Tile<'a, S> {
    simd: S,
    term: Term,
    operands: [&'a Operand<'a>; 3],
    edges: Range<usize>,
    head: usize,
}

impl<S: Simd> Tile<'_, S> {
    /// `columns` are `N` whole vectors, or else part of one.
    #[inline(always)]
    fn fill<const N: usize, const WHOLE: bool>(
        &self,
        out: &mut [MaybeUninit<f32>],
        columns: Range<usize>,
    ) {
        let Self { simd, term, operands, head, .. } = *self;
        let zero = Lanes::splat(simd, 0.0);
        let len = if WHOLE { N * S::F32_LANES } else { columns.len() };
        let mut readers = [operands[0].reader(self.edges.clone(), columns.start, len); 3];
        for index in 1..term.operands() {
            readers[index] = match term {
                Term::Weighted => operands[index].reader(self.edges.clone(), head, 1),
                _ => operands[index].reader(self.edges.clone(), columns.start, len),
            };
        }
        if matches!(term, Term::Scaled) {
            readers[1].ids = &operands[1].ids[self.edges.clone()];
        }
        let mut totals = [if matches!(term, Term::Max) { zero.all(f32::MIN) } else { zero }; N];
        let mut is_empty = true;
        for edge in 0..readers[0].ids.len() {
            if readers[0].ids[edge] >= NO_EDGE {
                std::hint::cold_path();
                continue;
            }
            is_empty = false;
            let mut rows = [[zero; N]; 3];
            if matches!(term, Term::Scaled) {
                rows[1] = [zero.all(f32::from_bits(readers[1].ids[edge])); N];
            }
            for index in 0..term.operands() {
                let values = readers[index].values(edge);
                if matches!(term, Term::Weighted) && index == 1 {
                    rows[1] = [zero.all(values[0]); N];
                } else if WHOLE {
                    for v in 0..N {
                        rows[index][v].1 = S::as_simd_f32s(values).0[v];
                    }
                } else {
                    rows[index][0].1 = simd.partial_load_f32s(values);
                }
            }
            for v in 0..N {
                totals[v] = add_term(term, totals[v], rows[0][v], rows[1][v], rows[2][v]);
            }
        }
        if matches!(term, Term::Max) && is_empty {
            totals = [zero; N];
        }
        // A slab's padding lies past the end.
        let end = columns.end.min(out.len());
        for v in 0..N {
            totals[v].write(&mut out[..end], columns.start + v * S::F32_LANES);
        }
    }
}

#[inline(always)]
fn add_term<S: Simd>(
    term: Term,
    total: Lanes<S>,
    a: Lanes<S>,
    b: Lanes<S>,
    c: Lanes<S>,
) -> Lanes<S> {
    let zero = total.all(0.0);
    match term {
        Term::Sum => total + a,
        Term::Max => total.max(a),
        Term::Scaled | Term::Weighted | Term::Product => a.mul_add(b, total),

        Term::ScaledDifference => (a - b).mul_add(c, total),
        Term::Exp => total + (a - b).exp_negative(),
        Term::Rectified => total + zero.max(a + b),
        Term::Gated => total + (a + b).at_most(0.0, zero, c),
        Term::Matching => total + (b - a).at_most(0.0, c, zero),
    }
}
