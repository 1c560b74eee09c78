//! The recurrent network of one worker, and the steps that train it.
//!
//! An epoch goes through the training snapshots in order, `train.batch_size` at a step. Gradients flow
//! within a step. The nodes' state flows on from step to step, as a table that checkpoints hold.

use super::store::Store;
use super::{Problem, Settings, TemporalData};
use crate::cluster::Worker;
use crate::error::Result;
use crate::eval::{Metrics, Validation};
use crate::observer::Watch;
use crate::store::{TableSpec, Weights, matrix, require_tensor};
use crate::train::{Batch, Objective, Parameters, Supervision, Tape};
use burn::tensor::Tensor;
use graphburn_data::temporal::{Forecast, FutureLinks};
use graphburn_data::{random::Key, triples::Split};
use graphburn_kernels::{Adjacency, Place, dropout};
use graphburn_models::network::{Cell, Recurrent, RecurrentConfig, RecurrentOutput};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub struct TemporalModel {
    pub(super) data: Arc<TemporalData>,
    pub(super) worker: Worker,
    pub(super) network: Recurrent,
    store: OnceLock<Store>,
}

/// The snapshots of one step.
struct Window {
    /// Whether the state comes from the step before, and does not start from 0.
    continues: bool,
    key: Key,
    snapshots: Vec<Snapshot>,
}

struct Snapshot {
    /// `[nodes, features]`
    inputs: Tensor<2>,
    edges: Adjacency,
    examples: Examples,
}

/// This worker's examples in one snapshot.
struct Examples {
    /// Picks the nodes that they are about, unless that is all.
    chosen: Option<Adjacency>,
    supervision: Supervision,
}

impl TemporalModel {
    pub fn new(data: Arc<TemporalData>, worker: &Worker) -> Result<Self> {
        let Settings { ref config, cell, hops, .. } = data.settings;
        let output = match data.problem {
            Problem::Forecast(_) => RecurrentOutput::Forecast,
            Problem::Links(_) => RecurrentOutput::Links,
        };
        let inputs = data.problem.width();
        let dim = config.dim;
        let network = RecurrentConfig { cell, inputs, dim, hops, output }.init();
        let model = Self { data, worker: worker.clone(), network, store: OnceLock::new() };
        let nodes = model.nodes();
        let snapshots = model.snapshots_per_step();
        let len = snapshots * nodes.max(dim) * (hops + 1) * dim.max(inputs);
        let step = format!("a step of {snapshots} snapshots of {nodes} nodes");
        require_tensor(&worker.processor, len, &step, "lower model.dim or train.batch_size")?;
        Ok(model)
    }

    fn nodes(&self) -> usize {
        self.data.problem.ids().count()
    }

    pub fn snapshots_per_step(&self) -> usize {
        self.data.settings.config.train.batch_size.min(self.data.problem.splits()[0].len())
    }

