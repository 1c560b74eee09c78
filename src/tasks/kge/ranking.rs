//! Scores queries against every entity, a block at a time, or against candidates of their own.

use super::entities::Role;
use super::evaluation::Exam;
use super::model::anchors;
use super::{ENTITIES, KgeModel, RELATIONS};
use crate::cluster::Share;
use crate::error::Result;
use crate::eval::{self, Ranking, Scored, Scorer, Wanted, softmax_loss};
use crate::observer::Watch;
use crate::store::Weights;
use burn::tensor::Tensor;
use graphburn_data::triples::{KnownAnswers, Query, QuerySet};
use graphburn_data::{blocks, random::Key};
use graphburn_kernels::{Metric, device::Backend};

/// What all entities are compared with.
#[derive(Clone, Copy)]
enum Probe<'a> {
    /// Queries, by the model's score.
    Queries(&'a [Query]),
    /// One entity, by the cosine of their rows.
    Entity(u32),
}

/// All entities as the candidates of a probe.
struct EntityScorer<'a> {
    model: &'a KgeModel,
    weights: &'a Weights,
    probe: Probe<'a>,
}

impl Scorer for EntityScorer<'_> {
    fn metric(&self) -> Metric {
        match self.probe {
            Probe::Queries(_) => self.model.link.metric(),
            Probe::Entity(_) => Metric::Dot,
        }
    }

    fn candidate_count(&self) -> usize {
        self.model.graph.entities.count()
    }

    fn width(&self) -> usize {
        self.model.entities.widest()
    }

    fn queries(&self, positions: &[usize]) -> Result<Tensor<2>> {
        match self.probe {
            Probe::Queries(queries) => {
                self.model.query_rows(self.weights, &picked(queries, positions))
            }
            Probe::Entity(id) => self.model.embeddings(self.weights, &[id]).map(directions),
        }
    }

    fn share(&self) -> Share {
        self.weights.share(ENTITIES).0
    }

    fn scan(&self, block: usize) -> Box<dyn Iterator<Item = Vec<u32>> + '_> {
        Box::new(self.model.entities.scan(self.weights, self.share(), block))
    }

    fn candidates(&self, ids: &[u32]) -> Result<Tensor<2>> {
        let rows = self.model.entities.encode_own(self.weights, Role::Candidate, ids)?;
        Ok(if let Probe::Entity(_) = self.probe { directions(rows) } else { rows })
    }
}

fn picked<T: Copy>(all: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&position| all[position]).collect()
}

/// Rows of length 1, or 0 if they were.
fn directions(rows: Tensor<2>) -> Tensor<2> {
    let lengths = rows.clone().square().sum_dim(1).sqrt().clamp_min(f32::MIN_POSITIVE);
    rows / lengths
}

impl KgeModel {
    /// The `[ids, dim]` entities as candidates, which is how `export` writes them.
    pub fn embeddings(&self, weights: &Weights, ids: &[u32]) -> Result<Tensor<2>> {
        self.entities.encode(weights, Role::Candidate, ids)
    }

    /// The rank of each answer among its candidates, but the other known answers, with ties at their mean
    /// rank. One that is no candidate has no rank. The answers must be among the graph's.
    pub(super) fn filtered_ranks(
        &self,
        weights: &Weights,
        exam: &Exam,
        watch: impl Watch,
    ) -> Result<Vec<f64>> {
        let Exam { query_set: QuerySet { queries, answers, .. }, wanted, skipped, .. } = exam;
        let ranking = Ranking {
            scorer: &EntityScorer { model: self, weights, probe: Probe::Queries(queries) },
            skipped,
            wanted: wanted.as_ref(),
            worker: &self.worker,
        };
        let mut ranks = ranking
            .ranks(|positions| self.embeddings(weights, &picked(answers, positions)), watch)?;
        let is_out =
            |&at: &usize| wanted.as_ref().is_some_and(|wanted| !wanted.has(at, answers[at]));
        let missed = Vec::from_iter((0..ranks.len()).filter(is_out));
        missed.iter().for_each(|&at| ranks[at] = f64::INFINITY);
        if !missed.is_empty() {
            tracing::warn!(
                "{} answers never stand at that end in training, and so count as missed",
                missed.len()
            );
        }
        Ok(ranks)
    }

    /// The best `top` entities of each query, best first, without the `skipped`.
    pub(super) fn best(
        &self,
        weights: &Weights,
        queries: &[Query],
        top: usize,
        skipped: &KnownAnswers,
        wanted: Option<&Wanted>,
        watch: impl Watch,
    ) -> Result<Vec<Scored>> {
        let ranking = Ranking {
            scorer: &EntityScorer { model: self, weights, probe: Probe::Queries(queries) },
            skipped,
            wanted,
            worker: &self.worker,
        };
        ranking.top_k(top, watch)
    }

