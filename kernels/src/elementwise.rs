//! Sums and products of two matrices of one shape. On the CPU they take all cores and its widest vectors, and
//! write their result once. A GPU has Burn's own.

use crate::cpu::{self, Matrix};
use crate::form::{is_on_cpu, primitive};
use crate::gradient::differentiable;
use burn::backend::Flex;
use burn::tensor::Tensor;

/// `a + b`
pub fn add(a: Tensor<2>, b: Tensor<2>) -> Tensor<2> {
    if !is_on_cpu(&a) || a.dims() != b.dims() {
        return a + b;
    }
    differentiable([a, b], |[a, b]| {
        (sum(a, b), |gradient: Tensor<2>, _| [Some(gradient.clone()), Some(gradient)])
    })
}

/// `a ∘ b`
pub fn multiply(a: Tensor<2>, b: Tensor<2>) -> Tensor<2> {
    if !is_on_cpu(&a) || a.dims() != b.dims() {
        return a * b;
    }
    let product = |a: &Tensor<2>, b: &Tensor<2>| zip(a, b, |a, b| a * b);
    differentiable([a, b], |[a, b]| {
        (product(&a, &b), move |gradient: Tensor<2>, _| {
            [&b, &a].map(|other| Some(product(&gradient, other)))
        })
    })
}

/// Takes the memory of `a` if nothing else has it.
fn sum(a: Tensor<2>, b: Tensor<2>) -> Tensor<2> {
    let mut own = primitive::<Flex>(a);
    if !own.is_unique()
        || own.as_slice::<f32>().is_none_or(|all| all.len() < own.storage::<f32>().len())
    {
        return zip(&Tensor::from_primitive::<Flex>(own), &b, |a, b| a + b);
    }
    let b = primitive::<Flex>(b);
    cpu::add_to(own.storage_mut(), &Matrix::of(&b).values);
    Tensor::from_primitive::<Flex>(own)
}

fn zip(a: &Tensor<2>, b: &Tensor<2>, join: impl Fn(f32, f32) -> f32 + Copy + Sync) -> Tensor<2> {
    let [a, b] = [a, b].map(|rows| primitive::<Flex>(rows.clone()));
    Tensor::from_primitive::<Flex>(cpu::zip(&a, &b, join))
}
