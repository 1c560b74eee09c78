//! A table of which each worker holds a share. To pull, push or save is a call of the whole group.

use super::{Layout, Rows, Trainable, matrix};
use crate::error::Result;
use crate::group::{Group, Share};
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
    /// Sorts a row of `width` items for each id into a part for each owner.
    fn by_owner<T: Clone>(&self, ids: &[u32], items: &[T], width: usize) -> Vec<Vec<T>> {
        let mut parts = vec![Vec::new(); self.group.size];
        for (&id, row) in ids.iter().zip(items.chunks_exact(width)) {
            parts[self.share.owner(id)].extend_from_slice(row);
        }
        parts
    }

    /// And back.
    fn in_order<T: Clone>(&self, ids: &[u32], parts: &[Vec<T>]) -> Vec<T> {
        let len: usize = parts.iter().map(Vec::len).sum();
        let (mut items, width) = (Vec::with_capacity(len), len / ids.len().max(1));
        let mut rests: Vec<_> = parts.iter().map(Vec::as_slice).collect();
        for &id in ids {
            items.extend_from_slice(
                rests[self.share.owner(id)].split_off(..width).unwrap_or_default(),
            );
        }
        items
    }
}

impl Rows for Sharded {
    fn shape(&self) -> [usize; 2] {
        self.own.shape()
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        let answer = |ids: &Vec<u32>| match ids.is_empty() {
            true => Ok(Vec::new()),
            false => Ok(self.own.pull(ids)?.try_into_vec_as::<f32>()?),
        };
        let requests = self.group.all_to_all(self.by_owner(ids, ids, 1))?;
        let replies = self.group.all_to_all(requests.iter().map(answer).collect::<Result<_>>()?)?;
        Ok(matrix(self.in_order(ids, &replies), self.shape()[1], &self.device))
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
        let (width, gradients) = (self.shape()[1], gradients.try_into_vec_as::<f32>()?);
        let gradients = self.group.all_to_all(self.by_owner(ids, &gradients, width))?.concat();
        match &self.group.all_to_all(self.by_owner(ids, ids, 1))?.concat()[..] {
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

    /// Only the lead gets them.
    fn records(&self, ids: &[u32]) -> Result<Vec<u8>> {
        let mut parts = vec![Vec::new(); self.group.size];
        let own = &self.by_owner(ids, ids, 1)[self.group.rank];
        if !own.is_empty() {
            parts[0] = self.own.records(own)?;
        }
        Ok(self.in_order(ids, &self.group.all_to_all(parts)?))
    }

    fn sync(&self) -> Result<()> {
        self.own.sync()
    }

    fn spare(&mut self, taken: fixedbitset::FixedBitSet) {
        self.own.spare(taken);
    }
}
