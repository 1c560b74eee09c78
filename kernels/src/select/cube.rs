//! One unit for each value of a result.

// A kernel has no iterators.
#![allow(clippy::needless_range_loop)]

use super::{Picks, SelectOp};
use crate::cube::{Matrix, empty, grid_of_values, matrices, matrix, read, read_stacked, write};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

#[cube(launch)]
pub fn select_rows(
    rows: &Matrix<f32>,
    ids: &[u32],
    share: f32,
    earlier: &Sequence<Matrix<f32>>,
    out: &mut Matrix<f32>,
) {
    let row = ABSOLUTE_POS / out.width;
    let column = ABSOLUTE_POS % out.width;
    if row < out.height {
        let own = read(rows, ids[row] as usize, column);
        write(out, row, column, read_stacked(earlier, row, column) + share * own);
    }
}

/// How many of the first `count` picks have an id below `id`.
#[cube]
fn picks_below(ids: &[u32], order: &[u32], count: usize, id: usize) -> usize {
    let mut low = 0usize;
    let mut high = count;
    while low < high {
        let middle = (low + high) / 2;
        if (ids[order[middle] as usize] as usize) < id {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

#[cube(launch)]
pub fn return_rows(
    picked: &Matrix<f32>,
    ids: &[u32],
    order: &[u32],
    share: f32,
    earlier: &Sequence<Matrix<f32>>,
    out: &mut Matrix<f32>,
) {
    let row = ABSOLUTE_POS / out.width;
    let column = ABSOLUTE_POS % out.width;
    if row < out.height {
        let start = picks_below(ids, order, picked.height, row);
        let end = picks_below(ids, order, picked.height, row + 1);
        let mut sum = 0f32;
        for at in start..end {
            sum += read(picked, order[at] as usize, column);
        }
        write(out, row, column, read_stacked(earlier, row, column) + share * sum);
    }
}

impl SelectOp for Cube {
    fn select_rows(
        rows: CubeTensor,
        picks: &Picks,
        share: f32,
        sum: Option<CubeTensor>,
    ) -> CubeTensor {
        let out = empty(&rows, [picks.ids.len(), rows.shape()[1]]);
        let (cubes, dim) = grid_of_values(&out);
        let ids = picks.ids.on(&out.client);
        select_rows::launch(
            &out.client,
            cubes,
            dim,
            matrix(&rows),
            ids,
            share,
            matrices(sum.as_slice()),
            matrix(&out),
        );
        out
    }

    fn return_rows(
        picked: CubeTensor,
        picks: &Picks,
        share: f32,
        sum: Option<CubeTensor>,
        height: usize,
    ) -> CubeTensor {
        let out = empty(&picked, [height, picked.shape()[1]]);
        let (cubes, dim) = grid_of_values(&out);
        let [ids, order] = [&picks.ids, &picks.order].map(|index| index.on(&out.client));
        return_rows::launch(
            &out.client,
            cubes,
            dim,
            matrix(&picked),
            ids,
            order,
            share,
            matrices(sum.as_slice()),
            matrix(&out),
        );
        out
    }
}
