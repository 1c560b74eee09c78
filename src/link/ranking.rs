//! Scores queries against every entity, a block at a time, for ranks or for the best answers.

use super::{ENTITIES, LinkTask};
use crate::error::Result;
use crate::learner::Metrics;
use crate::rows::blocks;
use crate::weights::Weights;
use burn::tensor::{Int, Tensor};
use graphburn_data::triples::{KnownAnswers, Query, Triple};
use graphburn_kernels::{RankCounts, Skip, Tally, TopK, device::Backend};
use std::ops::Range;

/// Groups of queries that share one pass over the entities.
const GROUPS_PER_PASS: usize = 32;

/// Is told the fraction done before each block, and ends the work by returning an error.
pub trait Watch: FnMut(f64) -> Result<()> {}

impl<F: FnMut(f64) -> Result<()>> Watch for F {}

impl LinkTask<'_> {
    /// Filtered MRR and Hits@k over both queries of each triple, with ties at their mean rank.
    /// The triples must be among the graph's.
    pub fn evaluate(
        &self,
        weights: &Weights,
        triples: &[Triple],
        watch: impl Watch,
    ) -> Result<Metrics> {
        let (queries, answers): (Vec<_>, Vec<_>) =
            triples.iter().flat_map(|&triple| Query::of(triple)).unzip();
        let known = KnownAnswers::collect(&queries, self.graph.splits.iter().flatten());
        let ranks = self.sweep(weights, &queries, &known, 1, watch, |group, rows, skip| {
            // Only the kernel that scores the rivals rounds as they do, and so keeps ties.
            let scores = self
                .model
                .scores(rows.clone(), weights.table(ENTITIES).pull(&answers[group.clone()]));
            let diagonal = Tensor::<1, Int>::arange(0..group.len() as i64, &rows.device());
            RankCounts::new(scores.gather(1, diagonal.unsqueeze_dim(1)), skip)
        })?;
        let mean = |value: &dyn Fn(f64) -> f64| {
            ranks.iter().map(|&rank| value(rank)).sum::<f64>() / ranks.len() as f64
        };
        let hits = |k: f64| mean(&|rank| f64::from(rank <= k));
        Ok(Metrics(vec![
            ("mrr", mean(&f64::recip)),
            ("hits@1", hits(1.0)),
            ("hits@3", hits(3.0)),
            ("hits@10", hits(10.0)),
        ]))
    }

    /// The best `top` entities of each query with their scores, best first.
    pub fn predict(
        &self,
        weights: &Weights,
        queries: &[Query],
        top: usize,
        include_known: bool,
        watch: impl Watch,
    ) -> Result<Vec<Vec<(u32, f32)>>> {
        let splits = if include_known { &[][..] } else { &self.graph.splits };
        let known = KnownAnswers::collect(queries, splits.iter().flatten());
        let top = top.min(self.graph.entities.count());
        self.sweep(weights, queries, &known, 2 * top, watch, |_, _, skip| TopK::new(top, skip))
    }

    /// Feeds each group's scores to the tally that `start` makes for it from its positions, its
    /// query rows and its known answers. A tally holds `tally_width` numbers for each query.
    fn sweep<T: Tally>(
        &self,
        weights: &Weights,
        queries: &[Query],
        known: &KnownAnswers,
        tally_width: usize,
        mut watch: impl Watch,
        start: impl Fn(Range<usize>, &Tensor<2>, Skip) -> T,
    ) -> Result<Vec<T::Item>> {
        // A block of scores should stay in a CPU's cache, or keep a GPU busy.
        let [group, block] =
            if self.processor.backend == Backend::Cpu { [480, 2048] } else { [1024, 8192] };
        let rows_that_fit =
            |width: usize| (self.processor.max_tensor_len.min(1 << 24) / width).max(1);
        let block = rows_that_fit(self.config.model.dim).min(block);
        let group = rows_that_fit(tally_width.max(2 * self.config.model.dim)).min(group);

        let skip = Skip::new(&known.ids, &known.spans, &self.processor.device);
        let mut results = Vec::with_capacity(queries.len());
        for pass in blocks(queries.len(), group).collect::<Vec<_>>().chunks(GROUPS_PER_PASS) {
            let pass_len: usize = pass.iter().map(Range::len).sum();
            let open = |group: &Range<usize>| {
                let pull = |table, ids: &[u32]| weights.table(table).pull(ids);
                let (anchors, relations, backwards) = self.operands(&queries[group.clone()], pull);
                let rows = self.model.queries(anchors, relations, backwards);
                (start(group.clone(), &rows, skip.narrow(group.start, group.len())), rows)
            };
            let (mut tallies, rows): (Vec<_>, Vec<_>) = pass.iter().map(open).unzip();
            for (first, entities) in weights.table(ENTITIES).scan(block) {
                let scanned = f64::from(first) / self.graph.entities.count() as f64;
                watch((results.len() as f64 + scanned * pass_len as f64) / queries.len() as f64)?;
                let scores =
                    rows.iter().map(|rows| self.model.scores(rows.clone(), entities.clone()));
                tallies = tallies
                    .into_iter()
                    .zip(scores)
                    .map(|(tally, scores)| tally.add(scores, first))
                    .collect();
            }
            for tally in tallies {
                results.extend(tally.finish()?);
            }
        }
        Ok(results)
    }
}
