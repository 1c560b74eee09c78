//! The features in a partition, as rows that any worker can pull by their ids in the whole graph.

use super::sampler::Sampler;
use crate::cluster::Group;
use crate::error::Result;
use crate::store::{Rows, Source, map_rows, matrix};
use crate::tasks::gnn::batch;
use burn::tensor::{Device, Tensor};
use graphburn_data::graphs::Matrix;
use graphburn_data::graphs::partition::{Packing, Side, Source as _};
use graphburn_kernels::{Dtype, Pages, RowFormat, device::Processor};
use graphburn_models::network::Input;
use std::sync::Arc;

/// The features of nodes or of kinds of edge. To pull them is a call of the whole `group`.
#[derive(Clone)]
pub struct Features {
    sampler: Arc<Sampler>,
    side: Side,
    pub packing: Packing,
    group: Group,
    /// Where layers compute.
    device: Device,
    /// Where rows go. Sparse ones stay on the host, which makes an adjacency of them.
    processor: Processor,
}

impl Features {
    pub fn new(
        sampler: Arc<Sampler>,
        side: Side,
        packing: Packing,
        group: &Group,
        processor: &Processor,
    ) -> Self {
        Self {
            sampler,
            side,
            packing,
            group: group.clone(),
            device: processor.device.clone(),
            processor: if packing.pairs.is_some() { Processor::cpu() } else { processor.clone() },
        }
    }

    /// The `[ids, width]` values of some rows, from their owners.
    fn fetch(&self, ids: &[u32]) -> Result<Vec<f32>> {
        let Self { sampler, side, .. } = self;
        let read = |ids: &[u32]| {
            sampler.graph.prefetch(*side, ids);
            let fill = |at: usize, row: &mut [f32]| {
                sampler.graph.features(*side, ids[at], row);
                Ok(())
            };
            sampler.in_parallel(|| map_rows(ids, self.packing.width(), fill))
        };
        self.group.fetch(ids, |id| sampler.owner(&self.group, *side, id), read)
    }

    /// Some rows, on the host.
    pub fn matrix(&self, ids: &[u32]) -> Result<Matrix> {
        self.fetch(ids).map(|values| self.packing.unpack(values))
    }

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

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        Ok(matrix(self.fetch(ids)?, self.packing.width(), &self.processor.device))
    }
}

impl Source for Features {
    fn format(&self) -> RowFormat {
        RowFormat::frozen(self.packing.width(), Dtype::F32)
    }

    fn processor(&self) -> &Processor {
        &self.processor
    }

    fn upload(&self, ids: &[u32], slots: usize, format: RowFormat) -> Result<Pages> {
        let values = self.fetch(ids)?;
        Pages::upload(format, slots, ids.len(), &self.processor, |at, bytes| {
            format.encode(&values[at * format.width..][..format.width], 0, bytes);
            Ok(())
        })
    }
}
