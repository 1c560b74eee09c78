//! The model of one worker, and the steps that train it.

use super::RecommendData;
use super::settings::LossKind;
use crate::cluster::Worker;
use crate::error::Result;
use crate::eval::{Calibration, Metrics, Outputs, Resampling, Validation};
use crate::observer::Watch;
use crate::store::{TableSpec, Weights, require_tensor};
use crate::task::Chosen;
use crate::train::{Batch, Objective, Tape};
use graphburn_data::{random::Key, triples::Split};
use graphburn_kernels::split_rows;
use graphburn_kernels::{Loss, LossSum, Metric, Selection, contrastive_loss, paired, pairwise};
use graphburn_models::LightGcn;
use std::sync::Arc;

/// The one table: a row for each user, and then for each item.
const NODES: usize = 0;
/// The most pairs that `train.epoch_steps` gives a step.
const MAX_GROWN_BATCH: usize = 1 << 16;

pub struct Recommender {
    pub(super) data: Arc<RecommendData>,
    pub(super) worker: Worker,
    network: LightGcn,
    /// The pairs in a step of all workers.
    batch_size: usize,
}

/// One worker's part of a step.
struct Step {
    /// The rows of the users, of their items, and then of the negatives.
    ids: Vec<u32>,
    /// The same rows, to take from a matrix.
    rows: Selection,
    lens: [usize; 3],
    /// What each pair counts in the step's mean.
    weight: f32,
}

impl Recommender {
    pub fn new(data: Arc<RecommendData>, worker: &Worker) -> Result<Self> {
        let settings = &data.settings;
        let train = &data.interactions.splits[Split::Train as usize];
        let grown = settings
            .epoch_steps
            .map_or(0, |steps| train.len().div_ceil(steps).min(MAX_GROWN_BATCH));
        let batch_size = settings.config.train.batch_size.max(grown).min(train.len());
        let edges =
            Vec::from_iter(train.iter().map(|&[user, item]| [user, data.first_item() + item]));
        let network = settings.network.init(&edges, data.nodes());
        let model = Self { data, worker: worker.clone(), network, batch_size };
        let step =
            format!("a step of {batch_size} pairs among {} users and items", model.data.nodes());
        let largest = model.row_values().max(batch_size * model.negatives());
        require_tensor(
            &worker.processor,
            largest,
            &step,
            "lower model.dim, train.batch_size or loss.negatives",
        )?;
        Ok(model)
    }

    fn row_values(&self) -> usize {
        self.data.nodes().max(3 * self.batch_size) * self.data.settings.config.dim
    }

    /// The negatives that each pair meets.
    fn negatives(&self) -> usize {
        let settings = &self.data.settings;
        if settings.loss == LossKind::Bpr {
            1
        } else {
            settings.negatives.min(self.data.interactions.items.count())
        }
    }

    /// The row of each user and then of each item, whose dot products are their scores.
    pub(super) fn rows(&self, weights: &Weights) -> Result<Outputs> {
        let all = weights.table(NODES).whole()?;
        Outputs::read(
            self.network.forward(all, &Selection::new((0..self.data.nodes() as u32).collect())),
        )
    }

    fn loss(&self, Step { ids, rows, lens, weight }: Step, tape: &mut Tape) -> Result<LossSum> {
        let settings = &self.data.settings;
        let [own, results] = if settings.network.layers == 0 {
            let own = tape.pull(NODES, &ids)?;
            [own.clone(), own]
        } else {
            let [all, own] = rows.tap(tape.whole(NODES, 0.0)?, 1.0, None);
            [own, self.network.forward(all, &rows)]
        };
        let [users, items, negatives] = split_rows(results, lens);
        let positives = paired(Metric::Dot, users.clone(), items);
        let softmax = Loss::SampledSoftmax { correction: 0.0 };
        let mut sum = match settings.loss {
            LossKind::Bpr => {
                contrastive_loss(softmax, positives, paired(Metric::Dot, users, negatives), weight)
            }
            LossKind::SampledSoftmax => contrastive_loss(
                softmax,
                positives,
                pairwise(Metric::Dot, users, negatives),
                weight,
            ),
        };
        if settings.l2 > 0.0 {
            // Negatives that all pairs share belong to none of them.
            let own =
                if settings.loss == LossKind::Bpr { own } else { own.narrow(0, 0, 2 * lens[0]) };
            sum.add(LossSum::of(
                paired(Metric::Dot, own.clone(), own) * (settings.l2 as f32 / 2.0 * weight),
            ));
        }
        Ok(sum)
    }
}

