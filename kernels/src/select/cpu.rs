//! Row copies and sums on all cores.

use super::{Picks, SelectOp};
use crate::cpu::{Matrix, fill_rows, map_rows, rows_per_task, tensor};
use burn::backend::{Flex, flex::FlexTensor};

impl SelectOp for Flex {
    fn select_rows(rows: FlexTensor, picks: &Picks) -> FlexTensor {
        let rows = Matrix::<f32>::of(&rows);
        let ids = &picks.ids.values;
        map_rows([ids.len(), rows.width], |at, out| out.copy_from_slice(rows.row(ids[at] as usize)))
    }

    fn return_rows(picked: FlexTensor, picks: &Picks, height: usize) -> FlexTensor {
        let picked = Matrix::<f32>::of(&picked);
        let width = picked.width;
        let order = &picks.order.values;
        let id = |&place: &u32| picks.ids.values[place as usize] as usize;
        let sums = fill_rows([height, width], rows_per_task(width), |first, out| {
            let end = first + out.len() / width;
            let rest = &order[order.partition_point(|place| id(place) < first)..];
            for place in rest.iter().take_while(|place| id(place) < end) {
                let sums = out[(id(place) - first) * width..].iter_mut();
                sums.zip(picked.row(*place as usize)).for_each(|(sum, value)| *sum += value);
            }
        });
        tensor(sums, [height, width])
    }
}
