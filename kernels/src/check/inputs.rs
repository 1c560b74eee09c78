//! Inputs that are the same on every device, in the layouts that kernels must cope with.

use burn::tensor::{Device, Tensor, TensorData};

/// A fixed pseudo-random number below `bound`.
pub fn number(index: usize, salt: usize, bound: usize) -> usize {
    let mixed = ((index + 7919 * salt + 1) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 33) as usize % bound
}

/// Quarters from −2 to 2. They are few, so ties occur, and their sums and products are exact,
/// so rounding cannot move a value across the kink of an absolute value.
pub fn values(len: usize, salt: usize) -> Vec<f32> {
    (0..len).map(|index| number(index, salt, 17) as f32 / 4.0 - 2.0).collect()
}

pub fn matrix(shape: [usize; 2], salt: usize, device: &Device) -> Tensor<2> {
    Tensor::from_data(TensorData::new(values(shape[0] * shape[1], salt), shape), device)
}

/// Gives a matrix another layout in memory, with the same values.
pub type Layout = fn(Tensor<2>) -> Tensor<2>;

pub const LAYOUTS: [Layout; 3] = [|matrix| matrix, column_major, padded];

fn column_major(matrix: Tensor<2>) -> Tensor<2> {
    Tensor::<2>::from_data(matrix.clone().transpose().into_data(), &matrix.device()).transpose()
}

/// A row stride larger than the row, as CUDA allocates. A slice on a GPU stays a view only if the
/// part cut off is a multiple of the alignment, hence 512 bytes.
fn padded(matrix: Tensor<2>) -> Tensor<2> {
    let [height, width] = matrix.dims();
    let padding = Tensor::full([height, 128], 99.0, &matrix.device());
    Tensor::cat(vec![matrix, padding], 1).narrow(1, 0, width)
}
