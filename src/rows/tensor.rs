//! A table, or a worker's share of it, in one tensor on the device that computes.

use super::{Layout, PackedRows, Rows, Trainable, matrix};
use crate::error::Result;
use crate::group::Share;
use burn::tensor::{Device, Tensor};
use graphburn_kernels::{Update, gather_rows, update_rows};
use std::ops::Range;

pub struct TensorRows {
    /// `[rows, width + state]`. It is never shared, so updates happen in place.
    stacked: Tensor<2>,
    layout: Layout,
    share: Share,
}

impl TensorRows {
    pub fn new(source: &PackedRows, share: Share, device: &Device) -> Result<Self> {
        let (layout, width) = (source.layout().clone(), source.layout().stacked_width());
        let values = source.read(&share.ids(0..layout.rows), width)?;
        Ok(Self { stacked: matrix(values, width, device), layout, share })
    }

    fn positions(&self, ids: &[u32]) -> Vec<u32> {
        ids.iter().map(|&id| self.share.position(id)).collect()
    }
}

impl Rows for TensorRows {
    fn shape(&self) -> [usize; 2] {
        [self.layout.rows, self.layout.width]
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        Ok(gather_rows(self.stacked.clone(), &self.positions(ids), self.layout.width))
    }
}

impl Trainable for TensorRows {
    fn push(&mut self, ids: &[u32], gradients: Tensor<2>, update: Update) -> Result<()> {
        let positions = self.positions(ids);
        self.stacked.inplace(|table| update_rows(table, &positions, gradients, update));
        Ok(())
    }

    fn assign(&mut self, values: Tensor<2>) -> Result<()> {
        self.stacked = values;
        Ok(())
    }

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn held(&self, rows: Range<usize>) -> Result<Vec<u32>> {
        Ok(self.share.ids(rows))
    }

    fn records(&self, ids: &[u32]) -> Result<Vec<u8>> {
        let rows =
            gather_rows(self.stacked.clone(), &self.positions(ids), self.layout.stacked_width());
        let values = rows.try_into_vec_as::<f32>()?;
        self.layout.require_finite(&values).map(|()| bytemuck::cast_slice(&values).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::rows::TableSpec;

    #[test]
    fn a_worker_holds_only_its_share_of_the_rows() {
        let (spec, device) = (TableSpec::small("entities", [1000, 4], 0.1), Device::flex());
        let whole = || PackedRows::untouched(&spec, &Config::default(), &device);
        let share = Share { owners: 4, rank: 1 };
        let (own, ids) = (TensorRows::new(&whole(), share, &device).unwrap(), share.ids(0..1000));
        assert_eq!(own.stacked.dims(), [250, 8]);
        assert_eq!(own.pull(&ids).unwrap().into_data(), whole().pull(&ids).unwrap().into_data());

        let mut touched = whole();
        touched
            .push(
                &Vec::from_iter(0..1000),
                Tensor::ones([1000, 4], &device),
                Update::new(Config::default().train.optimizer, 0.1, 1),
            )
            .unwrap();
        assert_eq!(touched.only(share).held(0..1000).unwrap(), ids);
    }
}
