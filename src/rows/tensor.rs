//! A whole table in one tensor, on the device that computes.

use super::{BLOCK_VALUES, Form, Layout, PackedRows, Rows, Trainable, matrix};
use crate::error::{Error, Result};
use burn::tensor::{Device, Tensor};
use graphburn_data::blocks;
use graphburn_kernels::{Update, gather_rows, update_rows};
use std::io::{self, Write};

pub struct TensorRows {
    /// `[rows, width + state]`. It is never shared, so updates happen in place.
    stacked: Tensor<2>,
    layout: Layout,
}

impl TensorRows {
    pub fn new(source: &PackedRows, device: &Device) -> Result<Self> {
        let layout = source.layout().clone();
        let (ids, width) = (Vec::from_iter(0..layout.rows as u32), layout.stacked_width());
        Ok(Self { stacked: matrix(source.read(&ids, width)?, width, device), layout })
    }
}

impl Rows for TensorRows {
    fn shape(&self) -> [usize; 2] {
        [self.layout.rows, self.layout.width]
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        Ok(gather_rows(self.stacked.clone(), ids, self.layout.width))
    }
}

impl Trainable for TensorRows {
    fn push(&mut self, ids: &[u32], gradients: Tensor<2>, update: Update) -> Result<()> {
        self.stacked.inplace(|table| update_rows(table, ids, gradients, update));
        Ok(())
    }

    fn form(&self) -> Form {
        Form { layout: self.layout.clone(), stored: None, filed: false }
    }

    fn save(&self, checkpoint: &mut dyn Write) -> io::Result<()> {
        for rows in blocks(self.layout.rows, BLOCK_VALUES.div_ceil(self.layout.stacked_width())) {
            let block = self.stacked.clone().narrow(0, rows.start, rows.len());
            let values = block.try_into_vec_as::<f32>().map_err(Error::from)?;
            self.layout.require_finite(&values)?;
            checkpoint.write_all(bytemuck::cast_slice(&values))?;
        }
        Ok(())
    }
}
