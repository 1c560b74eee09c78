use super::{Norm, Score};
use burn::tensor::Tensor;
use graphburn_kernels::{Metric, elementwise};

/// `−‖h + r − t‖ₚ` (Bordes et al. 2013): a relation moves its head onto its tail.
///
/// ```
/// use burn::tensor::{Device, Tensor};
/// use graphburn_kernels::paired;
/// use graphburn_models::scores::{Norm, Score, TransE};
///
/// let row = |values: [f32; 2]| Tensor::<2>::from_floats([values], &Device::flex());
/// let transe = TransE { norm: Norm::L2 };
/// let query = transe.query(row([1.0, 0.0]), row([2.0, 1.0]));
/// // (3, 1) is 5 away from (0, 5).
/// assert_eq!(paired(transe.metric(), query, row([0.0, 5.0])).into_scalar::<f32>(), -5.0);
/// ```
#[derive(Clone, Debug)]
pub struct TransE {
    /// The distance.
    pub norm: Norm,
}

impl Score for TransE {
    fn query(&self, heads: Tensor<2>, relations: Tensor<2>) -> Tensor<2> {
        elementwise::add(heads, relations)
    }

    fn inverse(&self, relations: Tensor<2>) -> Tensor<2> {
        -relations
    }

    fn metric(&self) -> Metric {
        self.norm.pick(Metric::L1, Metric::L2)
    }
}
