//! Link prediction on a knowledge graph, as a [`Task`].

mod ancestry;
mod entities;
mod export;
mod inheritance;
mod judging;
mod metrics;
mod neighbours;
mod ranking;
pub mod source;
pub mod store;

pub use ancestry::Ancestry;
pub use export::FILES as EXPORT_FILES;
pub use inheritance::inheritance;
pub use judging::{Ensemble, Known, ids};
pub use metrics::{Ranks, RelationMetrics};
pub use ranking::Scored;

use crate::config::{Config, LossKind, Policy, Projection};
use crate::error::{Error, Result};
use crate::eval::Calibration;
use crate::group::{Group, Share, Worker};
use crate::learner::{Metrics, Task, Validation, Watch};
use crate::rows::{Caching, TableSpec};
use crate::tape::Tape;
use crate::weights::Weights;
use burn::tensor::{Bool, Tensor, TensorData};
use entities::{Entities, Role};
use graphburn_data::random::Key;
use graphburn_data::triples::{Graph, Missing, Query, Sampler, SamplerConfig, Split};
use graphburn_kernels::{Loss, device::Processor};
use graphburn_models::{LinkBatch, LinkModel, Regularization};
use std::sync::Arc;

/// The indices of the tables. There is a projection only if there are features.
const ENTITIES: usize = 0;
const RELATIONS: usize = 1;
const PROJECTION: usize = 2;

pub struct LinkTask<'a> {
    graph: &'a Graph,
    config: &'a Config,
    processor: &'a Processor,
    group: &'a Group,
    entities: Entities<'a>,
    model: LinkModel,
    loss: Loss,
    sampler: Sampler<'a>,
}

pub struct Step {
    queries: Vec<Query>,
    /// The ids of the anchors, the answers and the negatives, each with their features.
    entities: [(Vec<u32>, Option<Tensor<2>>); 3],
    /// The part of the step's queries that these are.
    weight: f32,
    /// The keys of the queries' own rows, and of the negatives, which all workers share.
    dropout: [Key; 2],
}

impl<'a> LinkTask<'a> {
    pub fn new(graph: &'a Graph, config: &'a Config, worker: &'a Worker) -> Self {
        let Worker { processor, group, .. } = worker;
        let Config { model, loss, train, .. } = config;
        let (entities, margin, temperature) =
            (graph.entities.count(), loss.margin as f32, loss.temperature as f32);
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
            batch_size: train.batch_size,
            queries: train.queries,
            sampling: train.sampling,
            negatives,
            answer_negatives: loss.answer_negatives,
        };
        Self {
            graph,
            config,
            processor,
            group,
            entities: Entities::new(graph, config, &processor.device),
            model: LinkModel::new(model.score(), regularization),
            loss: objective,
            sampler: sampler.init(graph),
        }
    }

    /// The queries in a step, which a small graph may keep below `train.batch_size`.
    pub fn batch_size(&self) -> usize {
        self.sampler.shape()[0]
    }

    /// Refuses a step that the device has no room for.
    pub fn check_step_size(&self) -> Result<()> {
        let [queries, negatives] = self.sampler.shape();
        let predicts_relations = self.config.loss.relation_prediction > 0.0;
        let rivals =
            negatives.max(2 * self.graph.relations.count() * usize::from(predicts_relations));
        let largest = (queries * rivals).max((2 * queries + negatives) * self.entities.widest());
        let step = format!("a step of {queries} queries and {negatives} negatives");
        let advice = "lower train.batch_size, or sample fewer loss.negatives";
        crate::placement::require_tensor(self.processor, largest, &step, advice)
    }

    /// The relation rows of `queries`, and which of them run backwards.
    fn relations(&self, queries: &[Query]) -> (Vec<u32>, Option<Tensor<2, Bool>>) {
        // With reciprocal relations, head queries of relation r have row R + r to themselves.
        let offset =
            if self.config.model.reciprocal { self.graph.relations.count() as u32 } else { 0 };
        let for_head = |query: &Query| query.missing == Missing::Head;
        let rows = queries.iter().map(|query| query.relation + offset * u32::from(for_head(query)));
        let backwards = (offset == 0 && queries.iter().any(for_head)).then(|| {
            let flags = TensorData::new(queries.iter().map(for_head).collect(), [queries.len(), 1]);
            Tensor::from_data(flags, &self.processor.device)
        });
        (rows.collect(), backwards)
    }
}

fn anchors(queries: &[Query]) -> Vec<u32> {
    queries.iter().map(|query| query.anchor).collect()
}

