//! The likeliest links of some nodes.

use super::Outputs;
use crate::error::Result;
use crate::learner::Watch;
use crate::rows::matrix;
use burn::tensor::{Device, Tensor};
use graphburn_data::blocks;
use graphburn_kernels::{Metric, Skip, Tally, TopK, pairwise};

impl Outputs {
    /// For each of `nodes`, the `top` targets with their logits. The targets are the rows from
    /// `first_target` on. The node itself and the `known` pairs are left out.
    pub fn best_links(
        &self,
        first_target: usize,
        nodes: &[u32],
        top: usize,
        mut known: Vec<[u32; 2]>,
        device: &Device,
        mut watch: impl Watch,
    ) -> Result<Vec<Vec<(u32, f32)>>> {
        let (targets, width) = (&self.values[first_target * self.width..], self.width);
        known.extend(nodes.iter().map(|&node| [node; 2]));
        known.sort_unstable();
        let start = |node: u32| known.partition_point(|pair| pair[0] < node) as u32;
        let spans: Vec<_> = nodes.iter().map(|&node| start(node)..start(node + 1)).collect();
        let skip = Skip::new(&Vec::from_iter(known.iter().map(|pair| pair[1])), &spans, device);
        let candidates = Vec::from_iter(
            targets.chunks(2048 * width).map(|block| matrix(block.into(), width, device)),
        );
        let mut best = Vec::new();
        for group in blocks(nodes.len(), 480) {
            watch(group.start as f64 / nodes.len() as f64)?;
            let queries = nodes[group.clone()].iter().flat_map(|&node| self.row(node as usize));
            let queries = matrix(queries.copied().collect(), width, device);
            let tally =
                TopK::new(top.min(targets.len() / width), skip.narrow(group.start, group.len()));
            let add = |tally: TopK, (first, block): (u32, &Tensor<2>)| {
                tally.add(pairwise(Metric::Dot, queries.clone(), block.clone()), first)
            };
            best.extend((0..).step_by(2048).zip(&candidates).fold(tally, add).finish()?);
        }
        Ok(best)
    }
}
