//! Link prediction on a knowledge graph, as a [`Task`].

pub mod export;
mod ranking;
pub mod store;

use crate::config::{Config, LossKind};
use crate::error::{Error, Result};
use crate::learner::{Metrics, Task};
use crate::stop::Stop;
use crate::weights::{TableSpec, Tape, Weights};
use burn::tensor::{Bool, Tensor, TensorData};
use graphburn_data::random::Key;
use graphburn_data::triples::{Batch, Graph, Missing, Query, Sampler, Split};
use graphburn_kernels::{Loss, device::Processor};
use graphburn_models::{LinkBatch, LinkModel, Regularization};

/// The indices of the tables.
const ENTITIES: usize = 0;
const RELATIONS: usize = 1;

/// The most floats in one tensor of a step: 2 GiB.
const MAX_STEP_TENSOR: usize = 1 << 29;

/// The graph that `config` names.
pub fn read_graph(config: &Config) -> Result<Graph> {
    match config.data.path.as_path() {
        _ if config.data.is_sample() => {
            Ok(Graph::sample(Graph::SAMPLE_ENTITIES, &config.splitter()))
        }
        path if !path.exists() => Err(Error::in_file(
            path,
            "there is no such file or folder; give your triples with --data",
        )),
        path => Ok(Graph::read(path, &config.data.format(), &config.splitter())?),
    }
}

pub struct LinkTask<'a> {
    graph: &'a Graph,
    config: &'a Config,
    processor: &'a Processor,
    model: LinkModel,
    loss: Loss,
    sampler: Sampler<'a>,
}

impl<'a> LinkTask<'a> {
    pub fn new(graph: &'a Graph, config: &'a Config, processor: &'a Processor) -> Self {
        let Config { model, loss, .. } = config;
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
        Self {
            graph,
            config,
            processor,
            model: LinkModel::new(model.kind.init(model.norm), regularization),
            loss: objective,
            sampler: Sampler::new(graph, config.seed, config.train.batch_size, negatives),
        }
    }

    /// The queries in a step, which a small graph may keep below `train.batch_size`.
    pub fn batch_size(&self) -> usize {
        self.sampler.shape()[0]
    }

    /// Refuses a step that the device has no room for.
    pub fn check_step_size(&self) -> Result<()> {
        let [queries, negatives] = self.sampler.shape();
        let largest = (queries * negatives).max((2 * queries + negatives) * self.config.model.dim);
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

    /// The entity and relation rows of `queries`, and which of them run backwards.
    fn operands(
        &self,
        queries: &[Query],
        mut pull: impl FnMut(usize, &[u32]) -> Tensor<2>,
    ) -> (Tensor<2>, Tensor<2>, Option<Tensor<2, Bool>>) {
        // With reciprocal relations, head queries of relation r have row R + r to themselves.
        let offset =
            if self.config.model.reciprocal { self.graph.relations.count() as u32 } else { 0 };
        let for_head = |query: &Query| query.missing == Missing::Head;
        let (anchors, relations): (Vec<_>, Vec<_>) = queries
            .iter()
            .map(|query| (query.anchor, query.relation + offset * u32::from(for_head(query))))
            .unzip();
        let backwards = (!self.config.model.reciprocal).then(|| {
            let flags = TensorData::new(queries.iter().map(for_head).collect(), [queries.len(), 1]);
            Tensor::from_data(flags, &self.processor.device)
        });
        (pull(ENTITIES, &anchors), pull(RELATIONS, &relations), backwards)
    }
}

impl Task for LinkTask<'_> {
    /// The examples, and the key of the step's dropout.
    type Batch = (Batch, Key);

    fn tables(&self) -> Vec<TableSpec> {
        let model = &self.config.model;
        let (score, init_scale) = (model.kind.init(model.norm), model.init_scale as f32);
        vec![
            TableSpec {
                name: "entities",
                rows: self.graph.entities.count(),
                width: model.dim,
                init_scale,
            },
            TableSpec {
                name: "relations",
                rows: self.graph.relations.count() * if model.reciprocal { 2 } else { 1 },
                width: score.relation_width(model.dim),
                init_scale: if score.has_angles() { std::f32::consts::PI } else { init_scale },
            },
        ]
    }

    fn steps_per_epoch(&self) -> u64 {
        self.sampler.steps_per_epoch()
    }

    fn batch(&self, step: u64) -> Self::Batch {
        (self.sampler.batch(step), Key::new(self.config.seed).named("dropout").at(step))
    }

    fn loss(&self, (batch, dropout): Self::Batch, tape: &mut Tape) -> Tensor<1> {
        let (anchors, relations, backwards) =
            self.operands(&batch.queries, |table, ids| tape.pull(table, ids));
        let (answers, negatives) =
            (tape.pull(ENTITIES, &batch.answers), tape.pull(ENTITIES, &batch.negatives));
        let keys = [0, 1, 2, 3].map(|role| dropout.at(role).bits());
        self.model.forward(
            LinkBatch { anchors, relations, backwards, answers, negatives, keys },
            self.loss,
        )
    }

    fn can_validate(&self) -> bool {
        !self.graph.triples(Split::Valid).is_empty()
    }

    /// Ranks the same sample of the validation triples every time.
    fn validate(&self, weights: &Weights, stop: &Stop) -> Result<Metrics> {
        let (triples, key) =
            (self.graph.triples(Split::Valid), Key::new(self.config.seed).named("validation"));
        let sample = (0..triples.len().min(self.config.eval.max_triples) as u64)
            .map(|index| triples[key.shuffled(index, triples.len() as u64) as usize]);
        self.evaluate(weights, &sample.collect::<Vec<_>>(), |_| stop.check())
    }

    fn merit(&self, metrics: &Metrics) -> f64 {
        let (_mrr, value) = metrics.0[0];
        value
    }
}
