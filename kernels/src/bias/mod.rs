//! Adds one row to many. Its gradient sums columns, which Burn does with too few units for a GPU.

#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::gradient::differentiable;
use burn::tensor::Tensor;

/// `rows + bias`, for `[rows, dim]` and `[1, dim]`.
pub fn add_bias(rows: Tensor<2>, bias: Tensor<2>) -> Tensor<2> {
    differentiable([rows, bias], |[rows, bias]| {
        (rows + bias, |gradient: Tensor<2>, [_, wants_bias]: [bool; 2]| {
            [Some(gradient.clone()), wants_bias.then(|| column_sums(gradient))]
        })
    })
}

/// `[1, dim]`
pub(crate) fn column_sums(rows: Tensor<2>) -> Tensor<2> {
    #[cfg(feature = "cube")]
    if let Ok(rows) = rows.clone().try_into_primitive::<burn::backend::Cube>() {
        return Tensor::from_primitive::<burn::backend::Cube>(cube::column_sums(rows));
    }
    rows.sum_dim(0)
}
