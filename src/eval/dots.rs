//! Ranks rows on the host by their dot products.

use super::{LazyIndex, Outputs, Scorer};
use crate::cluster::{Share, Worker};
use crate::error::Result;
use burn::tensor::{Tensor, TensorData};
use graphburn_data::blocks;
use graphburn_kernels::Metric;
use std::ops::Range;

/// Some of `rows` as queries, and others as their candidates.
pub struct Dots<'a> {
    pub rows: &'a Outputs,
    /// The row of each query.
    pub queries: Vec<u32>,
    /// The rows of the candidates, whose ids count from 0.
    pub candidates: Range<u32>,
    pub index: Option<&'a LazyIndex>,
    pub worker: &'a Worker,
}

impl Dots<'_> {
    fn on_device(&self, rows: impl ExactSizeIterator<Item = u32>) -> Tensor<2> {
        let shape = [rows.len(), self.rows.width];
        Tensor::from_data(
            TensorData::new(self.rows.select(rows).values, shape),
            &self.worker.processor.device,
        )
    }
}

impl Scorer for Dots<'_> {
    fn metric(&self) -> Metric {
        Metric::Dot
    }

    fn candidate_count(&self) -> usize {
        self.candidates.len()
    }

    fn width(&self) -> usize {
        self.rows.width
    }

    fn queries(&self, positions: &[usize]) -> Result<Tensor<2>> {
        Ok(self.on_device(positions.iter().map(|&position| self.queries[position])))
    }

    fn share(&self) -> Share {
        self.worker.group.share()
    }

    fn scan(&self, block: usize) -> Box<dyn Iterator<Item = Vec<u32>> + '_> {
        let share = self.share();
        let positions = blocks(share.count(self.candidate_count()), block);
        Box::new(
            positions.map(move |block| block.map(|position| share.id(position as u32)).collect()),
        )
    }

    fn candidates(&self, ids: &[u32]) -> Result<Tensor<2>> {
        Ok(self.on_device(ids.iter().map(|id| self.candidates.start + id)))
    }

    fn index(&self) -> Option<&LazyIndex> {
        self.index
    }
}
