//! The model of one worker, and the steps that train it.

use super::entities::{Entities, Role};
use super::settings::{LossKind, Projection};
use super::{ENTITIES, KgeData, RELATIONS, Settings};
use crate::cluster::Worker;
use crate::config::Policy;
use crate::error::Result;
use crate::eval::{Calibration, Metrics, Validation};
use crate::observer::Watch;
use crate::store::{Caching, Popularity, TableSpec, Weights, require_tensor};
use crate::task::triples::{TripleData, TripleModel};
use graphburn_kernels::split_rows;

use crate::train::{Batch, Objective, Tape};
use burn::tensor::{Bool, Tensor, TensorData};
use graphburn_data::random::Key;
use graphburn_data::triples::{self, Missing, Query, Sampler, SamplerConfig, Split};
use graphburn_kernels::{Loss, LossSum};
use graphburn_models::{DropoutKeys, LinkBatch, LinkModel, Regularization};
use std::sync::Arc;

pub struct KgeModel {
    pub(super) data: TripleData,
    pub(super) settings: Settings,
    pub(super) worker: Worker,
    pub(super) entities: Entities,
    pub(super) link: LinkModel,
    loss: Loss,
    sampler: Sampler,
}

/// One worker's part of a step.
struct Step {
    queries: Vec<Query>,
    /// How many equal groups they form.
    groups: usize,
    /// The anchors, then the answers, and then the negatives of each group.
    ids: Vec<u32>,
    /// `[ids, features]`, if they were fetched ahead.
    features: Option<Tensor<2>>,
    /// False if the worker has no query, and takes some that count for nothing to keep in step.
    counts: bool,
    dropout: Key,
}

impl KgeModel {
    pub fn new(KgeData { settings, triples, .. }: &KgeData, worker: &Worker) -> Self {
        let Settings { model, loss, .. } = settings;
        let config = &triples.settings.config;
        let graph = &triples.graph;
        let entities = graph.entities.count();
        let margin = loss.margin as f32;
        let temperature = loss.temperature as f32;
        let (objective, negatives) = match loss.kind {
            LossKind::LogSigmoid => {
                (Loss::LogSigmoid { margin, temperature }, Some(loss.negatives))
            }
            LossKind::Margin => (Loss::Margin { margin, temperature }, Some(loss.negatives)),
            LossKind::SampledSoftmax if loss.negatives < entities => {
                let correction = ((entities - 1) as f64 / loss.negatives as f64).ln() as f32;
                (Loss::SampledSoftmax { correction }, Some(loss.negatives))
            }
            // With that few entities, the softmax that sampling estimates is cheaper to get exactly.
            LossKind::SampledSoftmax | LossKind::OneVsAll => (Loss::OneVsAll, None),
        };
        let regularization = Regularization {
            entity_dropout: model.dropout as f32,
            relation_dropout: model.relation_dropout.unwrap_or(model.dropout) as f32,
            n3: loss.n3 as f32,
        };
        let sampler = SamplerConfig {
            seed: config.seed,
            batch_size: config.train.batch_size,
            queries: settings.queries,
            sampling: settings.sampling,
            group_size: loss.group_size,
            negatives,
            answer_negatives: loss.answer_negatives,
        };
        Self {
            data: triples.for_worker(),
            settings: settings.clone(),
            worker: worker.clone(),
            entities: Entities::new(graph, settings, &worker.processor),
            link: LinkModel::new(model.score.clone(), regularization),
            loss: objective,
            sampler: sampler.init(graph.clone()),
        }
    }

    /// The queries in a step, which a small graph may keep below `train.batch_size`.
    pub fn batch_size(&self) -> usize {
        self.sampler.shape()[0]
    }

    /// The entities that a step of all workers pulls, with repeats.
    fn rows_per_step(&self) -> usize {
        let [queries, negatives] = self.sampler.shape();
        2 * queries + self.sampler.groups() * negatives
    }

    /// Refuses a step that the device has no room for.
    pub fn check_step_size(&self) -> Result<()> {
        let [queries, negatives] = self.sampler.shape();
        let predicts_relations = self.settings.loss.relation_prediction > 0.0;
        let candidates =
            negatives.max(2 * self.data.graph.relations.count() * usize::from(predicts_relations));
        let largest = (queries * candidates).max(self.rows_per_step() * self.entities.widest());
        let step = format!("a step of {queries} queries and {negatives} negatives");
        let advice = "lower train.batch_size, or sample fewer loss.negatives";
        require_tensor(&self.worker.processor, largest, &step, advice)
    }

