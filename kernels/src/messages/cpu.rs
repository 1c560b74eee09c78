//! A few vectors of an output row stay in registers while the row's edges stream past.

// A tile's arrays are indexed together by counters, which the compiler unrolls into registers.
#![allow(clippy::needless_range_loop)]

use super::{MessageOp, Term};
use crate::adjacency::{Listing, NO_EDGE};
use crate::cpu::{Matrix, fill_rows, rows_per_task, tensor};
use crate::simd::Lanes;
use burn::backend::{Flex, flex::FlexTensor};
use pulp::Simd;
use std::ops::Range;

/// A matrix, and the row in it of each edge.
struct Operand<'a> {
    matrix: Matrix<'a>,
    ids: &'a [u32],
}

impl Operand<'_> {
    #[inline(always)]
    fn values(&self, edge: usize, columns: Range<usize>) -> &[f32] {
        let start = self.ids[edge] as usize * self.matrix.width;
        &self.matrix.values[start + columns.start..][..columns.end - columns.start]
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
        });
        let shape = [edges.count, operands[0].matrix.width];
        let edges_per_row = operands[0].ids.len().div_ceil(shape[0]).max(1);
        let values = fill_rows(shape, rows_per_task(edges_per_row * shape[1]), |first, out| {
            let offsets = &edges.offsets.values[first..];
            macro_rules! specialized {
                ($($term:ident)|+) => {
                    match term {
                        $(Term::$term => {
                            vectorized!(|simd| fill(simd, Term::$term, &operands, offsets, out))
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
        tensor(values, shape)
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
        });
        let shape = [edges.count, heads];
        let width = ends[0].matrix.width;
        let values = fill_rows(shape, rows_per_task(width), |first, out| {
            vectorized!(|simd| {
                for (edge, out) in (first..ends[0].ids.len()).zip(out.chunks_exact_mut(heads)) {
                    let a = ends[0].values(edge, 0..width);
                    let b = ends[1].values(edge, 0..width);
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

/// Fills zeroed rows, whose edges start at `offsets`.
#[inline(always)]
fn fill<S: Simd>(simd: S, term: Term, operands: &[Operand; 3], offsets: &[u32], out: &mut [f32]) {
    let width = operands[0].matrix.width;
    let heads = if matches!(term, Term::Weighted) { operands[1].matrix.width } else { 1 };
    let part = width / heads;
    for (out, &[start, end]) in out.chunks_exact_mut(width).zip(offsets.array_windows()) {
        for head in 0..if start < end { heads } else { 0 } {
            let tile = Tile { simd, term, operands, edges: start as usize..end as usize, head };
            let mut left = head * part;
            let right = (head + 1) * part;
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
    operands: &'a [Operand<'a>; 3],
    edges: Range<usize>,
    head: usize,
}

impl<S: Simd> Tile<'_, S> {
    /// `columns` are `N` whole vectors, or else part of one.
    #[inline(always)]
    fn fill<const N: usize, const WHOLE: bool>(&self, out: &mut [f32], columns: Range<usize>) {
        let Self { simd, term, operands, head, .. } = *self;
        let zero = Lanes::splat(simd, 0.0);
        let mut totals = [if matches!(term, Term::Max) { zero.all(f32::MIN) } else { zero }; N];
        let mut is_empty = true;
        for edge in self.edges.clone() {
            if operands[0].ids[edge] >= NO_EDGE {
                continue;
            }
            is_empty = false;
            let mut rows = [[zero; N]; 3];
            if matches!(term, Term::Scaled) {
                rows[1] = [zero.all(f32::from_bits(operands[1].ids[edge])); N];
            }
            for index in 0..term.operands() {
                if matches!(term, Term::Weighted) && index == 1 {
                    rows[1] = [zero.all(operands[1].values(edge, head..head + 1)[0]); N];
                } else if WHOLE {
                    let values = operands[index].values(edge, columns.clone());
                    for v in 0..N {
                        rows[index][v].1 = S::as_simd_f32s(values).0[v];
                    }
                } else {
                    let values = operands[index].values(edge, columns.clone());
                    rows[index][0].1 = simd.partial_load_f32s(values);
                }
            }
            for v in 0..N {
                totals[v] = add_term(term, totals[v], rows[0][v], rows[1][v], rows[2][v]);
            }
        }
        if matches!(term, Term::Max) && is_empty {
            return;
        }
        let out = &mut out[columns];
        for v in 0..N {
            match WHOLE {
                true => S::as_mut_simd_f32s(out).0[v] = totals[v].1,
                false => simd.partial_store_f32s(out, totals[v].1),
            }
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
