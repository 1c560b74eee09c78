//! A row at a time.

use super::{GatherOp, INITIAL};
use crate::cpu::{Matrix, map_rows, stacked_row};
use crate::pages::RowFormat;
use burn::backend::{Flex, TensorMetadata, flex::FlexTensor};

impl GatherOp for Flex {
    fn gather_rows(pages: &[FlexTensor], format: RowFormat, addresses: &[u32]) -> FlexTensor {
        let pages = Vec::from_iter(pages.iter().map(Matrix::of));
        map_rows([addresses.len(), format.width], |at, row| match addresses[at] {
            slot @ ..INITIAL => {
                format.decode(bytemuck::cast_slice(stacked_row(&pages, slot as usize)), row)
            }
            address => format.initialize(address - INITIAL, row),
        })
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
