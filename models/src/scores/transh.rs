use super::{Norm, Score, halves};
use burn::tensor::Tensor;
use graphburn_kernels::Metric;

/// `−‖P(h) + r − P(t)‖ₚ`, where `P` projects onto the relation's hyperplane (Wang et al. 2014).
/// A relation row holds `r`, then the hyperplane's normal, of any length.
#[derive(Clone, Debug)]
pub struct TransH {
    /// The distance, which unlike the paper's is not squared.
    pub norm: Norm,
}

impl Score for TransH {
    fn query(&self, heads: Tensor<2>, relations: Tensor<2>) -> Tensor<2> {
        let [translations, normals] = halves(relations);
        // The tiny term lets a normal of zeros stand for no projection.
        let normals = normals.clone() / (normals.square().sum_dim(1) + 1e-12).sqrt();
        let projected = heads.clone() - (heads * normals.clone()).sum_dim(1) * normals.clone();
        Tensor::cat(vec![projected + translations, normals], 1)
    }

    fn inverse(&self, relations: Tensor<2>) -> Tensor<2> {
        let [translations, normals] = halves(relations);
        Tensor::cat(vec![-translations, normals], 1)
    }

    fn metric(&self) -> Metric {
        self.norm.pick(Metric::ProjectedL1, Metric::ProjectedL2)
    }

    fn relation_width(&self, dim: usize) -> usize {
        2 * dim
    }
}
