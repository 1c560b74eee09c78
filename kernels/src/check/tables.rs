//! The cases of the operations on stacked tables.

use super::inputs::{LAYOUTS, matrix, number};
use super::{Case, difference, launches_per_second, wait_for};
use crate::{Error, Optimizer, Update, gather, gather_rows, update, update_rows};
use burn::tensor::{Device, Tensor};

/// `[rows, ids, width]`: one row, all ids the same, many repeats, mostly untouched rows, and all in order.
const SIZES: [[usize; 3]; 5] =
    [[1, 1, 1], [1, 300, 70], [37, 500, 131], [900, 200, 259], [12, 12, 130]];
const TIMED_SIZE: [usize; 3] = [8192, 2304, 256];

#[derive(Clone, Copy)]
enum Operation {
    Gather,
    Update(&'static str, Optimizer),
}

pub fn cases() -> Vec<Box<dyn Case>> {
    vec![
        Box::new(Operation::Gather),
        Box::new(Operation::Update("adagrad", Optimizer::Adagrad)),
        Box::new(Operation::Update("row-adagrad", Optimizer::RowAdagrad)),
        Box::new(Operation::Update("adam", Optimizer::Adam)),
    ]
}

impl Operation {
    /// A table, some ids and their gradients.
    fn inputs(
        self,
        [rows, count, width]: [usize; 3],
        device: &Device,
    ) -> (Tensor<2>, Vec<u32>, Tensor<2>) {
        let state = match self {
            Self::Gather => 3,
            Self::Update(_, optimizer) => optimizer.state_width(width),
        };
        let id = |index| if count == rows { index } else { number(index, 1, rows) } as u32;
        let ids = (0..count).map(id).collect();
        // Sums of squares are never negative.
        (matrix([rows, width + state], 2, device).abs(), ids, matrix([count, width], 3, device))
    }
}

fn step(optimizer: Optimizer) -> Update {
    Update::new(optimizer, 0.1, 3)
}

impl Case for Operation {
    fn name(&self) -> String {
        match self {
            Self::Gather => "gather".into(),
            Self::Update(name, _) => format!("update {name}"),
        }
    }

    fn error(&self, device: &Device) -> Result<f64, Error> {
        let mut worst = 0f64;
        for size @ [_, _, width] in SIZES {
            let (table, ids, gradients) = self.inputs(size, &Device::flex());
            let want = match *self {
                Self::Gather => gather::formula(table, &ids, width),
                Self::Update(_, optimizer) => {
                    update::formula(table, &ids, gradients, step(optimizer))
                }
            };
            for layout in LAYOUTS {
                let (table, ids, gradients) = self.inputs(size, device);
                let table = layout(table);
                let gradients = layout(gradients);
                let got = match *self {
                    Self::Gather => gather_rows(table, &ids, width),
                    Self::Update(_, optimizer) => {
                        update_rows(table, &ids, gradients, step(optimizer))
                    }
                };
                worst = worst.max(difference(got, want.clone())?);
            }
        }
        Ok(worst)
    }

    fn rate(&self, device: &Device) -> Result<(&'static str, f64), Error> {
        let (mut table, ids, gradients) = self.inputs(TIMED_SIZE, device);
        let launches = launches_per_second(|launches| {
            let mut gathered = gradients.clone();
            for _ in 0..launches {
                match *self {
                    Self::Gather => gathered = gather_rows(table.clone(), &ids, TIMED_SIZE[2]),
                    Self::Update(_, optimizer) => {
                        table.inplace(|table| {
                            update_rows(table, &ids, gradients.clone(), step(optimizer))
                        });
                    }
                }
            }
            wait_for(gathered).and_then(|()| wait_for(table.clone()))
        })?;
        Ok(("rows/s", launches * ids.len() as f64))
    }
}
