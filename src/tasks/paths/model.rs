//! The model of one worker, and the steps that train it.

use super::PathData;
use super::settings::Hide;
use crate::cluster::Worker;
use crate::error::Result;
use crate::eval::{Calibration, Metrics, Validation};
use crate::observer::Watch;
use crate::store::{TableSpec, Weights, require_tensor};
use crate::task::triples::{Evidence, TripleData, TripleModel};
use crate::train::{Batch, Objective, Parameters, Tape};
use burn::tensor::{Tensor, TensorData};
use graphburn_data::random::Key;
use graphburn_data::triples::{
    Frontier, Hidden, Probe, Queries, Query, Sampler, SamplerConfig, Sampling, Split, Unrolled,
};
use graphburn_kernels::{Hop, Loss, LossSum, Selection, Subgraph, contrastive_loss};
use graphburn_models::network::Pass;
use graphburn_models::paths::PathBatch;
use rayon::prelude::*;
use std::sync::Arc;

/// Added to the score of a place that has no negative, which then has no share of the softmax.
const ABSENT: f32 = -1e9;

/// The usual weight decay, times the training queries: a prior that counts for less as the evidence grows.
const PRIOR: f64 = 20.0;

pub struct PathModel {
    pub(super) data: Arc<PathData>,
    pub(super) triples: TripleData,
    pub(super) worker: Worker,
    sampler: Sampler,
}

/// One training query, with only what its loss depends on.
struct Example {
    unrolled: Unrolled,
    /// Where the last layer has the answer, and then each negative.
    places: Vec<u32>,
    /// The logarithm of how many entities each negative stands for.
    corrections: Vec<f32>,
}

/// One worker's part of a step.
struct Step {
    kinds: Vec<u32>,
    batch: PathBatch,
    answers: Selection,
    /// Equally many for each query.
    negatives: Selection,
    /// `[queries, negatives]`
    corrections: TensorData,
    /// The factor on each query's loss.
    weight: f32,
}

impl PathModel {
    pub fn new(data: Arc<PathData>, worker: &Worker) -> Self {
        let config = &data.settings.triples.config;
        let sampler = SamplerConfig {
            seed: config.seed,
            batch_size: config.train.batch_size,
            queries: Queries::Both,
            sampling: Sampling::Epoch,
            group_size: None,
            negatives: Some(0),
            answer_negatives: 0,
        };
        Self {
            sampler: sampler.init(data.triples.graph.clone()),
            triples: data.triples.for_worker(),
            worker: worker.clone(),
            data,
        }
    }

    /// The queries in a step, which a small graph may keep below `train.batch_size`.
    pub fn batch_size(&self) -> usize {
        self.sampler.shape()[0]
    }

    pub(super) fn dim(&self) -> usize {
        self.triples.settings.config.dim
    }

