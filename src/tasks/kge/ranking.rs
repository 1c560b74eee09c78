//! Scores queries against every entity, a block at a time, or against candidates of their own.

use super::entities::Role;
use super::model::anchors;
use super::{ENTITIES, KgeModel, RELATIONS, export};
use crate::cluster::{Share, Worker};
use crate::error::Result;
use crate::eval::{self, LazyIndex, Ranking, Scored, Scorer, Wanted, softmax_loss};
use crate::observer::Watch;
use crate::report::Section;
use crate::store::Weights;
use crate::task::triples::{Evidence, Exam, Search, TripleData, TripleModel};
use burn::tensor::Tensor;
use graphburn_data::triples::{KnownAnswers, Missing, Queries, Query, QuerySet};
use graphburn_data::{Names, blocks, random::Key};
use graphburn_kernels::{Metric, device::Backend};
use std::path::Path;

/// What it costs to count one score into a rank, in multiplications.
const RANKING_WORK: u64 = 32;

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
        self.model.data.graph.entities.count()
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

    fn index(&self) -> Option<&LazyIndex> {
        self.weights.indexes.as_ref().map(|indexes| match self.probe {
            Probe::Queries(_) => &indexes.by_score,
            Probe::Entity(_) => &indexes.by_cosine,
        })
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

impl TripleModel for KgeModel {
    fn data(&self) -> &TripleData {
        &self.data
    }

    fn worker(&self) -> &Worker {
        &self.worker
    }

    fn ranking_work(&self, candidates: usize) -> u64 {
        candidates as u64 * (self.data.settings.config.dim as u64 + RANKING_WORK)
    }

    fn filtered_ranks(
        &self,
        weights: &Weights,
        exam: &Exam,
        watch: &mut dyn Watch,
    ) -> Result<Vec<f64>> {
        let Exam { query_set: QuerySet { queries, answers, .. }, wanted, skipped, .. } = exam;
        let scorer = &EntityScorer { model: self, weights, probe: Probe::Queries(queries) };
        let ranking = Ranking { scorer, skipped, wanted: wanted.as_ref(), worker: &self.worker };
        ranking.ranks(|positions| self.embeddings(weights, &picked(answers, positions)), watch)
    }

    fn best(
        &self,
        weights: &Weights,
        search: Search,
        watch: &mut dyn Watch,
    ) -> Result<Vec<Scored>> {
        let Search { queries, top, skipped, wanted, .. } = search;
        let asks_heads = queries.iter().any(|query| query.missing == Missing::Head);
        if asks_heads && self.settings.queries == Queries::Tails {
            tracing::warn!("the run trained only on tails, so its heads may be poor");
        }
        let scorer = &EntityScorer { model: self, weights, probe: Probe::Queries(queries) };
        Ranking { scorer, skipped, wanted, worker: &self.worker }.top_k(top, watch)
    }

    fn score_answers(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        _: Evidence,
    ) -> Result<Vec<f32>> {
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

    fn among_negatives(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        watch: &mut dyn Watch,
        take: &mut dyn FnMut(Scored),
    ) -> Result<()> {
        let count = query_set.queries.len();
        let width = query_set.negatives[0].len() + 1;
        let rows = if self.worker.processor.backend == Backend::Cpu { 2048 } else { 1 << 16 };
        let group = self.rows_that_fit(self.entities.widest()).min(rows).div_ceil(width);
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
            scored.chunks(width).for_each(|scored| take(scored.into()));
        }
        Ok(())
    }

    fn has_embeddings(&self) -> bool {
        true
    }

    fn nearest(
        &self,
        weights: &Weights,
        entity: u32,
        top: usize,
        wanted: Option<&Wanted>,
    ) -> Result<Scored> {
        let ranking = Ranking {
            scorer: &EntityScorer { model: self, weights, probe: Probe::Entity(entity) },
            skipped: &KnownAnswers::listed([[entity]]),
            wanted,
            worker: &self.worker,
        };
        Ok(ranking.top_k(top, self.worker.monitor.watch("searching"))?.concat())
    }

    fn sections(&self, weights: &Weights, names: &Names) -> Result<Vec<Section>> {
        Ok(vec![Section::new("Map", self.map(weights, names)?)])
    }

    fn export_files(&self) -> &'static [&'static str] {
        export::files(self)
    }

    fn export(&self, weights: &Weights, folder: &Path) -> Result<()> {
        self.write_export(weights, folder)
    }
}

impl KgeModel {
    /// The `[ids, dim]` entities as candidates, which is how `export` writes them.
    pub fn embeddings(&self, weights: &Weights, ids: &[u32]) -> Result<Tensor<2>> {
        self.entities.encode(weights, Role::Candidate, ids)
    }

    /// The mean cross-entropy of some of the answers, each against the same random entities.
    pub(super) fn held_out_loss(&self, weights: &Weights, query_set: &QuerySet) -> Result<f64> {
        const QUERIES: usize = 256;
        const NEGATIVES: u64 = 64;
        let key = Key::new(self.data.settings.config.seed).named("validation loss");
        let negatives = (0..NEGATIVES)
            .map(|at| key.at(at).below(self.data.graph.entities.count() as u64) as u32);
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
