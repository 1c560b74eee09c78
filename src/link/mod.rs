//! Link prediction on a knowledge graph, as a [`Task`].

mod entities;
mod export;
mod judging;
mod ranking;
pub mod source;
pub mod store;

pub use judging::{Ensemble, Known, ids, list_metrics};

use crate::config::{Config, LossKind, Projection};
use crate::error::{Error, Result};
use crate::learner::{Metrics, Task, Watch};
use crate::rows::{PackedRows, TableSpec};
use crate::weights::{Tape, Weights};
use burn::tensor::{Bool, Tensor, TensorData};
use entities::{Entities, Role};
use graphburn_data::random::Key;
use graphburn_data::triples::{Graph, Missing, Query, Sampler, SamplerConfig, Split};
use graphburn_kernels::{Loss, device::Processor};
use graphburn_models::{LinkBatch, LinkModel, Regularization};

/// The indices of the tables. There is a projection only if there are features.
const ENTITIES: usize = 0;
const RELATIONS: usize = 1;
const PROJECTION: usize = 2;

/// The most floats in one tensor of a step: 2 GiB.
const MAX_STEP_TENSOR: usize = 1 << 29;

pub struct LinkTask<'a> {
    graph: &'a Graph,
    config: &'a Config,
    processor: &'a Processor,
    entities: Entities<'a>,
    model: LinkModel,
    loss: Loss,
    sampler: Sampler<'a>,
}

pub struct Step {
    queries: Vec<Query>,
    /// The ids of the anchors, the answers and the negatives, each with their features.
    entities: [(Vec<u32>, Option<Tensor<2>>); 3],
    dropout: Key,
}

impl<'a> LinkTask<'a> {
    pub fn new(graph: &'a Graph, config: &'a Config, processor: &'a Processor) -> Self {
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
            entities: Entities::new(graph, config, &processor.device),
            model: LinkModel::new(model.kind.init(model.norm), regularization),
            loss: objective,
            sampler: sampler.init(graph),
        }
    }

    /// The tables of step 0.
    pub fn untouched(&self) -> Vec<PackedRows> {
        let table = |spec| PackedRows::untouched(spec, self.config, &self.processor.device);
        self.tables().iter().map(table).collect()
    }

    /// The queries in a step, which a small graph may keep below `train.batch_size`.
    pub fn batch_size(&self) -> usize {
        self.sampler.shape()[0]
    }

    /// Refuses a step that the device has no room for.
    pub fn check_step_size(&self) -> Result<()> {
        let [queries, negatives] = self.sampler.shape();
        let largest = (queries * negatives).max((2 * queries + negatives) * self.entities.widest());
        let limit = self.processor.max_tensor_len.min(MAX_STEP_TENSOR);
        if largest > limit {
            let [largest, limit] = [largest, limit].map(|floats| floats >> 18);
            return Err(Error::Input(format!(
                "a step of {queries} queries and {negatives} negatives needs a tensor of {largest} MiB, and \
                 the limit here is {limit} MiB; lower train.batch_size, or sample fewer loss.negatives"
            )));
        }
        Ok(())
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
        let (score, init_scale) = (model.kind.init(model.norm), model.init_scale as f32);
        let entities = TableSpec {
            name: "entities",
            rows: self.graph.entities.count(),
            width: model.dim,
            init_scale,
            rows_per_step: Some(2 * queries + negatives),
        };
        let relations = TableSpec {
            name: "relations",
            rows: self.graph.relations.count() * if model.reciprocal { 2 } else { 1 },
            width: score.relation_width(model.dim),
            init_scale: if score.has_angles() { std::f32::consts::PI } else { init_scale },
            rows_per_step: None,
        };
        let projection = self.graph.features.as_ref().map(|features| TableSpec {
            name: "projection",
            rows: model.dim * if model.projection == Projection::Separate { 2 } else { 1 },
            width: features.shape()[1],
            init_scale: init_scale / (features.shape()[1] as f32).sqrt(),
            rows_per_step: None,
        });
        [entities, relations].into_iter().chain(projection).collect()
    }

    fn steps_per_epoch(&self) -> u64 {
        self.sampler.steps_per_epoch()
    }

    fn batch(&self, step: u64) -> Result<Step> {
        let batch = self.sampler.batch(step);
        let ids = [anchors(&batch.queries), batch.answers, batch.negatives];
        self.entities.prefetch_features(&ids.concat());
        let [anchors, answers, negatives] =
            ids.map(|ids| self.entities.features(&ids).map(|features| (ids, features)));
        Ok(Step {
            queries: batch.queries,
            entities: [anchors?, answers?, negatives?],
            dropout: Key::new(self.config.seed).named("dropout").at(step),
        })
    }

    fn prefetch(&self, step: &Step, weights: &Weights) {
        weights
            .table(ENTITIES)
            .prefetch(&step.entities.each_ref().map(|(ids, _)| &ids[..]).concat());
    }

    fn loss(&self, step: Step, tape: &mut Tape) -> Result<Tensor<1>> {
        let Step { queries, entities: [anchors, answers, negatives], dropout } = step;
        let mut penalties = Vec::new();
        let mut encode = |role, (ids, features): (Vec<u32>, _), key| -> Result<Tensor<2>> {
            let (rows, penalty) =
                self.entities.train(tape, role, &ids, features, dropout.at(key))?;
            penalties.extend(penalty);
            Ok(rows)
        };
        let anchors = encode(Role::Anchor, anchors, 4)?;
        let answers = encode(Role::Candidate, answers, 5)?;
        let negatives = encode(Role::Candidate, negatives, 6)?;
        let (relations, backwards) = self.relations(&queries);
        let relations = tape.pull(RELATIONS, &relations)?;
        let keys = [0, 1, 2, 3].map(|role| dropout.at(role).bits());
        let batch = LinkBatch { anchors, relations, backwards, answers, negatives, keys };
        Ok(penalties.into_iter().fold(self.model.forward(batch, self.loss), Tensor::add))
    }

    fn can_validate(&self) -> bool {
        !self.graph.triples(Split::Valid).is_empty()
    }

    /// Ranks the same sample of the validation triples every time.
    fn validate(&self, weights: &Weights, watch: impl Watch) -> Result<Metrics> {
        let exam = self.exam("valid", Some(self.config.eval.max_triples))?;
        self.evaluate(weights, &exam, Known::Excluded, watch)
    }

    fn merit(&self, metrics: &Metrics) -> f64 {
        let (_mrr, value) = metrics.values[0];
        value
    }
}
