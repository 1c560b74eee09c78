//! The model of one worker, and the steps that train it.

use super::entities::{Entities, Role};
use super::settings::{LossKind, Projection};
use super::{ENTITIES, KgeData, RELATIONS, Settings};
use crate::cluster::Worker;
use crate::config::Policy;
use crate::error::{Error, Result};
use crate::eval::{Calibration, Metrics, Validation};
use crate::observer::Watch;
use crate::store::{Caching, Popularity, TableSpec, Weights, require_tensor};
use crate::task::Known;
use crate::train::{Batch, Objective, Tape};
use burn::tensor::{Bool, Tensor, TensorData};
use graphburn_data::random::Key;
use graphburn_data::triples::{Graph, Metagraphs, Missing, Query, Sampler, SamplerConfig, Split};
use graphburn_kernels::Loss;
use graphburn_models::{DropoutKeys, LinkBatch, LinkModel, Regularization};
use std::sync::Arc;

pub struct KgeModel {
    pub(super) graph: Arc<Graph>,
    pub(super) metagraphs: Option<Arc<Metagraphs>>,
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
    anchors: StepEntities,
    answers: StepEntities,
    negatives: StepEntities,
    /// The part of the step's queries that these are.
    weight: f32,
    /// Decides the dropout of the negatives, which all workers share.
    dropout: Key,
}

struct StepEntities {
    ids: Vec<u32>,
    /// `[ids, features]`
    features: Option<Tensor<2>>,
}

impl KgeModel {
    pub fn new(KgeData { settings, graph, metagraphs, .. }: &KgeData, worker: &Worker) -> Self {
        let Settings { config, model, loss, .. } = settings;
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
            negatives,
            answer_negatives: loss.answer_negatives,
        };
        Self {
            graph: graph.clone(),
            metagraphs: metagraphs.clone(),
            settings: settings.clone(),
            worker: worker.clone(),
            entities: Entities::new(graph, settings, &worker.processor.device),
            link: LinkModel::new(model.score.clone(), regularization),
            loss: objective,
            sampler: sampler.init(graph.clone()),
        }
    }

    /// The queries in a step, which a small graph may keep below `train.batch_size`.
    pub fn batch_size(&self) -> usize {
        self.sampler.shape()[0]
    }

    /// Refuses a step that the device has no room for.
    pub fn check_step_size(&self) -> Result<()> {
        let [queries, negatives] = self.sampler.shape();
        let predicts_relations = self.settings.loss.relation_prediction > 0.0;
        let candidates =
            negatives.max(2 * self.graph.relations.count() * usize::from(predicts_relations));
        let largest =
            (queries * candidates).max((2 * queries + negatives) * self.entities.widest());
        let step = format!("a step of {queries} queries and {negatives} negatives");
        let advice = "lower train.batch_size, or sample fewer loss.negatives";
        require_tensor(&self.worker.processor, largest, &step, advice)
    }

    /// The relation rows of `queries`, and which of them run backwards.
    pub(super) fn relations(&self, queries: &[Query]) -> (Vec<u32>, Option<Tensor<2, Bool>>) {
        // With reciprocal relations, head queries of relation r have row R + r to themselves.
        let offset =
            if self.settings.model.reciprocal { self.graph.relations.count() as u32 } else { 0 };
        let for_head = |query: &Query| query.missing == Missing::Head;
        let rows = queries.iter().map(|query| query.relation + offset * u32::from(for_head(query)));
        let backwards = (offset == 0 && queries.iter().any(for_head)).then(|| {
            let flags = TensorData::new(queries.iter().map(for_head).collect(), [queries.len(), 1]);
            Tensor::from_data(flags, &self.worker.processor.device)
        });
        (rows.collect(), backwards)
    }

    fn step_loss(&self, step: Step, tape: &mut Tape) -> Result<Tensor<1>> {
        let Step { queries, anchors, answers, negatives, weight, dropout: shared } = step;
        let group = &self.worker.group;
        let own = group.own_key(shared);
        let mut penalties = Vec::new();
        let mut encode =
            |role, StepEntities { ids, features }, key, weight: f32| -> Result<Tensor<2>> {
                let (rows, penalty) = self.entities.train(tape, role, &ids, features, key)?;
                penalties.extend(penalty.map(|penalty| penalty * weight));
                Ok(rows)
            };
        let anchors = encode(Role::Anchor, anchors, own.at(4), weight.ceil())?;
        let answers = encode(Role::Candidate, answers, own.at(5), weight.ceil())?;
        let negatives = encode(Role::Candidate, negatives, shared.at(6), 1.0 / group.size as f32)?;
        let (relations, backwards) = self.relations(&queries);
        let relations = tape.pull(RELATIONS, &relations)?;
        let keys = DropoutKeys {
            anchors: own.at(0).bits(),
            relations: own.at(1).bits(),
            answers: own.at(2).bits(),
            negatives: shared.at(3).bits(),
        };
        let batch = LinkBatch { anchors, relations, backwards, answers, negatives, keys };
        let relation_prediction = self.settings.loss.relation_prediction;
        if relation_prediction > 0.0 {
            let loss = self.link.relation_loss(&batch, tape.whole(RELATIONS, 0.0)?);
            penalties.push(loss * (relation_prediction as f32 * weight));
        }
        Ok(penalties.into_iter().fold(self.link.forward(batch, self.loss) * weight, Tensor::add))
    }
}

