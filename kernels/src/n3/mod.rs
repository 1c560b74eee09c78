//! The N3 regulariser (Lacroix et al. 2018), fused with its gradient.

mod backward;
mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::Tensor;

/// What the values of a row are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Numbers {
    /// Each value is a number.
    Real,
    /// The row holds all real parts, then all imaginary parts.
    Complex,
}

/// `Σₖ |xₖ|³` for each row.
///
/// # Shapes
/// - `rows`: `[batch, dim]`
/// - result: `[batch, 1]`
pub fn n3(rows: Tensor<2>, numbers: Numbers) -> Tensor<2> {
    let is_complex = numbers == Numbers::Complex;
    assert!(!is_complex || rows.dims()[1].is_multiple_of(2), "n3: a complex row has an even width");
    Tensor::from_dispatch(Dispatch::n3(rows.into_dispatch(), is_complex))
}

/// The definition of [`n3`].
pub(crate) fn formula(rows: Tensor<2>, numbers: Numbers) -> Tensor<2> {
    let [batch, dim] = rows.dims();
    let parts = 1 + usize::from(numbers == Numbers::Complex);
    let squares = rows.square().reshape([batch, parts, dim / parts]).sum_dim(1);
    squares.powf_scalar(1.5).sum_dim(2).reshape([batch, 1])
}

#[backend_extension(Autodiff, Flex, Cube: cfg(feature = "cube"))]
trait N3Op: Backend {
    fn n3(rows: FloatTensor<Self>, is_complex: bool) -> FloatTensor<Self>;
}

trait Kernel: N3Op {
    /// `out[i, k] = 3 |xₖ| rows[i, k] weights[i]`, which divides by nothing, and so is safe at 0.
    fn n3_gradient(
        rows: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        is_complex: bool,
    ) -> FloatTensor<Self>;
}
