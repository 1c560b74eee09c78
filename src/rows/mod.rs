//! Large tables of rows, of which a step touches a few.

mod features;
mod file;
mod layout;
mod packed;
mod tensor;

pub use features::FeatureRows;
pub use file::RowFile;
pub use layout::{Form, Layout, TableSpec};
pub use packed::{Medium, PackedRows};
pub use tensor::TensorRows;

use crate::error::Result;
use burn::tensor::{Device, Tensor, TensorData};
use graphburn_data::blocks;
use graphburn_kernels::Update;
use rayon::prelude::*;
use std::io::{self, Write};

/// Values that move at a time when a whole table does, so that this needs little memory.
const BLOCK_VALUES: usize = 4 << 20;

/// A table, wherever it lives. Tensors come and go on the device that computes.
pub trait Rows {
    /// `[rows, width]`, without any optimiser state.
    fn shape(&self) -> [usize; 2];

    /// The `[ids, width]` values of these rows.
    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>>;

    /// Says that these rows will be pulled soon. It does not wait for them.
    fn prefetch(&self, _ids: &[u32]) {}

    /// The ids of all rows, in blocks. The disk fetches a block while the one before is in use.
    fn scan(&self, block: usize) -> Box<dyn Iterator<Item = Vec<u32>> + '_> {
        let ids = move |start: usize| {
            Vec::from_iter(start as u32..self.shape()[0].min(start + block) as u32)
        };
        self.prefetch(&ids(0));
        Box::new(blocks(self.shape()[0], block).map(move |rows| {
            self.prefetch(&ids(rows.end));
            ids(rows.start)
        }))
    }
}

/// A table that learns. Each row is *stacked*: its values, then its optimiser state, so an update
/// is one read and one write.
pub trait Trainable: Rows {
    /// Takes an optimiser step with `[ids, width]` gradients. Those of a repeated id are summed.
    fn push(&mut self, ids: &[u32], gradients: Tensor<2>, update: Update) -> Result<()>;

    /// What [`Self::save`] writes.
    fn form(&self) -> Form;

    /// Writes its part of a checkpoint, unless a value is not finite.
    fn save(&self, checkpoint: &mut dyn Write) -> io::Result<()>;

    /// If it lives in a [`RowFile`]: spares the `taken` slots from now on, and reuses the others.
    fn spare(&mut self, _taken: fixedbitset::FixedBitSet) {}
}

/// A matrix with a row for each id, which `fill` writes over zeros.
fn map_rows<T: Clone + Default + Send>(
    ids: &[u32],
    width: usize,
    fill: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
) -> Result<Vec<T>> {
    // The thread that prepares batches works alone, since the pool is busy with a step.
    let task_rows = rayon::current_thread_index().map_or(usize::MAX, |_| 8192usize.div_ceil(width));
    let mut values = vec![T::default(); ids.len() * width];
    let rows = values.par_chunks_exact_mut(width).enumerate().with_min_len(task_rows);
    rows.try_for_each(|(index, row)| fill(index, row)).map(|()| values)
}

fn matrix(values: Vec<f32>, width: usize, device: &Device) -> Tensor<2> {
    let shape = [values.len() / width, width];
    Tensor::from_data(TensorData::new(values, shape), device)
}
