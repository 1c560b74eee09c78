//! Frozen rows, read from a mapped `.npy` file.

use super::{Rows, map_rows, matrix};
use crate::error::Result;
use burn::tensor::{Device, Tensor};
use graphburn_data::Array;

#[derive(Clone)]
pub struct FeatureRows {
    pub array: Array,
    pub compute: Device,
}

impl Rows for FeatureRows {
    fn shape(&self) -> [usize; 2] {
        self.array.shape()
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        let width = self.shape()[1];
        let values =
            map_rows(ids, width, |at, row| Ok(self.array.floats(ids[at] as usize, row)?))?;
        Ok(matrix(values, width, &self.compute))
    }

    fn prefetch(&self, ids: &[u32]) {
        self.array.prefetch(ids.iter().map(|&id| id as usize));
    }
}