    /// The first tables. The nodes' state follows.
    pub(super) fn parameters(&self) -> Parameters<'_> {
        Parameters(&self.network.parameters)
    }

    /// The edges of all snapshots, which are made when they are first needed.
    pub fn store(&self) -> Result<&Store> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let kind = self.data.settings.graph.store;
        let store = Store::new(
            kind,
            self.data.history.clone(),
            self.nodes(),
            &self.worker.processor.device,
        )?;
        Ok(self.store.get_or_init(|| store))
    }

    /// The `[nodes, features]` inputs of one snapshot, on the device.
    pub(super) fn inputs(&self, features: Vec<f32>) -> Tensor<2> {
        matrix(features, self.network.config.inputs, &self.worker.processor.device)
    }

    /// The inputs and the edges of each snapshot from `first` on.
    pub(super) fn snapshots(
        &self,
        first: usize,
    ) -> impl Iterator<Item = Result<(Tensor<2>, Adjacency)>> {
        let all = (first..).zip(self.data.problem.features(first));
        all.map(|(snapshot, features)| Ok((self.inputs(features), self.store()?.at(snapshot)?)))
    }

    pub(super) fn first_state(&self) -> Tensor<2> {
        Tensor::zeros([self.nodes(), self.network.config.dim], &self.worker.processor.device)
    }

    /// The next values of this worker's nodes in each of `snapshots`, which all count alike.
    fn forecast_examples(&self, forecast: &Forecast, snapshots: Range<usize>) -> Vec<Examples> {
        let Worker { group, processor, .. } = &self.worker;
        let targets = Vec::from_iter(snapshots.map(|snapshot| forecast.standard_targets(snapshot)));
        let count = targets.iter().flatten().filter(|target| !target.is_nan()).count();
        let own = group.own_range(self.nodes());
        let examples = |targets: Vec<f32>| {
            let keep = |(node, target)| if own.contains(&node) { target } else { f32::NAN };
            let targets = (0..).zip(targets).map(keep).collect();
            Examples {
                chosen: None,
                supervision: Supervision::numbers(targets, count, &processor.device),
            }
        };
        targets.into_iter().map(examples).collect()
    }

    /// This worker's part of the links and the negatives of each of `snapshots`, which all count alike.
    fn link_examples(
        &self,
        links: &FutureLinks,
        snapshots: Range<usize>,
        key: Key,
    ) -> Vec<Examples> {
        let Worker { group, processor, .. } = &self.worker;
        let all = Vec::from_iter(snapshots.map(|snapshot| {
            let positives = links.positives(snapshot);
            let negatives = links.random_negatives(snapshot, &positives, key.at(snapshot as u64));
            [positives, negatives]
        }));
        let count = all.iter().flatten().map(Vec::len).sum();
        let examples = |pairs: &[Vec<[u32; 2]>; 2]| {
            let pairs = pairs.each_ref().map(|pairs| &pairs[group.own_range(pairs.len())]);
            let mut ends = pairs.concat().into_flattened();
            ends.sort_unstable();
            ends.dedup();
            let rows = ends.len().max(1);
            let place = |node| ends.partition_point(|&other| other < node) as u32;
            let placed =
                |&[source, target]: &[u32; 2]| [place(source), rows as u32 + place(target)];
            let [linked, others] = pairs.map(|pairs| Vec::from_iter(pairs.iter().map(placed)));
            let chosen = ends.iter().zip(0..).map(|(&node, row)| [node, row]);
            Examples {
                chosen: Some(Adjacency::new(chosen, [self.nodes(), rows])),
                supervision: Supervision::links(
                    &linked,
                    &others,
                    2 * rows,
                    count,
                    &processor.device,
                ),
            }
        };
        all.iter().map(examples).collect()
    }

    fn loss(&self, window: Window, tape: &mut Tape) -> Result<Tensor<1>> {
        let settings = &self.data.settings;
        let pass = self.network.pass(self.parameters().pull(tape, settings.weight_decay)?);
        let table = self.parameters().next_table();
        let mut state = if window.continues { tape.whole(table, 0.0)? } else { self.first_state() };
        let mut losses = Vec::new();
        for (at, Snapshot { inputs, edges, examples }) in (0..).zip(window.snapshots) {
            state = pass.step(inputs.clone(), &edges, state);
            let mut rows =
                dropout(state.clone(), settings.dropout as f32, window.key.at(at).bits());
            if let Some(chosen) = examples.chosen {
                rows = chosen.sum(rows, Place::Sender, Place::Receiver);
            }
            losses.push(examples.supervision.loss(pass.head(inputs, rows)));
        }
        tape.assign(table, state.without_autodiff());
        self.store()?.check().map(|()| Tensor::cat(losses, 0).sum())
    }
}

impl Objective for TemporalModel {
    fn tables(&self) -> Vec<TableSpec> {
        let state =
            TableSpec::small("state", [self.data.signature.nodes, self.network.config.dim], 0.0);
        self.parameters().tables().chain([TableSpec { learns: false, ..state }]).collect()
    }

    fn steps_per_epoch(&self) -> u64 {
        self.data.problem.splits()[0].len().div_ceil(self.data.settings.config.train.batch_size)
            as u64
    }

    fn step_floats(&self) -> usize {
        let RecurrentConfig { cell, dim, inputs, hops, .. } = self.network.config;
        // What a snapshot keeps for the backward pass, as measured on the CPU.
        let per_node = match cell {
            Cell::Tgcn => 9 * dim + 4 * inputs,
            Cell::GConvGru => (12 + 5 * hops) * dim + (2 + 2 * hops) * inputs,
        };
        self.snapshots_per_step() * self.nodes() * per_node
    }

    fn batch(&self, step: u64) -> Result<Batch<'_>> {
        let config = &self.data.settings.config;
        let key = Key::new(config.seed);
        let first = (step % self.steps_per_epoch()) as usize * config.train.batch_size;
        let range = first..self.data.problem.splits()[0].end.min(first + config.train.batch_size);
        let examples = match &self.data.problem {
            Problem::Forecast(forecast) => self.forecast_examples(forecast, range),
            Problem::Links(links) => {
                self.link_examples(links, range, key.named("negatives").at(step))
            }
        };
        let snapshots =
            examples.into_iter().zip(self.snapshots(first)).map(|(examples, snapshot)| {
                snapshot.map(|(inputs, edges)| Snapshot { inputs, edges, examples })
            });
        let window = Window {
            continues: first > 0,
            key: key.named("dropout").at(step),
            snapshots: snapshots.collect::<Result<_>>()?,
        };
        Ok(Batch::new(|tape| self.loss(window, tape)))
    }

    fn can_validate(&self) -> bool {
        !self.data.problem.splits()[Split::Valid as usize].is_empty()
    }

    fn require_metric(&self, split: Split) -> Result<()> {
        self.require_examples(split)
    }

    fn validate(&self, weights: &Weights, watch: &mut dyn Watch) -> Result<Validation> {
        let predictions = self.predict_split(weights, Split::Valid, watch)?;
        let validation = predictions.own.validation(self.data.metric);
        Ok(Validation { metrics: predictions.beside(validation.metrics), ..validation })
    }

    fn assess(
        &self,
        weights: &Weights,
        split: Split,
        watch: &mut dyn Watch,
    ) -> Result<Option<Metrics>> {
        (!self.data.problem.splits()[split as usize].is_empty())
            .then(|| self.evaluate(weights, split, watch))
            .transpose()
    }
}