    pub(super) fn parameters(&self) -> Parameters<'_> {
        Parameters(&self.data.network.parameters)
    }

    /// About the most rows, and the most edges, that a query can have in one layer.
    pub(super) fn most(&self) -> [usize; 2] {
        let graph = &self.triples.graph;
        let reached =
            self.data.settings.max_edges.map_or(usize::MAX, |edges| edges * self.data.shape.layers);
        [graph.entities.count(), 2 * graph.triples(Split::Train).len()]
            .map(|all| all.min(reached) + 1)
    }

    /// The subgraphs of some queries as one batch, unless the device has no room for it.
    pub(super) fn joined(&self, queries: &[Unrolled], advice: &str) -> Result<PathBatch> {
        let hop = |layer: usize| {
            let subgraph = |query: &Unrolled| {
                let own = &query.layers[layer];
                Subgraph {
                    senders: own.senders,
                    edges: own.edges.clone(),
                    own: own.own.clone(),
                    start: 0,
                }
            };
            Hop(queries.iter().map(subgraph).collect())
        };
        let hops = Vec::from_iter((0..self.data.shape.layers).map(hop));
        let edges = |hop: &Hop| hop.0.iter().map(|part| part.edges.len()).sum::<usize>();
        let largest = hops.iter().map(|hop| edges(hop).max(hop.receivers() * 2 * self.dim())).max();
        let work = format!("a pass over the paths of {} queries", queries.len());
        require_tensor(&self.worker.processor, largest.unwrap_or(0), &work, advice)?;
        Ok(PathBatch::new(hops, queries.iter().map(|query| &query.counts[..])))
    }

    fn example(&self, query: Query, answer: u32, key: Key) -> Example {
        let hidden = match self.data.shape.hide {
            Hide::Triple => Hidden::Triple(answer),
            Hide::Pair => Hidden::Pair(answer),
        };
        let neighbours = &self.data.facts(Evidence::Training).neighbours;
        let frontier = Frontier::new(neighbours, Probe { query, hidden }, self.data.reach());
        let negatives = frontier.negatives(answer, self.data.settings.negatives, key);
        let rows = negatives.iter().map(|negative| negative.row);
        let (unrolled, places) = frontier.narrowed([frontier.row(answer)].into_iter().chain(rows));
        Example {
            unrolled,
            places,
            corrections: negatives.iter().map(|negative| negative.weight.ln()).collect(),
        }
    }

    fn step(&self, step: u64) -> Result<Step> {
        let all = self.sampler.batch(step);
        let own = self.worker.group.own_range(all.queries.len());
        // A worker with no query takes one that counts for nothing, to keep in step.
        let weight = f32::from(!own.is_empty()) / all.queries.len() as f32;
        let own = if own.is_empty() { 0..1 } else { own };
        let key = Key::new(self.triples.settings.config.seed).named("negatives").at(step);
        let example = |at: usize| self.example(all.queries[at], all.answers[at], key.at(at as u64));
        let examples: Vec<_> = own.clone().into_par_iter().map(example).collect();

        let width = examples.iter().map(|example| example.corrections.len()).fold(1, usize::max);
        let mut answers = Vec::new();
        let mut negatives = Vec::new();
        let mut corrections = Vec::new();
        let mut first = 0;
        for example in &examples {
            answers.push(first + example.places[0]);
            negatives.extend(example.places[1..].iter().map(|place| first + place));
            negatives.resize(answers.len() * width, first);
            corrections.extend(&example.corrections);
            corrections.resize(negatives.len(), ABSENT);
            first += example.unrolled.counts.len() as u32;
        }
        let unrolled = Vec::from_iter(examples.into_iter().map(|example| example.unrolled));
        Ok(Step {
            kinds: all.queries[own].iter().map(|query| query.kind()).collect(),
            batch: self.joined(&unrolled, "lower train.batch_size or loss.negatives")?,
            corrections: TensorData::new(corrections, [answers.len(), width]),
            answers: Selection::new(answers),
            negatives: Selection::new(negatives),
            weight,
        })
    }

    /// Pretrained weights are no prior's to shrink.
    fn weight_decay(&self) -> f64 {
        let queries = 2 * self.triples.graph.triples(Split::Train).len();
        self.data.settings.weight_decay.unwrap_or(if self.is_pretrained() {
            0.0
        } else {
            PRIOR / queries as f64
        })
    }

    fn loss(
        &self,
        Step { kinds, batch, answers, negatives, corrections, weight }: Step,
        tape: &mut Tape,
    ) -> Result<LossSum> {
        let network = &self.data.network;
        let pass = Pass::inference(self.parameters().pull(tape, self.weight_decay())?);
        let conditioning =
            network.condition(&kinds, &self.data.facts(Evidence::Training).relations, &pass);
        let scores = network.scores(conditioning, &batch, &pass, None);
        let corrections = Tensor::<2>::from_data(corrections, &scores.device());
        let negatives = negatives.of(scores.clone()).reshape(corrections.dims()) + corrections;
        Ok(contrastive_loss(
            Loss::SampledSoftmax { correction: 0.0 },
            answers.of(scores),
            negatives,
            weight,
        ))
    }
}

impl Objective for PathModel {
    fn tables(&self) -> Vec<TableSpec> {
        self.parameters().tables().collect()
    }

    fn steps_per_epoch(&self) -> u64 {
        self.sampler.steps_per_epoch()
    }

    fn is_pretrained(&self) -> bool {
        self.data.settings.is_ultra()
    }

    /// Only where every entity has a state is the size of a step known before it is drawn.
    fn step_floats(&self) -> usize {
        let [rows, edges] = self.most();
        let layers = if self.data.settings.is_ultra() { self.data.shape.layers } else { 0 };
        self.batch_size().div_ceil(self.worker.group.size)
            * layers
            * (4 * self.dim() * rows + 6 * edges)
    }

    fn batch(&self, step: u64) -> Result<Batch<'_>> {
        let step = self.step(step)?;
        Ok(Batch::new(|tape| self.loss(step, tape)))
    }

    fn can_validate(&self) -> bool {
        self.triples.can_validate()
    }

    fn require_metric(&self, split: Split) -> Result<()> {
        self.triples.require_metric(split)
    }

    fn validate(&self, weights: &Weights, watch: &mut dyn Watch) -> Result<Validation> {
        let query_set = self.triples.validation_set()?;
        let metrics =
            <dyn TripleModel>::evaluate(self, weights, &query_set, &self.triples.focus, watch)?;
        // Of two steps that rank equally well, the earlier is kept.
        Ok(Validation { metrics, loss: f64::NAN, calibration: Calibration::default() })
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
