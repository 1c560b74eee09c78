//! The features in a partition, as rows that any worker can pull by their ids in the whole graph.

use super::sampler::Sampler;
use crate::cluster::Group;
use crate::error::Result;
use crate::store::{Rows, map_rows, matrix};
use crate::tasks::gnn::batch;
use burn::tensor::{Device, Tensor};
use graphburn_data::graphs::partition::{Packing, Side, Source};
use graphburn_models::network::Input;
use std::sync::Arc;

/// The features of nodes or of kinds of edge. To pull them is a call of the whole `group`.
#[derive(Clone)]
pub struct Features {
    pub sampler: Arc<Sampler>,
    pub side: Side,
    pub packing: Packing,
    pub group: Group,
    pub device: Device,
}

impl Features {
    /// What a layer reads, from rows that were pulled from here or from a cache of here.
    pub fn input(&self, rows: Tensor<2>) -> Result<Input> {
        if self.packing.pairs.is_none() {
            return Ok(Input::Dense(rows));
        }
        let count = rows.dims()[0];
        Ok(batch::input(&self.packing.unpack(rows.try_into_vec_as()?), count, &self.device))
    }
}

impl Rows for Features {
    fn shape(&self) -> [usize; 2] {
        [self.sampler.graph.rows(self.side), self.packing.width()]
    }

    /// Sparse rows stay on the host, which makes an adjacency of them.
    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        let Self { sampler, side, .. } = self;
        let width = self.packing.width();
        let read = |ids: &[u32]| {
            sampler.graph.prefetch(*side, ids);
            let fill = |at: usize, row: &mut [f32]| {
                sampler.graph.features(*side, ids[at], row);
                Ok(())
            };
            sampler.in_parallel(|| map_rows(ids, width, fill))
        };
        let values = self.group.fetch(ids, |id| sampler.owner(&self.group, *side, id), read)?;
        Ok(matrix(
            values,
            width,
            &if self.packing.pairs.is_some() { Device::flex() } else { self.device.clone() },
        ))
    }
}