impl Task for LinkTask<'_> {
    type Batch = Step;

    fn tables(&self) -> Vec<TableSpec> {
        let (model, [queries, negatives]) = (&self.config.model, self.sampler.shape());
        let (score, init_scale) = (model.score(), model.init_scale as f32);
        let entities = TableSpec {
            rows_per_step: Some(2 * queries + negatives),
            // Against all entities, every worker would pull the whole table at every step.
            is_sharded: !matches!(self.loss, Loss::OneVsAll),
            ..TableSpec::small("entities", [self.graph.entities.count(), model.dim], init_scale)
        };
        let rows = self.graph.relations.count() * if model.reciprocal { 2 } else { 1 };
        let spread = if score.has_angles() { std::f32::consts::PI } else { init_scale };
        let relations =
            TableSpec::small("relations", [rows, score.relation_width(model.dim)], spread);
        let projection = self.graph.features.as_ref().map(|features| {
            let rows = model.dim * if model.projection == Projection::Separate { 2 } else { 1 };
            let width = features.shape()[1];
            TableSpec::small("projection", [rows, width], init_scale / (width as f32).sqrt())
        });
        [entities, relations].into_iter().chain(projection).collect()
    }

    fn steps_per_epoch(&self) -> u64 {
        self.sampler.steps_per_epoch()
    }

    fn batch(&self, step: u64) -> Result<Step> {
        let batch = self.sampler.batch(step);
        // A query goes to its anchor's owner (Cattaneo et al. 2022), and so only candidates travel.
        let share = Share { owners: self.group.size, rank: self.group.rank };
        let all = batch.queries.iter().copied().zip(batch.answers.iter().copied());
        let mut own: Vec<_> = all.clone().filter(|(query, _)| share.owns(query.anchor)).collect();
        let weight = own.len() as f32 / batch.queries.len() as f32;
        // A worker with none takes one that counts for nothing, and so keeps in step.
        own.extend(all.take(usize::from(own.is_empty())));
        let (queries, answers): (Vec<_>, _) = own.into_iter().unzip();
        let dropout = Key::new(self.config.seed).named("dropout").at(step);
        let ids = [anchors(&queries), answers, batch.negatives];
        let all = ids.concat();
        self.entities.prefetch_features(&all);
        let [anchors, answers, negatives] =
            ids.map(|ids| self.entities.step_features(&ids).map(|features| (ids, features)));
        self.entities.observe(&all)?;
        Ok(Step {
            queries,
            entities: [anchors?, answers?, negatives?],
            weight,
            dropout: [self.group.own_key(dropout), dropout],
        })
    }

    fn prefetch(&self, step: &Step, weights: &Weights) {
        weights
            .table(ENTITIES)
            .prefetch(&step.entities.each_ref().map(|(ids, _)| &ids[..]).concat());
    }

    fn loss(&self, step: Step, tape: &mut Tape) -> Result<Tensor<1>> {
        let Step {
            queries,
            entities: [anchors, answers, negatives],
            weight,
            dropout: [own, shared],
        } = step;
        let mut penalties = Vec::new();
        let mut encode =
            |role, (ids, features): (Vec<u32>, _), key, weight: f32| -> Result<Tensor<2>> {
                let (rows, penalty) = self.entities.train(tape, role, &ids, features, key)?;
                penalties.extend(penalty.map(|penalty| penalty * weight));
                Ok(rows)
            };
        let anchors = encode(Role::Anchor, anchors, own.at(4), weight.ceil())?;
        let answers = encode(Role::Candidate, answers, own.at(5), weight.ceil())?;
        let negatives =
            encode(Role::Candidate, negatives, shared.at(6), 1.0 / self.group.size as f32)?;
        let (relations, backwards) = self.relations(&queries);
        let relations = tape.pull(RELATIONS, &relations)?;
        let keys = [own.at(0), own.at(1), own.at(2), shared.at(3)].map(Key::bits);
        let batch = LinkBatch { anchors, relations, backwards, answers, negatives, keys };
        if self.config.loss.relation_prediction > 0.0 {
            let loss = self.model.relation_loss(&batch, tape.whole(RELATIONS, 0.0)?);
            penalties.push(loss * (self.config.loss.relation_prediction as f32 * weight));
        }
        Ok(penalties.into_iter().fold(self.model.forward(batch, self.loss) * weight, Tensor::add))
    }

    /// How often steps with a seed of their own use each entity, and how many triples it has.
    fn heat(&self, policy: Policy) -> Result<Vec<[u32; 2]>> {
        /// An epoch of the largest graphs would take hours.
        const MAX_STEPS: u64 = 2000;
        let mut heat = vec![[0u32; 2]; self.graph.entities.count()];
        let mut warm =
            |id: u32, by: usize| heat[id as usize][by] = heat[id as usize][by].saturating_add(1);
        self.graph
            .triples(Split::Train)
            .iter()
            .for_each(|[head, _, tail]| [head, tail].into_iter().for_each(|id| warm(id, 1)));
        // Steps that no run reaches are a random stream of their own.
        let first = u64::from(u32::MAX) * self.steps_per_epoch();
        for step in
            0..if policy == Policy::Presample { self.steps_per_epoch().min(MAX_STEPS) } else { 0 }
        {
            let batch = self.sampler.batch(first + step);
            // Uniform negatives would only add noise.
            anchors(&batch.queries).into_iter().chain(batch.answers).for_each(|id| warm(id, 0));
        }
        Ok(heat)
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
            true => Err(Error::in_file(&self.config.data.path, cause)),
            false => Ok(()),
        }
    }

    /// Ranks the same sample of the validation triples every time.
    fn validate(&self, weights: &Weights, watch: impl Watch) -> Result<Validation> {
        let exam = self.exam("valid", Some(self.config.eval.max_triples))?;
        Ok(Validation {
            metrics: self.evaluate(weights, &exam, Known::Excluded, watch)?,
            loss: self.held_out_loss(weights, &exam)?,
            calibration: Calibration::default(),
        })
    }

    fn assess(
        &self,
        weights: &Weights,
        split: Split,
        watch: impl Watch,
    ) -> Result<Option<Metrics>> {
        let evaluate = || {
            let exam = self.exam(split.name(), Some(self.most_final_triples()))?;
            self.evaluate(weights, &exam, Known::Excluded, watch)
        };
        (!self.graph.triples(split).is_empty()).then(evaluate).transpose()
    }
}
