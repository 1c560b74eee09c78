//! Large tables of rows, of which a step touches a few.

use super::{Form, Layout};
use crate::cluster::Share;
use crate::error::Result;
use burn::tensor::{Device, Tensor, TensorData};
use graphburn_data::blocks;
use graphburn_kernels::{Pages, RowFormat, Update, device::Processor};
use rayon::prelude::*;
use std::io::{self, Write};
use std::ops::Range;

/// Values that move at a time when a whole table does, so that this needs little memory.
pub(super) const BLOCK_VALUES: usize = 4 << 20;

/// A table, wherever it lives. Tensors come and go on the device that computes.
pub trait Rows: Send + Sync {
    /// `[rows, width]`, without any optimiser state.
    fn shape(&self) -> [usize; 2];

    /// The `[ids, width]` values of these rows.
    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>>;

    /// Says that these rows will be pulled soon. It does not wait for them.
    fn prefetch(&self, _ids: &[u32]) {}

    fn whole(&self) -> Result<Tensor<2>> {
        self.pull(&Vec::from_iter(0..self.shape()[0] as u32))
    }

    /// If workers hold it in shares: this one's, and where it can pull those rows alone.
    fn share(&self) -> Option<(Share, &dyn Rows)> {
        None
    }

    /// The ids of a share's rows, in blocks. The disk fetches a block while the one before is in use.
    fn scan(&self, share: Share, block: usize) -> Box<dyn Iterator<Item = Vec<u32>> + '_> {
        let count = share.count(self.shape()[0]);
        let ids = move |start: usize| {
            Vec::from_iter(
                (start..count.min(start + block)).map(|position| share.id(position as u32)),
            )
        };
        self.prefetch(&ids(0));
        Box::new(blocks(count, block).map(move |rows| {
            self.prefetch(&ids(rows.end));
            ids(rows.start)
        }))
    }
}

/// Rows on the host that can go to a device as they are stored.
pub trait Source: Rows {
    fn format(&self) -> RowFormat;

    /// Where its rows go.
    fn processor(&self) -> &Processor;

    /// Whether it stores a row. One that it does not has its initial values, and need not travel.
    fn has(&self, _id: u32) -> bool {
        true
    }

    /// At least so many `slots`, the first of which have these rows. `format` is its own, with or without
    /// the state.
    fn upload(&self, ids: &[u32], slots: usize, format: RowFormat) -> Result<Pages>;
}

/// A table that learns. Each row is *stacked*: its values, then its optimiser state, so an update
/// is one read and one write.
pub trait Trainable: Rows {
    /// Pulls rows whose gradients will be pushed next.
    fn pull_to_learn(&self, ids: &[u32]) -> Result<Tensor<2>> {
        self.pull(ids)
    }

    /// Takes an optimiser step with `gradients`, whose rows together are `[ids, width]`. Those of a
    /// repeated id are summed.
    fn push(&mut self, ids: &[u32], gradients: Vec<Tensor<2>>, update: Update) -> Result<()>;

    /// All its rows, if they are one matrix on the device, which can then be updated along with others.
    fn as_matrix(&mut self) -> Option<&mut Pages> {
        None
    }

    /// Replaces all values of a table that has no optimiser state.
    fn assign(&mut self, values: Tensor<2>) -> Result<()>;

    fn layout(&self) -> &Layout;

    /// Whether it lives in a [`RowFile`](super::RowFile).
    fn is_filed(&self) -> bool {
        false
    }

    /// The ids that it stores among `rows`, in order. The others still have their initial values.
    fn held(&self, rows: Range<usize>) -> Result<Vec<u32>>;

    /// What a checkpoint has of these stored rows: their bytes, which must be finite, or their slots.
    fn records(&self, ids: &[u32]) -> Result<Vec<u8>>;

    /// Makes its file durable.
    fn sync(&self) -> Result<()> {
        Ok(())
    }

    /// If it lives in a [`RowFile`](super::RowFile): spares the `taken` slots from now on, and
    /// reuses the others.
    fn spare(&mut self, _taken: fixedbitset::FixedBitSet) {}
}

impl dyn Trainable {
    fn held_blocks(&self) -> impl Iterator<Item = Result<Vec<u32>>> {
        let block = BLOCK_VALUES.div_ceil(self.layout().stacked_width());
        blocks(self.layout().rows, block).map(|rows| self.held(rows))
    }

    pub fn form(&self) -> Result<Form> {
        let layout = self.layout().clone();
        let count = self.held_blocks().map(|ids| Ok(ids?.len())).sum::<Result<_>>()?;
        Ok(Form { stored: (count < layout.rows).then_some(count), filed: self.is_filed(), layout })
    }

    /// Writes its part of a checkpoint, in its `form`.
    pub fn save(&self, form: &Form, checkpoint: &mut dyn Write) -> io::Result<()> {
        self.sync()?;
        if form.stored.is_some() {
            self.held_blocks()
                .try_for_each(|ids| checkpoint.write_all(bytemuck::cast_slice(&ids?)))?;
        }
        self.held_blocks().try_for_each(|ids| checkpoint.write_all(&self.records(&ids?)?))
    }
}

/// A matrix with a row for each id, which `fill` writes over zeros.
pub fn map_rows<T: Clone + Default + Send>(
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

/// A tensor cannot be empty, so no values give one row of zeros.
pub fn matrix(mut values: Vec<f32>, width: usize, device: &Device) -> Tensor<2> {
    values.resize(values.len().max(width), 0.0);
    let shape = [values.len() / width, width];
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// A matrix of the shape `[rows, width]`, with zeros after `values`.
pub fn padded_matrix(
    mut values: Vec<f32>,
    [rows, width]: [usize; 2],
    device: &Device,
) -> Tensor<2> {
    values.resize(rows * width, 0.0);
    matrix(values, width, device)
}
