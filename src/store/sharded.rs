//! A table of which each worker holds a share. To pull, push or save is a call of the whole group.

use super::{Layout, Rows, Trainable};
use crate::cluster::{Group, Route, Share};
use crate::error::Result;
use burn::tensor::Tensor;
use graphburn_kernels::{Update, device::Processor, gather_rows};
use std::ops::Range;

pub struct Sharded {
    /// This worker's rows, under the ids of the whole table.
    pub own: Box<dyn Trainable>,
    pub share: Share,
    pub group: Group,
    pub processor: Processor,
    pub is_filed: bool,
}

impl Sharded {
    fn route(&self, ids: &[u32]) -> Route {
        Route::new(&self.group, ids, |id| self.share.owner(id))
    }

    /// Has the owner of each of `ids` pull it with `pull`, once for all who ask.
    fn fetch(&self, ids: &[u32], pull: impl Fn(&[u32]) -> Result<Tensor<2>>) -> Result<Tensor<2>> {
        let route = self.route(ids);
        let requests = self.group.all_to_all(route.split(ids, 1))?;
        let asked = requests.concat();
        let rows = (!asked.is_empty()).then(|| pull(&asked)).transpose()?;
        let replies = self.send(rows, &requests)?;
        if replies.is_empty() {
            return Ok(Tensor::zeros([1, self.shape()[1]], &self.processor.device));
        }
        let mut places = vec![0; ids.len()];
        route.order().into_iter().zip(0..).for_each(|(at, row)| places[at as usize] = row);
        Ok(gather_rows(replies, places))
    }

    /// Sends each worker in turn as many of `rows` as it has `ids`, and returns what all have sent here.
    fn send(&self, rows: Option<Tensor<2>>, ids: &[Vec<u32>]) -> Result<Vec<Tensor<2>>> {
        let mut end = 0;
        let part = |ids: &Vec<u32>| {
            end += ids.len();
            rows.clone()
                .filter(|_| !ids.is_empty())
                .map(|rows| rows.narrow(0, end - ids.len(), ids.len()))
        };
        self.group.exchange(ids.iter().map(part).collect(), self.shape()[1], &self.processor)
    }
}

impl Rows for Sharded {
    fn shape(&self) -> [usize; 2] {
        self.own.shape()
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        self.fetch(ids, |ids| self.own.pull(ids))
    }

    fn prefetch(&self, ids: &[u32]) {
        self.own.prefetch(ids);
    }

    fn share(&self) -> Option<(Share, &dyn Rows)> {
        Some((self.share, &*self.own))
    }
}

impl Trainable for Sharded {
    fn pull_to_learn(&self, ids: &[u32]) -> Result<Tensor<2>> {
        self.fetch(ids, |ids| self.own.pull_to_learn(ids))
    }

    fn push(&mut self, ids: &[u32], gradients: Vec<Tensor<2>>, update: Update) -> Result<()> {
        let route = self.route(ids);
        let by_owner = route.split(ids, 1);
        let gradients = self.send(Some(gather_rows(gradients, route.order())), &by_owner)?;
        match &self.group.all_to_all(by_owner)?.concat()[..] {
            [] => Ok(()),
            ids => self.own.push(ids, gradients, update),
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
