//! Frozen rows, read from a mapped `.npy` file.

use super::{Rows, Source, map_rows, matrix, pull_stored};
use crate::error::Result;
use burn::tensor::Tensor;
use graphburn_data::Array;
use graphburn_kernels::device::{Backend, Processor};
use graphburn_kernels::{Dtype, Pages, RowFormat};

#[derive(Clone)]
pub struct FeatureRows {
    pub array: Array,
    pub processor: Processor,
}

impl Rows for FeatureRows {
    fn shape(&self) -> [usize; 2] {
        self.array.shape()
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        if self.processor.backend != Backend::Cpu {
            return pull_stored(self, None, ids);
        }
        let width = self.shape()[1];
        let values =
            map_rows(ids, width, |at, row| Ok(self.array.floats(ids[at] as usize, row)?))?;
        Ok(matrix(values, width, &self.processor.device))
    }

    fn prefetch(&self, ids: &[u32]) {
        self.array.prefetch(ids.iter().map(|&id| id as usize));
    }
}

impl Source for FeatureRows {
    /// Half floats stay as they are, and all other numbers become `f32`.
    fn format(&self) -> RowFormat {
        let dtype = if self.array.half_floats(0).is_some() { Dtype::F16 } else { Dtype::F32 };
        RowFormat::frozen(self.shape()[1], dtype)
    }

    fn processor(&self) -> &Processor {
        &self.processor
    }

    fn upload(&self, ids: &[u32], slots: usize, format: RowFormat) -> Result<Pages> {
        Pages::upload(format, slots, ids.len(), &self.processor, |at, bytes| {
            let row = ids[at] as usize;
            if let Some(halves) = self.array.half_floats(row) {
                // The copy is checked, which is then in the processor's cache.
                bytes.copy_from_slice(halves);
                if format.is_finite(bytes) {
                    return Ok(());
                }
            }
            // This also names a row of half floats that is not finite.
            let mut values = vec![0.0; format.width];
            self.array.floats(row, &mut values)?;
            format.encode(&values, 0, bytes);
            Ok(())
        })
    }
}