pub(super) fn anchors(queries: &[Query]) -> Vec<u32> {
    queries.iter().map(|query| query.anchor).collect()
}

impl Objective for KgeModel {
    fn tables(&self) -> Vec<TableSpec> {
        let model = &self.settings.model;
        let [queries, negatives] = self.sampler.shape();
        let dim = self.settings.config.dim;
        let score = &model.score;
        let init_scale = model.init_scale as f32;
        let entities = TableSpec {
            rows_per_step: Some(2 * queries + negatives),
            // Against all entities, every worker would pull the whole table at every step.
            is_sharded: !matches!(self.loss, Loss::OneVsAll),
            ..TableSpec::small("entities", [self.graph.entities.count(), dim], init_scale)
        };
        let rows = self.graph.relations.count() * if model.reciprocal { 2 } else { 1 };
        let spread = if score.has_angles() { std::f32::consts::PI } else { init_scale };
        let relations = TableSpec::small("relations", [rows, score.relation_width(dim)], spread);
        let projection = self.graph.features.as_ref().map(|features| {
            let rows = dim * if model.projection == Projection::Separate { 2 } else { 1 };
            let width = features.shape()[1];
            TableSpec::small("projection", [rows, width], init_scale / (width as f32).sqrt())
        });
        [entities, relations].into_iter().chain(projection).collect()
    }

    fn steps_per_epoch(&self) -> u64 {
        self.sampler.steps_per_epoch()
    }

    fn batch(&self, step: u64) -> Result<Batch<'_>> {
        let batch = self.sampler.batch(step);
        // A query goes to its anchor's owner (Cattaneo et al. 2022), and so only candidates travel.
        let share = self.worker.group.share();
        let all = batch.queries.iter().copied().zip(batch.answers.iter().copied());
        let mut own: Vec<_> = all.clone().filter(|(query, _)| share.owns(query.anchor)).collect();
        let weight = own.len() as f32 / batch.queries.len() as f32;
        // A worker with none takes one that counts for nothing, and so keeps in step.
        own.extend(all.take(usize::from(own.is_empty())));
        let (queries, answers): (Vec<_>, _) = own.into_iter().unzip();
        let dropout = Key::new(self.settings.config.seed).named("dropout").at(step);
        let ids = [anchors(&queries), answers, batch.negatives];
        let all = ids.concat();
        self.entities.prefetch_features(&all);
        let [anchors, answers, negatives] = ids.map(|ids| {
            self.entities.step_features(&ids).map(|features| StepEntities { ids, features })
        });
        self.entities.observe(&all)?;
        let step = Step {
            queries,
            anchors: anchors?,
            answers: answers?,
            negatives: negatives?,
            weight,
            dropout,
        };
        Ok(Batch::new(|tape| self.step_loss(step, tape)).prefetching(ENTITIES, all))
    }

    /// How often steps with a seed of their own use each entity, and how many triples it has.
    fn popularity(&self, policy: Policy) -> Result<Vec<Popularity>> {
        /// An epoch of the largest graphs would take hours.
        const MAX_STEPS: u64 = 2000;
        let mut popularity = vec![Popularity::default(); self.graph.entities.count()];
        for [head, _, tail] in self.graph.triples(Split::Train).iter() {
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
        !self.graph.triples(Split::Valid).is_empty()
    }

    fn require_metric(&self, split: Split) -> Result<()> {
        let cause = "the valid split is empty; fill or remove its file or mask, or set eval.enabled = false";
        match split == Split::Valid && self.graph.declares_valid && !self.can_validate() {
            true => Err(Error::in_file(&self.settings.config.data.path, cause)),
            false => Ok(()),
        }
    }

    /// Ranks the same sample of the validation triples every time.
    fn validate(&self, weights: &Weights, watch: &mut dyn Watch) -> Result<Validation> {
        let query_set = self.query_set("valid", Some(self.settings.max_triples))?;
        Ok(Validation {
            metrics: self.evaluate(weights, &query_set, Known::Excluded, watch)?,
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
        let evaluate = || {
            let query_set = self.query_set(split.name(), Some(self.most_final_triples()))?;
            self.evaluate(weights, &query_set, Known::Excluded, watch)
        };
        (!self.graph.triples(split).is_empty()).then(evaluate).transpose()
    }
}
