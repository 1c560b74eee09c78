//! Scores queries against every entity, a block at a time, or against candidates of their own.

use super::entities::Role;
use super::{ENTITIES, LinkTask, RELATIONS, anchors};
use crate::error::Result;
use crate::eval::softmax_loss;
use crate::group::Share;
use crate::learner::Watch;
use crate::weights::Weights;
use burn::tensor::{Device, Int, Tensor};
use graphburn_data::triples::{Exam, KnownAnswers, Query, Triples};
use graphburn_data::{blocks, random::Key};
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
        let own = self.sweep(
            weights,
            &exam.queries,
            &self.graph.splits,
            4,
            watch,
            |group, rows, skip| {
                Ok(RankCounts::new(self.answer_scores(weights, rows, &exam.answers[group])?, skip))
            },
        )?;
        let ranks = self.group.all_gather(own)?;
        let rank =
            |query| 1.0 + ranks.iter().map(|ranks: &Vec<f64>| ranks[query] - 1.0).sum::<f64>();
        Ok((0..exam.queries.len()).map(rank).collect())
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
        let own = self.sweep(weights, queries, known, 2 * top, watch, |_, _, skip| {
            Ok(TopK::new(top, skip))
        })?;
        let (share, mut best) = (weights.share(ENTITIES).0, vec![Scored::new(); queries.len()]);
        let entries = (0..).zip(own).flat_map(|(query, list)| {
            list.into_iter()
                .map(move |(position, score)| [query, share.id(position), score.to_bits()])
        });
        for [query, id, score] in self.group.all_gather(entries.collect())?.into_iter().flatten() {
            best[query as usize].push((id, f32::from_bits(score)));
        }
        for list in &mut best {
            list.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            list.truncate(top);
        }
        Ok(best)
    }

    /// The score of each answer, exactly as a pass over all entities gives it.
    pub fn score_answers(&self, weights: &Weights, exam: &Exam) -> Result<Vec<f32>> {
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

    /// The mean cross-entropy of some of the answers, each against the same random entities.
    pub(super) fn held_out_loss(&self, weights: &Weights, exam: &Exam) -> Result<f64> {
        const QUERIES: usize = 256;
        const RIVALS: u64 = 64;
        let key = Key::new(self.config.seed).named("validation loss");
        let rivals =
            (0..RIVALS).map(|at| key.at(at).below(self.graph.entities.count() as u64) as u32);
        let rivals = self.entities.encode(weights, Role::Candidate, &Vec::from_iter(rivals))?;
        let count = exam.queries.len().min(QUERIES);
        let rows = self.query_rows(weights, &exam.queries[..count])?;
        let answers = self.answer_scores(weights, &rows, &exam.answers[..count])?;
        let scores = Tensor::cat(vec![answers, self.model.scores(rows, rivals)], 1)
            .try_into_vec_as::<f32>()?;
        let losses = scores.chunks_exact(1 + RIVALS as usize).map(|scores| softmax_loss(0, scores));
        Ok(losses.sum::<f64>() / count as f64)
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
            self.group.agree(watch(group.start as f64 / count as f64))?;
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
    /// query rows and its known answers. A tally holds `tally_width` numbers for each query. It sees
    /// only this worker's entities, and knows them by their positions in its share.
    fn sweep<T: Tally>(
        &self,
        weights: &Weights,
        queries: &[Query],
        known: &[Triples],
        tally_width: usize,
        mut watch: impl Watch,
        start: impl Fn(Range<usize>, &Tensor<2>, Skip) -> Result<T>,
    ) -> Result<Vec<T::Item>> {
        // A block of candidates should stay in a core's own cache, or keep a GPU busy.
        let [group, block] =
            if self.processor.backend == Backend::Cpu { [480, 512] } else { [1024, 8192] };
        let block = self.rows_that_fit(self.entities.widest()).min(block);
        let group = self.rows_that_fit(tally_width.max(2 * self.entities.widest())).min(group);
        let groups_per_pass =
            PASS_VALUES.div_ceil(group * (tally_width + 2 * self.config.model.dim));

        let known = KnownAnswers::collect(queries, known);
        let share = weights.share(ENTITIES).0;
        let skip = skip_within(share, &known, &self.processor.device);
        let mut results = Vec::with_capacity(queries.len());
        for pass in blocks(queries.len(), group).collect::<Vec<_>>().chunks(groups_per_pass) {
            let pass_len: usize = pass.iter().map(Range::len).sum();
            let open = |group: &Range<usize>| {
                let rows = self.query_rows(weights, &queries[group.clone()])?;
                Ok((start(group.clone(), &rows, skip.narrow(group.start, group.len()))?, rows))
            };
            let (tallies, rows): (Vec<_>, Vec<_>) = pass.iter().map(open).collect::<Result<_>>()?;
            let scan = |tallies: Vec<T>, ids: Vec<u32>| {
                let scanned = f64::from(ids[0]) / self.graph.entities.count() as f64;
                watch((results.len() as f64 + scanned * pass_len as f64) / queries.len() as f64)?;
                let entities = self.entities.encode_own(weights, Role::Candidate, &ids)?;
                let add = |(tally, rows): (T, &Tensor<2>)| {
                    tally.add(
                        self.model.scores(rows.clone(), entities.clone()),
                        share.position(ids[0]),
                    )
                };
                Ok(tallies.into_iter().zip(&rows).map(add).collect())
            };
            let tallies =
                self.group.agree(self.entities.scan(weights, block).try_fold(tallies, scan))?;
            for tally in tallies {
                results.extend(tally.finish()?);
            }
        }
        Ok(results)
    }
}

/// The known answers that are in `share`, by their positions there.
fn skip_within(share: Share, known: &KnownAnswers, device: &Device) -> Skip {
    let (mut own, mut before) = (Vec::new(), vec![0]);
    for &id in &known.ids {
        own.extend(share.owns(id).then(|| share.position(id)));
        before.push(own.len() as u32);
    }
    let spans =
        known.spans.iter().map(|span| before[span.start as usize]..before[span.end as usize]);
    Skip::new(&own, &spans.collect::<Vec<_>>(), device)
}