    /// The relation rows of `queries`, and which of them run backwards.
    pub(super) fn relations(&self, queries: &[Query]) -> (Vec<u32>, Option<Tensor<2, Bool>>) {
        // With reciprocal relations, head queries of relation r have row R + r to themselves.
        let offset = if self.settings.model.reciprocal {
            self.data.graph.relations.count() as u32
        } else {
            0
        };
        let for_head = |query: &Query| query.missing == Missing::Head;
        let rows = queries.iter().map(|query| query.relation + offset * u32::from(for_head(query)));
        let backwards = (offset == 0 && queries.iter().any(for_head)).then(|| {
            let flags = TensorData::new(queries.iter().map(for_head).collect(), [queries.len(), 1]);
            Tensor::from_data(flags, &self.worker.processor.device)
        });
        (rows.collect(), backwards)
    }

    /// This worker's queries and answers of a batch, its negatives, and how many groups those are for.
    fn own_part(&self, batch: triples::Batch) -> (triples::Batch, usize) {
        let group = &self.worker.group;
        let groups = self.sampler.groups();
        if groups > 1 {
            let own = group.own_range(groups);
            let part = |len: usize| len / groups * own.start..len / groups * own.end;
            let triples::Batch { queries, answers, negatives } = batch;
            let batch = triples::Batch {
                queries: queries[part(queries.len())].into(),
                answers: answers[part(answers.len())].into(),
                negatives: negatives[part(negatives.len())].into(),
            };
            return (batch, own.len());
        }
        // A query goes to its anchor's owner (Cattaneo et al. 2022), and so only candidates travel.
        let all = batch.queries.into_iter().zip(batch.answers);
        let (queries, answers) = all.filter(|(query, _)| group.share().owns(query.anchor)).unzip();
        (triples::Batch { queries, answers, ..batch }, 1)
    }

    fn step_loss(&self, step: Step, tape: &mut Tape) -> Result<LossSum> {
        let Step { queries, groups, ids, features, counts, dropout } = step;
        let features =
            features.map_or_else(|| self.entities.step_features(&ids), |ready| Ok(Some(ready)))?;
        let group = &self.worker.group;
        let own = group.own_key(dropout);
        let counted = f32::from(counts);
        // The negatives of one group are those of every worker, with the same dropout.
        let (of_negatives, negatives_weight) = match self.sampler.groups() {
            1 => (dropout, 1.0 / group.size as f32),
            _ => (own, counted),
        };
        let tables = 2 + usize::from(features.is_some());
        for (table, &factor) in self.settings.rate_factors[..tables].iter().enumerate() {
            tape.scale_rate(table, factor as f32);
        }

        let lens = [queries.len(), queries.len(), ids.len() - 2 * queries.len()];
        let [anchors, answers, negatives] = tape.pull_parts(ENTITIES, &ids, lens)?;
        let mut features = features.into_iter().flat_map(|features| split_rows(features, lens));
        let mut sum = LossSum::default();
        let mut encode = |role, rows, key, weight| -> Result<Tensor<2>> {
            let (rows, penalty) =
                self.entities.train(tape, role, rows, features.next(), key, weight)?;
            sum.add(penalty);
            Ok(rows)
        };
        let anchors = encode(Role::Anchor, anchors, own.at(4), counted)?;
        let answers = encode(Role::Candidate, answers, own.at(5), counted)?;
        let negatives = encode(Role::Candidate, negatives, of_negatives.at(6), negatives_weight)?;
        let (relations, backwards) = self.relations(&queries);
        let relations = tape.pull(RELATIONS, &relations)?;
        let keys = DropoutKeys {
            anchors: own.at(0).bits(),
            relations: own.at(1).bits(),
            answers: own.at(2).bits(),
            negatives: of_negatives.at(3).bits(),
        };
        let batch = LinkBatch { anchors, relations, backwards, answers, negatives, groups, keys };
        let weight = counted / self.batch_size() as f32;
        let relation_prediction = self.settings.loss.relation_prediction as f32;
        if relation_prediction > 0.0 {
            let all = tape.whole(RELATIONS, 0.0)?;
            sum.add(self.link.relation_loss(&batch, all, relation_prediction * weight));
        }
        sum.add(self.link.forward(batch, self.loss, weight));
        Ok(sum)
    }
}

pub(super) fn anchors(queries: &[Query]) -> Vec<u32> {
    queries.iter().map(|query| query.anchor).collect()
}

