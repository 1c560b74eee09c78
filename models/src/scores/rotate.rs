use super::{Norm, Score};
use burn::tensor::Tensor;
use graphburn_kernels::{Metric, complex_product};

/// `−‖h ∘ exp(iθ) − t‖ₚ` over `dim / 2` complex numbers (Sun et al. 2019). A relation row holds
/// the angles `θ`, in radians.
#[derive(Clone, Debug)]
pub struct RotatE {
    /// L1 sums complex moduli, as the paper and OGB do, not the absolute values of their parts.
    pub norm: Norm,
}

impl Score for RotatE {
    fn query(&self, heads: Tensor<2>, angles: Tensor<2>) -> Tensor<2> {
        complex_product(heads, Tensor::cat(vec![angles.clone().cos(), angles.sin()], 1))
    }

    fn inverse(&self, angles: Tensor<2>) -> Tensor<2> {
        -angles
    }

    fn metric(&self) -> Metric {
        self.norm.pick(Metric::Modulus, Metric::L2)
    }

    fn relation_width(&self, dim: usize) -> usize {
        dim / 2
    }

    fn is_complex(&self) -> bool {
        true
    }

    fn has_angles(&self) -> bool {
        true
    }
}
