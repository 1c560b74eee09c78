//! A task for each query, which adds every message where it belongs in one pass over the edges.

use super::{Hop, Subgraph};
use crate::cpu::{Matrix, fill_parts, tensor};
use crate::form::primitive;
use crate::simd::Lanes;
use burn::backend::Flex;
use burn::tensor::Tensor;
use pulp::Simd;

/// Evaluates `$body` in a copy of its own for each usual width, where its short loops unroll.
macro_rules! specialized {
    ($dim:ident => $body:expr) => {
        match $dim {
            32 => {
                let $dim = 32;
                $body
            }
            64 => {
                let $dim = 64;
                $body
            }
            _ => $body,
        }
    };
}

/// Takes the states, the weights and the starts.
pub fn forward(hop: &Hop, inputs: [Tensor<2>; 3]) -> Tensor<2> {
    let inputs = inputs.map(primitive::<Flex>);
    let [states, weights, starts] = inputs.each_ref().map(Matrix::<f32>::of);
    let dim = states.width;
    let own_states = cut(&states, hop.0.iter().map(|part| part.senders));
    let own_weights = cut(&weights, hop.0.iter().map(|_| weights.height / starts.height));
    let lens = Vec::from_iter(hop.0.iter().map(|part| [part.own.len() * 2 * dim]));
    let [joined] = fill_parts(&lens, |query, [joined]| {
        let part = &hop.0[query];
        let inputs = [own_states[query], own_weights[query]];
        joined[(2 * part.start as usize + 1) * dim..][..dim].copy_from_slice(starts.row(query));
        vectorized!(|simd| specialized!(dim => send(simd, dim, part, inputs, joined)));
    });
    Tensor::from_primitive::<Flex>(tensor(joined, [hop.receivers(), 2 * dim]))
}

/// Takes the states, the weights and the result's gradient. Returns those of the states, the weights and the starts.
pub fn backward(hop: &Hop, inputs: [Tensor<2>; 3]) -> [Tensor<2>; 3] {
    let inputs = inputs.map(primitive::<Flex>);
    let [states, weights, gradient] = inputs.each_ref().map(Matrix::<f32>::of);
    let dim = states.width;
    let kinds = weights.height / hop.0.len();
    let own_states = cut(&states, hop.0.iter().map(|part| part.senders));
    let own_weights = cut(&weights, hop.0.iter().map(|_| kinds));
    let own_gradients = cut(&gradient, hop.0.iter().map(|part| part.own.len()));
    let lens = Vec::from_iter(hop.0.iter().map(|part| [part.senders * dim, kinds * dim, dim]));
    let gradients = fill_parts(&lens, |query, [of_states, of_weights, of_start]| {
        let part = &hop.0[query];
        let inputs = [own_states[query], own_weights[query], own_gradients[query]];
        of_start.copy_from_slice(&inputs[2][(2 * part.start as usize + 1) * dim..][..dim]);
        vectorized!(
            |simd| specialized!(dim => send_back(simd, dim, part, inputs, [of_states, of_weights]))
        );
    });
    gradients.map(|values| {
        let shape = [values.len() / dim, dim];
        Tensor::from_primitive::<Flex>(tensor(values, shape))
    })
}

/// Consecutive parts of a matrix, of these `heights`.
fn cut<'a>(matrix: &'a Matrix, heights: impl Iterator<Item = usize>) -> Vec<&'a [f32]> {
    let mut rest = &matrix.values[..];
    heights.map(|height| rest.split_off(..height * matrix.width).expect("the shapes fit")).collect()
}

#[inline(always)]
fn send<S: Simd>(
    simd: S,
    dim: usize,
    part: &Subgraph,
    [states, weights]: [&[f32]; 2],
    joined: &mut [f32],
) {
    for (row, &own) in joined.chunks_exact_mut(2 * dim).zip(&part.own) {
        if (own as usize) < part.senders {
            row[..dim].copy_from_slice(&states[own as usize * dim..][..dim]);
        }
    }
    for &[sender, kind, receiver] in part.edges.iter() {
        let sums = &mut joined[(2 * receiver as usize + 1) * dim..][..dim];
        add_product(
            simd,
            sums,
            &states[sender as usize * dim..][..dim],
            &weights[kind as usize * dim..][..dim],
        );
    }
}

#[inline(always)]
fn send_back<S: Simd>(
    simd: S,
    dim: usize,
    part: &Subgraph,
    [states, weights, gradient]: [&[f32]; 3],
    [of_states, of_weights]: [&mut [f32]; 2],
) {
    for (row, &own) in gradient.chunks_exact(2 * dim).zip(&part.own) {
        if (own as usize) < part.senders {
            let sums = of_states[own as usize * dim..][..dim].iter_mut();
            sums.zip(row).for_each(|(sum, value)| *sum += value);
        }
    }
    for &[sender, kind, receiver] in part.edges.iter() {
        let [sender, kind] = [sender as usize * dim, kind as usize * dim];
        let arrived = &gradient[(2 * receiver as usize + 1) * dim..][..dim];
        add_product(simd, &mut of_states[sender..][..dim], arrived, &weights[kind..][..dim]);
        add_product(simd, &mut of_weights[kind..][..dim], arrived, &states[sender..][..dim]);
    }
}

#[inline(always)]
fn add_product<S: Simd>(simd: S, sums: &mut [f32], a: &[f32], b: &[f32]) {
    let factors = S::as_simd_f32s(a).0.iter().zip(S::as_simd_f32s(b).0);
    for (sum, (&a, &b)) in S::as_mut_simd_f32s(sums).0.iter_mut().zip(factors) {
        *sum = Lanes(simd, a).mul_add(Lanes(simd, b), Lanes(simd, *sum)).1;
    }
}
