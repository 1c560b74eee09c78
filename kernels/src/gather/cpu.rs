//! Row copies on all cores.

use super::GatherOp;
use crate::cpu::{Matrix, map_rows};
use burn::backend::{Flex, flex::FlexTensor};

impl GatherOp for Flex {
    fn gather_rows(first: FlexTensor, second: FlexTensor, ids: &[u32], width: usize) -> FlexTensor {
        let [first, second] = [&first, &second].map(Matrix::of);
        map_rows([ids.len(), width], |index, row| {
            let id = ids[index] as usize;
            let values =
                if id < first.height { first.row(id) } else { second.row(id - first.height) };
            row.copy_from_slice(&values[..width]);
        })
    }
}

pub fn stack_rows(parts: &[FlexTensor]) -> FlexTensor {
    let parts = Vec::from_iter(parts.iter().map(Matrix::<f32>::of));
    let rows = Vec::from_iter(parts.iter().flat_map(|part| part.values.chunks_exact(part.width)));
    map_rows([rows.len(), parts[0].width], |index, row| row.copy_from_slice(rows[index]))
}
