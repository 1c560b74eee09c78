//! Scores queries against every entity, a block at a time, or against candidates of their own.

use super::entities::Role;
use super::{LinkTask, RELATIONS, anchors};
use crate::error::Result;
use crate::learner::Watch;
use crate::weights::Weights;
use burn::tensor::{Int, Tensor};
use graphburn_data::blocks;
use graphburn_data::triples::{Exam, KnownAnswers, Query, Triples};
use graphburn_kernels::{RankCounts, Skip, Tally, TopK, device::Backend};
use std::ops::Range;

/// The numbers that the queries of one pass over the entities may hold: 512 MiB.
const PASS_VALUES: usize = 1 << 27;

/// Entities with their scores.
pub type Scored = Vec<(u32, f32)>;

impl LinkTask<'_> {
    /// The rank of each answer among all entities but the other known answers, with ties at their
    /// mean rank. The answers must be among the graph's.
    pub(super) fn filtered_ranks(
        &self,
        weights: &Weights,
        exam: &Exam,
        watch: impl Watch,
    ) -> Result<Vec<f64>> {
        self.sweep(weights, &exam.queries, &self.graph.splits, 4, watch, |group, rows, skip| {
            Ok(RankCounts::new(self.answer_scores(weights, rows, &exam.answers[group])?, skip))
        })
    }

    /// The best `top` entities of each query, best first, without the answers that `known` holds.
    pub(super) fn best(
        &self,
        weights: &Weights,
        queries: &[Query],
        top: usize,
        known: &[Triples],
        watch: impl Watch,
    ) -> Result<Vec<Scored>> {
        let top = top.min(self.graph.entities.count());
        self.sweep(weights, queries, known, 2 * top, watch, |_, _, skip| Ok(TopK::new(top, skip)))
    }

    /// The score of each answer, exactly as a pass over all entities gives it.
    pub(super) fn score_answers(&self, weights: &Weights, exam: &Exam) -> Result<Vec<f32>> {
        let mut scores = Vec::new();
        for group in
            blocks(exam.queries.len(), self.rows_that_fit(2 * self.entities.widest()).min(256))
        {
            let rows = self.query_rows(weights, &exam.queries[group.clone()])?;
            scores.extend(
                self.answer_scores(weights, &rows, &exam.answers[group])?
                    .try_into_vec_as::<f32>()?,
            );
        }
        Ok(scores)
    }

    /// What `summary` makes of each query's given negatives, and then its answer.
    pub(super) fn among_negatives<T>(
        &self,
        weights: &Weights,
        exam: &Exam,
        mut watch: impl Watch,
        summary: impl Fn(Scored) -> T,
    ) -> Result<Vec<T>> {
        let (count, width) = (exam.queries.len(), exam.negatives[0].len() + 1);
        let rows = if self.processor.backend == Backend::Cpu { 2048 } else { 1 << 16 };
        let group = self.rows_that_fit(self.entities.widest()).min(rows).div_ceil(width);
        let mut results = Vec::with_capacity(count);
        for group in blocks(count, group) {
            watch(group.start as f64 / count as f64)?;
            let ids =
                group.clone().flat_map(|at| exam.negatives[at].iter().chain([&exam.answers[at]]));
            let ids: Vec<_> = ids.copied().collect();
            self.entities.prefetch(weights, &ids);
            let rows = self.query_rows(weights, &exam.queries[group])?;
            let candidates = self.entities.encode(weights, Role::Candidate, &ids)?;
            let scores = self.model.own_scores(rows, candidates).try_into_vec_as::<f32>()?;
            if !scores.iter().all(|score| score.is_finite()) {
                return Err(graphburn_kernels::Error::NotFinite.into());
            }
            let scored: Scored = ids.into_iter().zip(scores).collect();
            results.extend(scored.chunks(width).map(|scored| summary(scored.into())));
        }
        Ok(results)
    }

    fn query_rows(&self, weights: &Weights, queries: &[Query]) -> Result<Tensor<2>> {
        let (anchors, (relations, backwards)) = (anchors(queries), self.relations(queries));
        self.entities.prefetch(weights, &anchors);
        let anchors = self.entities.encode(weights, Role::Anchor, &anchors)?;
        Ok(self.model.queries(anchors, weights.table(RELATIONS).pull(&relations)?, backwards))
    }

    /// `[queries, 1]`. Only the kernel that scores the rivals rounds as they do, and so keeps ties.
    fn answer_scores(
        &self,
        weights: &Weights,
        rows: &Tensor<2>,
        answers: &[u32],
    ) -> Result<Tensor<2>> {
        let candidates = self.entities.encode(weights, Role::Candidate, answers)?;
        let diagonal = Tensor::<1, Int>::arange(0..answers.len() as i64, &rows.device());
        Ok(self.model.scores(rows.clone(), candidates).gather(1, diagonal.unsqueeze_dim(1)))
    }

    pub(super) fn rows_that_fit(&self, width: usize) -> usize {
        (self.processor.max_tensor_len.min(1 << 24) / width).max(1)
    }

    /// Feeds each group's scores to the tally that `start` makes for it from its positions, its
    /// query rows and its known answers. A tally holds `tally_width` numbers for each query.
    fn sweep<T: Tally>(
        &self,
        weights: &Weights,
        queries: &[Query],
        known: &[Triples],
        tally_width: usize,
        mut watch: impl Watch,
        start: impl Fn(Range<usize>, &Tensor<2>, Skip) -> Result<T>,
    ) -> Result<Vec<T::Item>> {
        // A block of scores should stay in a CPU's cache, or keep a GPU busy.
        let [group, block] =
            if self.processor.backend == Backend::Cpu { [480, 2048] } else { [1024, 8192] };
        let block = self.rows_that_fit(self.entities.widest()).min(block);
        let group = self.rows_that_fit(tally_width.max(2 * self.entities.widest())).min(group);
        let groups_per_pass =
            PASS_VALUES.div_ceil(group * (tally_width + 2 * self.config.model.dim));

        let known = KnownAnswers::collect(queries, known);
        let skip = Skip::new(&known.ids, &known.spans, &self.processor.device);
        let mut results = Vec::with_capacity(queries.len());
        for pass in blocks(queries.len(), group).collect::<Vec<_>>().chunks(groups_per_pass) {
            let pass_len: usize = pass.iter().map(Range::len).sum();
            let open = |group: &Range<usize>| {
                let rows = self.query_rows(weights, &queries[group.clone()])?;
                Ok((start(group.clone(), &rows, skip.narrow(group.start, group.len()))?, rows))
            };
            let (mut tallies, rows): (Vec<_>, Vec<_>) =
                pass.iter().map(open).collect::<Result<_>>()?;
            for ids in self.entities.scan(weights, block) {
                let scanned = f64::from(ids[0]) / self.graph.entities.count() as f64;
                watch((results.len() as f64 + scanned * pass_len as f64) / queries.len() as f64)?;
                let entities = self.entities.encode(weights, Role::Candidate, &ids)?;
                let scores =
                    rows.iter().map(|rows| self.model.scores(rows.clone(), entities.clone()));
                tallies = tallies
                    .into_iter()
                    .zip(scores)
                    .map(|(tally, scores)| tally.add(scores, ids[0]))
                    .collect();
            }
            for tally in tallies {
                results.extend(tally.finish()?);
            }
        }
        Ok(results)
    }
}
