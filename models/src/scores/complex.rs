use super::{Score, halves};
use burn::tensor::Tensor;
use graphburn_kernels::{Metric, complex_product};

/// `Re Σ hₖ rₖ conj(tₖ)` over `dim / 2` complex numbers (Trouillon et al. 2016).
#[derive(Clone, Debug)]
pub struct ComplEx;

impl Score for ComplEx {
    fn query(&self, heads: Tensor<2>, relations: Tensor<2>) -> Tensor<2> {
        complex_product(heads, relations)
    }

    fn inverse(&self, relations: Tensor<2>) -> Tensor<2> {
        let [real, imaginary] = halves(relations);
        Tensor::cat(vec![real, -imaginary], 1)
    }

    fn metric(&self) -> Metric {
        Metric::Dot
    }

    fn is_complex(&self) -> bool {
        true
    }
}
