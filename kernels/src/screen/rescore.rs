//! Sums over floats, for the pairs that bytes leave open.

use crate::Metric::{self, Dot, L1, L2};
use crate::cpu::{Matrix, prefetch};
use crate::pairwise::Sum::{self, Score};
use crate::pairwise::terms::{add_term, finish};
use crate::simd::Lanes;
use pulp::Simd;

/// Sums that run side by side, since each term of one waits for the term before.
const CHAINS: usize = 8;

#[inline(always)]
fn add<S: Simd>(metric: Metric, total: Lanes<S>, query: Lanes<S>, candidate: Lanes<S>) -> Lanes<S> {
    add_term((metric, Score), total, [query; 2], [candidate; 2], total)
}

/// Gives `take` each of some `places` among the `candidates`, with its key for `query`, summed in the order that is quickest.
#[inline(always)]
pub fn quick_keys(
    metric: Metric,
    query: &[f32],
    candidates: &Matrix,
    places: &[usize],
    mut take: impl FnMut(usize, f32),
) {
    with_constant!((metric, Score), KIND: (Metric, Sum) = (Dot, Score) | (L1, Score) | (L2, Score)
    => vectorized!(|simd| for (index, &at) in places.iter().enumerate() {
        if let Some(&next) = places.get(index + 1) {
            prefetch(candidates.row(next));
        }
        let total = quick_total(simd, KIND.0, query, candidates.row(at));
        take(at, if KIND.0 == Dot { total } else { -total });
    }))
}

#[inline(always)]
fn quick_total<S: Simd>(simd: S, metric: Metric, query: &[f32], candidate: &[f32]) -> f32 {
    let mut totals = [Lanes::splat(simd, 0.0); 4];
    let queries = S::as_simd_f32s(query).0.as_chunks::<4>().0;
    for (query, candidate) in queries.iter().zip(S::as_simd_f32s(candidate).0.as_chunks::<4>().0) {
        for v in 0..4 {
            totals[v] = add(metric, totals[v], Lanes(simd, query[v]), Lanes(simd, candidate[v]));
        }
    }
    for at in (4 * queries.len() * S::F32_LANES..query.len()).step_by(S::F32_LANES) {
        totals[0] = add(
            metric,
            totals[0],
            Lanes::load(simd, query, at, 0.0),
            Lanes::load(simd, candidate, at, 0.0),
        );
    }
    (totals[0] + totals[1] + (totals[2] + totals[3])).sum()
}

/// Gives `take` each of `pairs` of a query and a candidate, with the bits that `pairwise` has for it.
pub fn exact_scores(
    metric: Metric,
    rows: &[Matrix; 2],
    pairs: &[[usize; 2]],
    mut take: impl FnMut([usize; 2], f32),
) {
    for pairs in pairs.chunks(CHAINS) {
        let both = std::array::from_fn(|at| {
            [0, 1].map(|side| rows[side].row(pairs[at.min(pairs.len() - 1)][side]))
        });
        let scores = with_constant!((metric, Score), KIND: (Metric, Sum) = (Dot, Score) | (L1, Score) | (L2, Score)
            => vectorized!(|simd| in_order(simd, KIND.0, both)));
        pairs.iter().zip(scores).for_each(|(&pair, score)| take(pair, score));
    }
}

#[inline(always)]
fn in_order<S: Simd>(simd: S, metric: Metric, pairs: [[&[f32]; 2]; CHAINS]) -> [f32; CHAINS] {
    let zero = Lanes::splat(simd, 0.0);
    let mut totals = [zero; CHAINS];
    for k in 0..pairs[0][0].len() {
        for (total, [query, candidate]) in totals.iter_mut().zip(pairs) {
            *total = add(metric, *total, zero.all(query[k]), zero.all(candidate[k]));
        }
    }
    let mut scores = [0.0; CHAINS];
    for (score, total) in scores.iter_mut().zip(totals) {
        finish((metric, Score), total).store(std::slice::from_mut(score), 0);
    }
    scores
}
