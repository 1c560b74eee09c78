//! Large tables of trainable rows, of which a step touches a few.

use crate::error::Result;
use burn::tensor::{Device, Tensor, TensorData};
use graphburn_kernels::{Update, gather_rows, update_rows};
use std::ops::Range;

/// A table, wherever it lives. Tensors come and go on the device that computes.
///
/// Each row is *stacked*: its values, then its optimiser state, so an update is one read and one
/// write.
pub trait Rows {
    /// `[rows, width]`, without the state.
    fn shape(&self) -> [usize; 2];

    /// The `[ids, width]` values of these rows.
    fn pull(&self, ids: &[u32]) -> Tensor<2>;

    /// Takes an optimiser step with `[ids, width]` gradients. Those of a repeated id are summed.
    fn push(&mut self, ids: &[u32], gradients: Tensor<2>, update: Update);

    /// These rows with their state, for a checkpoint.
    fn stacked(&self, rows: Range<usize>) -> Result<Vec<f32>>;

    /// All values, in blocks of `block` rows, each with the id of its first row.
    fn scan(&self, block: usize) -> Box<dyn Iterator<Item = (u32, Tensor<2>)> + '_> {
        Box::new(blocks(self.shape()[0], block).map(|rows| {
            let ids: Vec<_> = (rows.start as u32..rows.end as u32).collect();
            (ids[0], self.pull(&ids))
        }))
    }
}

/// `0..len` in consecutive ranges of at most `block`.
pub fn blocks(len: usize, block: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(block).map(move |start| start..len.min(start + block))
}

/// Rows in one tensor. This is the *device* form if the tensor is on the device that computes,
/// and the *host* form if it is in the CPU's memory, from where only a step's rows travel.
pub struct TensorRows {
    /// `[rows, width + state]`. It is never shared, so updates happen in place.
    stacked: Tensor<2>,
    width: usize,
    compute: Device,
}

impl TensorRows {
    /// Keeps `rows` stacked rows on `home`.
    pub fn new(
        stacked: Vec<f32>,
        [rows, width]: [usize; 2],
        home: &Device,
        compute: &Device,
    ) -> Self {
        let shape = [rows, stacked.len() / rows];
        Self {
            stacked: Tensor::from_data(TensorData::new(stacked, shape), home),
            width,
            compute: compute.clone(),
        }
    }
}

impl Rows for TensorRows {
    fn shape(&self) -> [usize; 2] {
        [self.stacked.dims()[0], self.width]
    }

    fn pull(&self, ids: &[u32]) -> Tensor<2> {
        gather_rows(self.stacked.clone(), ids, self.width).to_device(&self.compute)
    }

    fn push(&mut self, ids: &[u32], gradients: Tensor<2>, update: Update) {
        let gradients = gradients.to_device(&self.stacked.device());
        self.stacked.inplace(|table| update_rows(table, ids, gradients, update));
    }

    fn stacked(&self, rows: Range<usize>) -> Result<Vec<f32>> {
        Ok(self.stacked.clone().narrow(0, rows.start, rows.len()).try_into_vec_as()?)
    }
}
