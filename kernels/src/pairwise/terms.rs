//! Each metric's arithmetic on SIMD vectors. Callers pass constant metrics, so no `match` remains
//! in their loops.

use super::{EPSILON, Metric, Side, Sum};
use crate::simd::Lanes;
use pulp::Simd;

/// One position in each part of a row. A row of one part repeats it.
pub type Parts<S> = [Lanes<S>; 2];

/// `q − t`, with `t` projected if the metric says so.
#[inline(always)]
fn delta<S: Simd>(
    metric: Metric,
    query: Parts<S>,
    candidate: Parts<S>,
    shift: Lanes<S>,
) -> Lanes<S> {
    let delta = query[0] - candidate[0];
    if metric.is_projected() { shift.mul_add(query[1], delta) } else { delta }
}

/// The derivative of the norm of `a − b`, in `a`.
#[inline(always)]
fn norm_derivative<S: Simd>(metric: Metric, a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
    if metric.is_euclidean() { a - b } else { a.sign_above(b) }
}

#[inline(always)]
fn modulus<S: Simd>(real: Lanes<S>, imaginary: Lanes<S>) -> Lanes<S> {
    real.mul_add(real, imaginary.mul_add(imaginary, real.all(EPSILON))).sqrt()
}

/// `total` plus one more term.
#[inline(always)]
pub fn add_term<S: Simd>(
    (metric, sum): (Metric, Sum),
    total: Lanes<S>,
    query: Parts<S>,
    candidate: Parts<S>,
    shift: Lanes<S>,
) -> Lanes<S> {
    let delta = delta(metric, query, candidate, shift);
    let zero = total.all(0.0);
    match (sum, metric) {
        (Sum::ShiftDerivative, _) => norm_derivative(metric, delta, zero).mul_add(query[1], total),
        (_, Metric::Dot) => query[0].mul_add(candidate[0], total),
        (_, Metric::L1 | Metric::ProjectedL1) => total + delta.abs(),
        (_, Metric::L2 | Metric::ProjectedL2) => delta.mul_add(delta, total),
        (_, Metric::Modulus) => total + modulus(delta, query[1] - candidate[1]),
    }
}

/// The result, from the total of its terms.
#[inline(always)]
pub fn finish<S: Simd>((metric, sum): (Metric, Sum), total: Lanes<S>) -> Lanes<S> {
    match (sum, metric) {
        (Sum::Score, Metric::Dot) => total,
        (Sum::Score, Metric::L2 | Metric::ProjectedL2) => -(total + EPSILON).sqrt(),
        _ => -total,
    }
}

/// The derivative of a score in each part of the row on `side`, which is `own`.
#[inline(always)]
pub fn gradients<S: Simd>(
    (metric, side): (Metric, Side),
    own: Parts<S>,
    other: Parts<S>,
    shift: Lanes<S>,
) -> Parts<S> {
    // A score rises as either row moves towards the other.
    let towards = other[0] - own[0];
    let zero = shift.all(0.0);
    match (metric, side) {
        (Metric::Dot, _) => other,
        (Metric::L1 | Metric::L2, _) => [norm_derivative(metric, other[0], own[0]); 2],
        (Metric::Modulus, _) => {
            let imaginary = other[1] - own[1];
            let scale = shift.all(1.0) / modulus(towards, imaginary);
            [towards * scale, imaginary * scale]
        }
        (_, Side::Queries) => {
            let derivative = norm_derivative(metric, (-shift).mul_add(own[1], towards), zero);
            [derivative, derivative * shift]
        }
        (_, Side::Candidates) => {
            [norm_derivative(metric, delta(metric, other, own, shift), zero); 2]
        }
    }
}
