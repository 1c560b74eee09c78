//! Row copies on all cores.

use super::GatherOp;
use crate::cpu::{Matrix, map_rows};
use burn::backend::{Flex, flex::FlexTensor};

impl GatherOp for Flex {
    fn gather_rows(table: FlexTensor, ids: &[u32], width: usize) -> FlexTensor {
        let table = Matrix::of(&table);
        map_rows([ids.len(), width], |index, row| {
            row.copy_from_slice(&table.row(ids[index] as usize)[..width]);
        })
    }
}
