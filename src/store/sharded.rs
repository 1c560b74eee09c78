//! A table of which each worker holds a share. To pull, push or save is a call of the whole group.

use super::{Layout, Rows, Trainable, matrix};
use crate::cluster::{Group, Route, Share};
use crate::error::Result;
use burn::tensor::{Device, Tensor};
use graphburn_kernels::Update;
use std::ops::Range;

pub struct Sharded {
    /// This worker's rows, under the ids of the whole table.
    pub own: Box<dyn Trainable>,
    pub share: Share,
    pub group: Group,
    pub device: Device,
    pub is_filed: bool,
}

impl Sharded {
    fn route(&self, ids: &[u32]) -> Route {
        Route::new(&self.group, ids, |id| self.share.owner(id))
    }
}

impl Rows for Sharded {
    fn shape(&self) -> [usize; 2] {
        self.own.shape()
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        let answer = |ids: &[u32]| Ok(self.own.pull(ids)?.try_into_vec_as::<f32>()?);
        let values = self.group.fetch(ids, |id| self.share.owner(id), answer)?;
        Ok(matrix(values, self.shape()[1], &self.device))
    }

    fn prefetch(&self, ids: &[u32]) {
        self.own.prefetch(ids);
    }

    fn share(&self) -> Option<(Share, &dyn Rows)> {
        Some((self.share, &*self.own))
    }
}

impl Trainable for Sharded {
    fn push(&mut self, ids: &[u32], gradients: Tensor<2>, update: Update) -> Result<()> {
        let width = self.shape()[1];
        let gradients = gradients.try_into_vec_as::<f32>()?;
        let route = self.route(ids);
        let gradients = self.group.all_to_all(route.split(&gradients, width))?.concat();
        match &self.group.all_to_all(route.split(ids, 1))?.concat()[..] {
            [] => Ok(()),
            ids => self.own.push(ids, matrix(gradients, width, &self.device), update),
        }
    }

    fn assign(&mut self, _: Tensor<2>) -> Result<()> {
        unreachable!("running statistics are small, and so every worker has them")
    }

    fn layout(&self) -> &Layout {
        self.own.layout()
    }

    fn is_filed(&self) -> bool {
        self.is_filed
    }

    fn held(&self, rows: Range<usize>) -> Result<Vec<u32>> {
        let mut ids = self.group.all_gather(self.own.held(rows)?)?.concat();
        ids.sort();
        Ok(ids)
    }

    /// The records of these rows, which only the lead gets.
    fn records(&self, ids: &[u32]) -> Result<Vec<u8>> {
        let mut parts = vec![Vec::new(); self.group.size];
        let route = self.route(ids);
        let own = &route.split(ids, 1)[self.group.rank];
        if !own.is_empty() {
            parts[0] = self.own.records(own)?;
        }
        Ok(route.merge(&self.group.all_to_all(parts)?))
    }

    fn sync(&self) -> Result<()> {
        self.own.sync()
    }

    fn spare(&mut self, taken: fixedbitset::FixedBitSet) {
        self.own.spare(taken);
    }
}
