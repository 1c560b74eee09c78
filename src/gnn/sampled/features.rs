//! The features in a partition, as rows that any worker can pull by their ids in the whole graph.

use super::sampler::Sampler;
use crate::error::Result;
use crate::gnn::batch;
use crate::group::Group;
use crate::rows::{Rows, map_rows, matrix};
use burn::tensor::{Device, Tensor};
use graphburn_data::graphs::partition::{Packing, Side, Source};
use graphburn_models::network::Input;
use std::sync::Arc;

/// To pull is a call of the whole `group`.
#[derive(Clone)]
pub struct Features<'a> {
    pub sampler: Arc<Sampler<'a>>,
    pub side: Side,
    pub packing: Packing,
    pub group: &'a Group,
    pub device: &'a Device,
}

impl Features<'_> {
    /// What a layer reads, from rows that were pulled from here or from a cache of here.
    pub fn input(&self, rows: Tensor<2>) -> Result<Input> {
        if self.packing.pairs.is_none() {
            return Ok(Input::Dense(rows));
        }
        let count = rows.dims()[0];
        Ok(batch::input(&self.packing.unpack(rows.try_into_vec_as()?), count, self.device))
    }
}

impl Rows for Features<'_> {
    fn shape(&self) -> [usize; 2] {
        [self.sampler.graph.rows(self.side), self.packing.width()]
    }

    /// Sparse rows stay on the host, which makes an adjacency of them.
    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        let (Self { sampler, side, .. }, width) = (self, self.packing.width());
        let read = |ids: &[u32]| {
            sampler.graph.prefetch(*side, ids);
            let fill = |at: usize, row: &mut [f32]| {
                sampler.graph.features(*side, ids[at], row);
                Ok(())
            };
            sampler.in_parallel(|| map_rows(ids, width, fill))
        };
        let values = self.group.fetch(ids, |id| sampler.owner(self.group, *side, id), read)?;
        Ok(matrix(
            values,
            width,
            &if self.packing.pairs.is_some() { Device::flex() } else { self.device.clone() },
        ))
    }
}
