//! What the CPU forms share: borrowed matrices, and outputs filled on all cores.

use burn::backend::{TensorMetadata, flex::FlexTensor};
use burn::tensor::TensorData;
use bytemuck::Pod;
use rayon::prelude::*;
use std::borrow::Cow;
use std::mem::MaybeUninit;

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

    pub fn view(&self) -> Matrix<'_, T> {
        Matrix { values: Cow::Borrowed(&self.values), height: self.height, width: self.width }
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
    shape: [usize; 2],
    task_rows: usize,
    fill: impl Fn(usize, &mut [f32]) + Sync,
) -> Vec<f32> {
    // SAFETY: the rows are zeroed.
    unsafe { write_rows(shape, task_rows, |first, rows| fill(first, zeroed(rows))) }
}

/// [`fill_rows`] with no zeros.
///
/// # Safety
/// `write` initialises all of its rows.
pub unsafe fn write_rows(
    shape: [usize; 2],
    task_rows: usize,
    write: impl Fn(usize, &mut [MaybeUninit<f32>]) + Sync,
) -> Vec<f32> {
    let lens = task_lens(shape, task_rows);
    // SAFETY: the caller's promise.
    let [values] = unsafe { write_parts(&lens, |task, [rows]| write(task * task_rows, rows)) };
    values
}

/// The values that each task of `task_rows` rows has in some matrices of one shape.
pub fn task_lens<const N: usize>([height, width]: [usize; 2], task_rows: usize) -> Vec<[usize; N]> {
    (0..height).step_by(task_rows).map(|first| [task_rows.min(height - first) * width; N]).collect()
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
    // SAFETY: each task zeroes its own parts, which is parallel and leaves them in its cache.
    unsafe { write_parts(lens, |task, parts| fill(task, parts.map(zeroed))) }
}

pub fn zeroed(values: &mut [MaybeUninit<f32>]) -> &mut [f32] {
    values.fill(MaybeUninit::new(0.0));
    // SAFETY: the line above initialised them.
    unsafe { values.assume_init_mut() }
}

/// [`fill_parts`] with no zeros. While those wait for memory, a kernel's own writes overlap with its arithmetic.
///
/// # Safety
/// `write` initialises all of its parts.
pub unsafe fn write_parts<const N: usize>(
    lens: &[[usize; N]],
    write: impl Fn(usize, [&mut [MaybeUninit<f32>]; N]) + Sync,
) -> [Vec<f32>; N] {
    let totals: [usize; N] = std::array::from_fn(|at| lens.iter().map(|lens| lens[at]).sum());
    let mut vectors = totals.map(Vec::with_capacity);
    let mut spares = vectors.each_mut().map(Vec::spare_capacity_mut);
    let tasks = Vec::from_iter(lens.iter().map(|lens| -> [_; N] {
        std::array::from_fn(|at| spares[at].split_off_mut(..lens[at]).expect("there is room"))
    }));
    tasks.into_par_iter().enumerate().for_each(|(task, parts)| write(task, parts));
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

/// A new matrix, in which `row(index, width)` gives a row's value in each column. The loop is compiled for this
/// processor's vectors, and has no checks of bounds if `row` cuts its inputs to `width`.
pub fn collect_rows<F: Fn(usize) -> f32>(
    shape @ [_, width]: [usize; 2],
    row: impl Fn(usize, usize) -> F + Sync,
) -> FlexTensor {
    let write = |first: usize, rows: &mut [MaybeUninit<f32>]| {
        vectorized!(|_simd| for (index, out) in (first..).zip(rows.chunks_exact_mut(width)) {
            let value = row(index, out.len());
            for (column, out) in out.iter_mut().enumerate() {
                out.write(value(column));
            }
        })
    };
    // SAFETY: the loops cover each row.
    tensor(unsafe { write_rows(shape, rows_per_task(width), write) }, shape)
}

/// A new matrix, with what `join` makes of the values that two of its shape have at each place.
pub fn zip(
    a: &FlexTensor,
    b: &FlexTensor,
    join: impl Fn(f32, f32) -> f32 + Copy + Sync,
) -> FlexTensor {
    let [a, b] = [a, b].map(Matrix::<f32>::of);
    collect_rows(
        [a.height, a.width],
        #[inline(always)]
        |row, width| {
            let [a, b] = [&a.row(row)[..width], &b.row(row)[..width]];
            move |column| join(a[column], b[column])
        },
    )
}

/// Adds `terms` to `sums` on all cores.
pub fn add_to(sums: &mut [f32], terms: &[f32]) {
    sums.par_chunks_mut(TASK_VALUES).zip(terms.par_chunks(TASK_VALUES)).for_each(
        |(sums, terms)| {
            vectorized!(|_simd| sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term))
        },
    );
}

/// The greatest size among `values`.
#[inline(always)]
pub fn largest_size(values: &[f32]) -> f32 {
    // The bits of sizes have their order, and the compiler vectorises a maximum only over integers.
    f32::from_bits(values.iter().fold(0, |bits, value| bits.max(value.abs().to_bits())))
}

/// `value` if it `is_kept`, and else 0. From an `if`, the compiler makes masked loads, which AMD's processors are slow at.
#[inline(always)]
pub fn kept(value: f32, is_kept: bool) -> f32 {
    f32::from_bits(value.to_bits() & u32::from(is_kept).wrapping_neg())
}

/// Has the processor start to fetch `values`, which lie where it cannot foresee.
#[inline(always)]
pub fn prefetch(values: &[f32]) {
    #[cfg(target_arch = "x86_64")]
    for line in values.as_chunks::<16>().0 {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every such processor has the instruction, which is only a hint.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
    }
    _ = values;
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