impl Objective for KgeModel {
    fn tables(&self) -> Vec<TableSpec> {
        let model = &self.settings.model;
        let dim = self.data.settings.config.dim;
        let score = &model.score;
        let init_scale = model.init_scale as f32;
        let entities = TableSpec {
            rows_per_step: Some(self.rows_per_step()),
            // Against all entities, every worker would pull the whole table at every step.
            is_sharded: !matches!(self.loss, Loss::OneVsAll),
            ..TableSpec::small("entities", [self.data.graph.entities.count(), dim], init_scale)
        };
        let rows = self.data.graph.relations.count() * if model.reciprocal { 2 } else { 1 };
        let spread = if score.has_angles() {
            model.init_angle.unwrap_or(std::f64::consts::PI) as f32
        } else {
            init_scale
        };
        let relations = TableSpec::small("relations", [rows, score.relation_width(dim)], spread);
        let projection = self.data.graph.features.as_ref().map(|features| {
            let rows = dim * if model.projection == Projection::Separate { 2 } else { 1 };
            let width = features.shape()[1];
            TableSpec::small("projection", [rows, width], init_scale / (width as f32).sqrt())
        });
        [entities, relations].into_iter().chain(projection).collect()
    }

    fn steps_per_epoch(&self) -> u64 {
        self.sampler.steps_per_epoch()
    }

    fn step_floats(&self) -> usize {
        let [queries, negatives] = self.sampler.shape();
        // A row's values and gradients, and its staged forms; its features in the batches that wait.
        let per_row = 12 * self.data.settings.config.dim + 4 * self.entities.feature_width();
        let has_one_group = self.sampler.groups() == 1;
        let shared = if has_one_group { negatives } else { 0 };
        let own = (self.rows_per_step() - shared) * per_row + 2 * queries * negatives;
        own / self.worker.group.size + shared * per_row
    }

    fn batch(&self, step: u64) -> Result<Batch<'_>> {
        let all = self.sampler.batch(step);
        let stand_in = triples::Batch {
            queries: all.queries[..1].into(),
            answers: all.answers[..1].into(),
            negatives: all.negatives[..self.sampler.shape()[1]].into(),
        };
        let own = self.own_part(all);
        let counts = !own.0.queries.is_empty();
        let (triples::Batch { queries, answers, negatives }, groups) =
            if counts { own } else { (stand_in, 1) };
        let ids = [anchors(&queries), answers, negatives].concat();
        let mut features = None;
        if self.entities.fetches_ahead() {
            self.entities.prefetch_features(&ids);
            features = self.entities.step_features(&ids)?;
        }
        let step = Step {
            queries,
            groups,
            features,
            ids: ids.clone(),
            counts,
            dropout: Key::new(self.data.settings.config.seed).named("dropout").at(step),
        };
        Ok(Batch::new(|tape| self.step_loss(step, tape)).prefetching(ENTITIES, ids))
    }

    fn pulls_features(&self) -> bool {
        self.entities.feature_width() > 0
    }

    /// How often steps with a seed of their own use each entity, and how many triples it has.
    fn popularity(&self, policy: Policy) -> Result<Vec<Popularity>> {
        /// An epoch of the largest graphs would take hours.
        const MAX_STEPS: u64 = 2000;
        let mut popularity = vec![Popularity::default(); self.data.graph.entities.count()];
        for [head, _, tail] in self.data.graph.triples(Split::Train).iter() {
            for id in [head, tail] {
                let degree = &mut popularity[id as usize].degree;
                *degree = degree.saturating_add(1);
            }
        }
        if policy != Policy::Presample {
            return Ok(popularity);
        }
        // Steps that no run reaches are a random stream of their own.
        let first = u64::from(u32::MAX) * self.steps_per_epoch();
        for step in 0..self.steps_per_epoch().min(MAX_STEPS) {
            let batch = self.sampler.batch(first + step);
            // Uniform negatives would only add noise.
            for id in anchors(&batch.queries).into_iter().chain(batch.answers) {
                popularity[id as usize].accesses += 1;
            }
        }
        Ok(popularity)
    }

    fn cache(&self, caching: &Arc<Caching>) -> Result<()> {
        self.entities.cache(caching)
    }

    fn can_validate(&self) -> bool {
        self.data.can_validate()
    }

    fn require_metric(&self, split: Split) -> Result<()> {
        self.data.require_metric(split)
    }

    fn validate(&self, weights: &Weights, watch: &mut dyn Watch) -> Result<Validation> {
        let query_set = self.data.validation_set()?;
        Ok(Validation {
            metrics: <dyn TripleModel>::evaluate(
                self,
                weights,
                &query_set,
                &self.data.focus,
                watch,
            )?,
            loss: self.held_out_loss(weights, &query_set)?,
            calibration: Calibration::default(),
        })
    }

    fn assess(
        &self,
        weights: &Weights,
        split: Split,
        watch: &mut dyn Watch,
    ) -> Result<Option<Metrics>> {
        <dyn TripleModel>::final_metrics(self, weights, split, watch)
    }
}
