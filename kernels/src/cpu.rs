//! What the CPU forms share: borrowed matrices, and outputs filled on all cores.

use burn::backend::{TensorMetadata, flex::FlexTensor};
use burn::tensor::TensorData;
use bytemuck::Pod;
use rayon::prelude::*;
use std::borrow::Cow;

/// Values in one task of a pass over memory: enough to outweigh handing it to a thread.
const TASK_VALUES: usize = 16 << 10;

/// A row-major view of a two-dimensional tensor.
pub struct Matrix<'a, T: Clone = f32> {
    pub values: Cow<'a, [T]>,
    pub height: usize,
    pub width: usize,
}

impl<'a, T: Pod + burn::tensor::Element> Matrix<'a, T> {
    /// Borrows the tensor's memory, and copies only a strided view.
    pub fn of(tensor: &'a FlexTensor) -> Self {
        let values = match tensor.as_slice() {
            Some(values) => Cow::Borrowed(values),
            None => Cow::Owned(tensor.to_contiguous().storage().to_vec()),
        };
        let [height, width] = tensor.shape().dims();
        Self { values, height, width }
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &[T] {
        &self.values[index * self.width..][..self.width]
    }
}

/// One row of matrices that each stand below the one before.
#[inline(always)]
pub fn stacked_row<'a>(parts: &'a [Matrix], mut row: usize) -> &'a [f32] {
    for part in parts {
        if row < part.height {
            return part.row(row);
        }
        row -= part.height;
    }
    panic!("the row is past the last matrix")
}

/// The tensor in a form whose `storage_mut` is its rows; the same memory, if it can be.
pub fn row_major(tensor: FlexTensor) -> FlexTensor {
    tensor.to_contiguous()
}

/// How many rows of this width make one task of a pass over memory.
pub fn rows_per_task(width: usize) -> usize {
    TASK_VALUES.div_ceil(width)
}

/// A new matrix, made in parallel by `fill(first_row, rows)` on zeroed groups of `task_rows` rows.
pub fn fill_rows(
    [height, width]: [usize; 2],
    task_rows: usize,
    fill: impl Fn(usize, &mut [f32]) + Sync,
) -> Vec<f32> {
    let [values] = fill_together([height * width], task_rows * width, |first, [rows]| {
        fill(first / width, rows)
    });
    values
}

/// New vectors, made in parallel by `fill(first, parts)` on zeroed parts of `task_len` values. The
/// first is the longest.
pub fn fill_together<const N: usize>(
    lens: [usize; N],
    task_len: usize,
    fill: impl Fn(usize, [&mut [f32]; N]) + Sync,
) -> [Vec<f32>; N] {
    assert!(lens.iter().all(|&len| len <= lens[0]));
    let part = |first: usize| lens.map(|len| len.saturating_sub(first).min(task_len));
    let parts = Vec::from_iter((0..lens[0]).step_by(task_len).map(part));
    fill_parts(&parts, |task, parts| fill(task * task_len, parts))
}

/// New vectors, made in parallel by `fill(task, parts)` on zeroed parts, whose `lens` each task has.
pub fn fill_parts<const N: usize>(
    lens: &[[usize; N]],
    fill: impl Fn(usize, [&mut [f32]; N]) + Sync,
) -> [Vec<f32>; N] {
    let totals: [usize; N] = std::array::from_fn(|at| lens.iter().map(|lens| lens[at]).sum());
    let mut vectors = totals.map(Vec::with_capacity);
    let mut spares = vectors.each_mut().map(Vec::spare_capacity_mut);
    let tasks = Vec::from_iter(lens.iter().map(|lens| -> [_; N] {
        std::array::from_fn(|at| spares[at].split_off_mut(..lens[at]).expect("there is room"))
    }));
    // Each task zeroes its own parts, which is parallel and leaves them in its cache.
    tasks.into_par_iter().enumerate().for_each(|(task, parts)| {
        fill(
            task,
            parts.map(|part| {
                part.fill(std::mem::MaybeUninit::new(0.0));
                // SAFETY: the line above initialised them.
                unsafe { part.assume_init_mut() }
            }),
        );
    });
    // SAFETY: the tasks cover the first `len` values of each.
    vectors.iter_mut().zip(totals).for_each(|(values, len)| unsafe { values.set_len(len) });
    vectors
}

/// A new matrix, made in parallel by `fill(index, row)` on zeroed rows.
pub fn map_rows(shape: [usize; 2], fill: impl Fn(usize, &mut [f32]) + Sync) -> FlexTensor {
    let values = fill_rows(shape, rows_per_task(shape[1]), |first, rows| {
        for (index, row) in (first..).zip(rows.chunks_exact_mut(shape[1])) {
            fill(index, row);
        }
    });
    tensor(values, shape)
}

pub fn tensor(values: Vec<f32>, shape: [usize; 2]) -> FlexTensor {
    FlexTensor::from_data(TensorData::new(values, shape))
}

/// The ids in one query's `span` of a [`Skip`](crate::Skip) that fall in a block of candidates.
pub fn skipped<'a>(ids: &'a Matrix<i32>, span: &[i32], first: u32, count: usize) -> &'a [i32] {
    let list = &ids.values[span[0] as usize..span[1] as usize];
    let position = |id: usize| list.partition_point(|&listed| (listed as usize) < id);
    &list[position(first as usize)..position(first as usize + count)]
}
