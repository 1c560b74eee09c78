use super::Score;
use burn::tensor::Tensor;
use graphburn_kernels::{Metric, elementwise};

/// `Σ hₖ rₖ tₖ` (Yang et al. 2015). It is symmetric, so only reciprocal relations give it a direction.
#[derive(Clone, Debug)]
pub struct DistMult;

impl Score for DistMult {
    fn query(&self, heads: Tensor<2>, relations: Tensor<2>) -> Tensor<2> {
        elementwise::multiply(heads, relations)
    }

    fn inverse(&self, relations: Tensor<2>) -> Tensor<2> {
        relations
    }

    fn metric(&self) -> Metric {
        Metric::Dot
    }
}