    /// The `top` other entities by the cosine of their rows, the nearest first.
    pub fn nearest(
        &self,
        weights: &Weights,
        entity: u32,
        top: usize,
        wanted: Option<&Wanted>,
        watch: impl Watch,
    ) -> Result<Scored> {
        let ranking = Ranking {
            scorer: &EntityScorer { model: self, weights, probe: Probe::Entity(entity) },
            skipped: &KnownAnswers::listed([[entity]]),
            wanted,
            worker: &self.worker,
        };
        Ok(ranking.top_k(top, watch)?.concat())
    }

    /// The score of each answer, exactly as a pass over all entities gives it.
    pub fn score_answers(&self, weights: &Weights, query_set: &QuerySet) -> Result<Vec<f32>> {
        let mut scores = Vec::new();
        for group in
            blocks(query_set.queries.len(), self.rows_that_fit(2 * self.entities.widest()).min(256))
        {
            let rows = self.query_rows(weights, &query_set.queries[group.clone()])?;
            scores.extend(
                self.answer_scores(weights, &rows, &query_set.answers[group])?
                    .try_into_vec_as::<f32>()?,
            );
        }
        Ok(scores)
    }

    /// The mean cross-entropy of some of the answers, each against the same random entities.
    pub(super) fn held_out_loss(&self, weights: &Weights, query_set: &QuerySet) -> Result<f64> {
        const QUERIES: usize = 256;
        const NEGATIVES: u64 = 64;
        let key = Key::new(self.settings.config.seed).named("validation loss");
        let negatives =
            (0..NEGATIVES).map(|at| key.at(at).below(self.graph.entities.count() as u64) as u32);
        let negatives =
            self.entities.encode(weights, Role::Candidate, &Vec::from_iter(negatives))?;
        let count = query_set.queries.len().min(QUERIES);
        let rows = self.query_rows(weights, &query_set.queries[..count])?;
        let answers = self.answer_scores(weights, &rows, &query_set.answers[..count])?;
        let scores = Tensor::cat(vec![answers, self.link.scores(rows, negatives)], 1)
            .try_into_vec_as::<f32>()?;
        let losses =
            scores.chunks_exact(1 + NEGATIVES as usize).map(|scores| softmax_loss(0, scores));
        Ok(losses.sum::<f64>() / count as f64)
    }

    /// What `summary` makes of each query's given negatives, and then its answer.
    pub(super) fn among_negatives<T>(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        mut watch: impl Watch,
        summary: impl Fn(Scored) -> T,
    ) -> Result<Vec<T>> {
        let count = query_set.queries.len();
        let width = query_set.negatives[0].len() + 1;
        let rows = if self.worker.processor.backend == Backend::Cpu { 2048 } else { 1 << 16 };
        let group = self.rows_that_fit(self.entities.widest()).min(rows).div_ceil(width);
        let mut results = Vec::with_capacity(count);
        for group in blocks(count, group) {
            self.worker.group.agree(watch(group.start as f64 / count as f64))?;
            let ids = group
                .clone()
                .flat_map(|at| query_set.negatives[at].iter().chain([&query_set.answers[at]]));
            let ids: Vec<_> = ids.copied().collect();
            self.entities.prefetch(weights, &ids);
            let rows = self.query_rows(weights, &query_set.queries[group])?;
            let candidates = self.entities.encode(weights, Role::Candidate, &ids)?;
            let scores = self.link.own_scores(rows, candidates).try_into_vec_as::<f32>()?;
            if !scores.iter().all(|score| score.is_finite()) {
                return Err(graphburn_kernels::Error::NotFinite.into());
            }
            let scored: Scored = ids.into_iter().zip(scores).collect();
            results.extend(scored.chunks(width).map(|scored| summary(scored.into())));
        }
        Ok(results)
    }

    fn query_rows(&self, weights: &Weights, queries: &[Query]) -> Result<Tensor<2>> {
        let anchors = anchors(queries);
        let (relations, backwards) = self.relations(queries);
        self.entities.prefetch(weights, &anchors);
        let anchors = self.entities.encode(weights, Role::Anchor, &anchors)?;
        Ok(self.link.queries(anchors, weights.table(RELATIONS).pull(&relations)?, backwards))
    }

    /// `[queries, 1]`: the score of each query's answer.
    fn answer_scores(
        &self,
        weights: &Weights,
        rows: &Tensor<2>,
        answers: &[u32],
    ) -> Result<Tensor<2>> {
        Ok(Ranking::pair_scores(
            self.link.metric(),
            rows.clone(),
            self.embeddings(weights, answers)?,
        ))
    }

    pub(super) fn rows_that_fit(&self, width: usize) -> usize {
        eval::rows_that_fit(&self.worker.processor, width)
    }
}
