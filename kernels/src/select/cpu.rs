//! Row copies and sums on all cores.

use super::{Picks, SelectOp};
use crate::cpu::{Matrix, fill_rows, row_major, rows_per_task, tensor};
use burn::backend::{Flex, flex::FlexTensor};
use rayon::prelude::*;

impl SelectOp for Flex {
    fn select_rows(
        rows: FlexTensor,
        picks: &Picks,
        share: f32,
        sum: Option<FlexTensor>,
    ) -> FlexTensor {
        let rows = Matrix::<f32>::of(&rows);
        let ids = &picks.ids.values;
        add_to(sum, [ids.len(), rows.width], |first, out| {
            for (out, &id) in out.chunks_exact_mut(rows.width).zip(&ids[first..]) {
                add_row(out, share, rows.row(id as usize));
            }
        })
    }

    fn return_rows(
        picked: FlexTensor,
        picks: &Picks,
        share: f32,
        sum: Option<FlexTensor>,
        height: usize,
    ) -> FlexTensor {
        let picked = Matrix::<f32>::of(&picked);
        let width = picked.width;
        let order = &picks.order.values;
        let id = |&place: &u32| picks.ids.values[place as usize] as usize;
        add_to(sum, [height, width], |first, out| {
            let end = first + out.len() / width;
            let rest = &order[order.partition_point(|place| id(place) < first)..];
            for place in rest.iter().take_while(|place| id(place) < end) {
                add_row(
                    &mut out[(id(place) - first) * width..],
                    share,
                    picked.row(*place as usize),
                );
            }
        })
    }
}

/// Has `add(first_row, rows)` change each part of `sum`, or of zeros.
fn add_to(
    sum: Option<FlexTensor>,
    shape: [usize; 2],
    add: impl Fn(usize, &mut [f32]) + Sync,
) -> FlexTensor {
    let rows = rows_per_task(shape[1]);
    let Some(mut sum) = sum.map(row_major) else {
        return tensor(fill_rows(shape, rows, add), shape);
    };
    let parts = sum.storage_mut::<f32>()[..shape[0] * shape[1]].par_chunks_mut(rows * shape[1]);
    parts.enumerate().for_each(|(task, part)| add(task * rows, part));
    sum
}

fn add_row(sums: &mut [f32], share: f32, row: &[f32]) {
    sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += share * value);
}
