//! Entities as points: their rows, and those that lie near.

use super::LinkTask;
use super::entities::Role;
use super::ranking::Scored;
use crate::error::Result;
use crate::learner::Watch;
use crate::weights::Weights;
use burn::tensor::Tensor;
use graphburn_kernels::{Metric, Skip, Tally, TopK, pairwise};

/// Rows of length 1, or 0 if they were.
fn directions(rows: Tensor<2>) -> Tensor<2> {
    let lengths = rows.clone().square().sum_dim(1).sqrt().clamp_min(f32::MIN_POSITIVE);
    rows / lengths
}

impl LinkTask<'_> {
    /// `[ids, dim]`, as `export` writes them.
    pub fn embeddings(&self, weights: &Weights, ids: &[u32]) -> Result<Tensor<2>> {
        self.entities.encode(weights, Role::Candidate, ids)
    }

    /// The `top` other entities by the cosine of their rows, the nearest first. It takes one worker.
    pub fn nearest(
        &self,
        weights: &Weights,
        entity: u32,
        top: usize,
        mut watch: impl Watch,
    ) -> Result<Scored> {
        let (count, own) =
            (self.graph.entities.count(), directions(self.embeddings(weights, &[entity])?));
        let itself = Skip::new(&[entity], std::slice::from_ref(&(0..1)), &self.processor.device);
        let mut best = TopK::new(top.min(count), itself);
        for ids in self.entities.scan(weights, self.rows_that_fit(self.entities.widest()).min(8192))
        {
            watch(f64::from(ids[0]) / count as f64)?;
            let others = directions(self.embeddings(weights, &ids)?);
            best = best.add(pairwise(Metric::Dot, own.clone(), others), ids[0]);
        }
        Ok(best.finish()?.concat())
    }
}
