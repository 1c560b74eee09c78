//! A row at a time.

use super::{GatherOp, INITIAL};
use crate::cpu::{Matrix, prefetch, rows_per_task, stacked_row, tensor, write_rows, zeroed};
use crate::pages::{Dtype, RowFormat};
use burn::backend::{Flex, TensorMetadata, flex::FlexTensor};
use std::mem::MaybeUninit;

/// How many rows before its turn a row is fetched.
const AHEAD: usize = 2;

impl GatherOp for Flex {
    fn gather_rows(pages: &[FlexTensor], format: RowFormat, addresses: &[u32]) -> FlexTensor {
        let pages = Vec::from_iter(pages.iter().map(Matrix::of));
        let shape @ [_, width] = [addresses.len(), format.width];
        let stored =
            |address: u32| (address < INITIAL).then(|| stacked_row(&pages, address as usize));
        let write = |first: usize, out: &mut [MaybeUninit<f32>]| {
            for (at, row) in (first..).zip(out.chunks_exact_mut(width)) {
                if let Some(later) = addresses.get(at + AHEAD).and_then(|&address| stored(address))
                {
                    prefetch(&later[..width.min(later.len())]);
                }
                match (stored(addresses[at]), format.dtype) {
                    (Some(words), Dtype::F32) => _ = row.write_copy_of_slice(&words[..width]),
                    (Some(words), _) => format.decode(bytemuck::cast_slice(words), zeroed(row)),
                    (None, _) => format.initialize(addresses[at] - INITIAL, zeroed(row)),
                }
            }
        };
        // SAFETY: each arm writes its whole row.
        tensor(unsafe { write_rows(shape, rows_per_task(width), write) }, shape)
    }

    fn copy_rows(source: &[FlexTensor], target: &mut [FlexTensor], moves: &[[u32; 2]]) {
        let source = Vec::from_iter(source.iter().map(Matrix::of));
        let mut top = 0;
        for page in target {
            let [height, width] = page.shape().dims();
            let words = page.storage_mut::<f32>();
            for [from, to] in moves.iter().map(|slots| slots.map(|slot| slot as usize)) {
                if (top..top + height).contains(&to) {
                    words[(to - top) * width..][..width]
                        .copy_from_slice(stacked_row(&source, from));
                }
            }
            top += height;
        }
    }
}