impl Objective for Recommender {
    fn tables(&self) -> Vec<TableSpec> {
        let settings = &self.data.settings;
        vec![TableSpec::small(
            "nodes",
            [self.data.nodes(), settings.config.dim],
            settings.init_scale as f32,
        )]
    }

    fn steps_per_epoch(&self) -> u64 {
        self.data.interactions.splits[Split::Train as usize].len().div_ceil(self.batch_size) as u64
    }

    fn step_floats(&self) -> usize {
        (4 + 3 * self.data.settings.network.layers) * self.row_values()
            + 2 * self.batch_size * self.negatives()
    }

    /// An epoch's last batch is filled up from its first, so that every step has the same shapes.
    fn batch(&self, step: u64) -> Result<Batch<'_>> {
        let data = &self.data;
        let train = &data.interactions.splits[Split::Train as usize];
        let key = Key::new(data.settings.config.seed);
        let order = key.named("order").at(step / self.steps_per_epoch());
        let first = (step % self.steps_per_epoch()) as usize * self.batch_size;
        let own = self.worker.group.own_range(self.batch_size);
        // A worker with no pair takes one that counts for nothing, and so keeps in step.
        let (own, weight) =
            if own.is_empty() { (0..1, 0.0) } else { (own, 1.0 / self.batch_size as f32) };
        let place =
            |at: usize| order.shuffled(((first + at) % train.len()) as u64, train.len() as u64);
        let pairs = Vec::from_iter(own.clone().map(|at| train[place(at) as usize]));
        let draws = key.named("negatives").at(step);
        let items = data.interactions.items.count() as u64;
        let negatives = match data.settings.loss {
            LossKind::Bpr => Vec::from_iter(own.map(|at| draws.at(at as u64).below(items) as u32)),
            LossKind::SampledSoftmax => {
                (0..self.negatives() as u64).map(|at| draws.shuffled(at, items) as u32).collect()
            }
        };
        let lens = [pairs.len(), pairs.len(), negatives.len()];
        let items =
            pairs.iter().map(|pair| pair[1]).chain(negatives).map(|item| data.first_item() + item);
        let ids = Vec::from_iter(pairs.iter().map(|pair| pair[0]).chain(items));
        let step = Step { rows: Selection::new(ids.clone()), ids, lens, weight };
        Ok(Batch::new(move |tape| self.loss(step, tape)))
    }

    fn can_validate(&self) -> bool {
        self.data.has_examples(Split::Valid)
    }

    fn validate(&self, weights: &Weights, watch: &mut dyn Watch) -> Result<Validation> {
        let exam = self.exam(Split::Valid, Chosen::All)?.sampled(self.data.settings.config.seed);
        let metrics =
            exam.measure(&self.lists(&self.rows(weights)?, &exam, watch)?, Resampling::None);
        // Of two models with equal recall, that is better which has its hits further up.
        let loss = -metrics.get("ndcg@20").unwrap_or_default();
        Ok(Validation { metrics, loss, calibration: Calibration::default() })
    }

    fn assess(
        &self,
        weights: &Weights,
        split: Split,
        watch: &mut dyn Watch,
    ) -> Result<Option<Metrics>> {
        let evaluate = || self.evaluate(&self.rows(weights)?, split, Chosen::All, watch);
        self.data.has_examples(split).then(evaluate).transpose()
    }
}
