//! The recurrent network of one worker, and the steps that train it.
//!
//! An epoch goes through the training snapshots in order, `train.batch_size` at a step. Gradients flow
//! within a step. The nodes' state flows on from step to step, as a table that checkpoints hold.

use super::store::Store;
use super::{Problem, Settings, TemporalData};
use crate::cluster::Worker;
use crate::error::Result;
use crate::eval::{Metrics, Resampling, Validation};
use crate::observer::Watch;
use crate::store::{TableSpec, Tier, Weights, matrix, require_tensor, spare_memory};
use crate::train::{Batch, Objective, Parameters, Supervision, Tape};
use burn::tensor::Tensor;
use graphburn_data::temporal::{Forecast, FutureLinks};
use graphburn_data::{random::Key, triples::Split};
use graphburn_kernels::{Adjacency, LossSum, Selection, device::Backend, dropout};
use graphburn_models::network::{
    Cell, Filtered, Recurrent, RecurrentConfig, RecurrentOutput, RecurrentPass,
};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub struct TemporalModel {
    pub(super) data: Arc<TemporalData>,
    pub(super) worker: Worker,
    pub(super) network: Recurrent,
    store: OnceLock<Store>,
    /// The features of all snapshots if they fit on a GPU, which then need not filter them in each epoch.
    resident: OnceLock<Vec<(Tensor<2>, Filtered)>>,
}

/// The snapshots of one step.
struct Window {
    /// Whether the state comes from the step before, and does not start from 0.
    continues: bool,
    key: Key,
    snapshots: Vec<Snapshot>,
    examples: Examples,
}

pub(super) struct Snapshot {
    /// `[nodes, features]`
    pub inputs: Tensor<2>,
    filtered: Option<Filtered>,
    edges: Adjacency,
}

/// This worker's examples in the snapshots of a step.
enum Examples {
    /// The next values of the nodes, in each snapshot.
    Values(Vec<Supervision>),
    /// The source and then the target of each pair of a snapshot, if it has any, and the labels of all.
    Links(Vec<Option<Selection>>, Box<Supervision>),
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
        let model = Self {
            data,
            worker: worker.clone(),
            network,
            store: OnceLock::new(),
            resident: OnceLock::new(),
        };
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

    /// The snapshot with these features of its nodes, and the edges of snapshot number `index`.
    pub(super) fn snapshot(&self, features: Vec<f32>, index: usize) -> Result<Snapshot> {
        let inputs = matrix(features, self.network.config.inputs, &self.worker.processor.device);
        Ok(Snapshot { inputs, filtered: None, edges: self.store()?.at(index)? })
    }

    /// Each snapshot from `first` on.
    pub(super) fn snapshots(
        &self,
        first: usize,
    ) -> Box<dyn Iterator<Item = Result<Snapshot>> + '_> {
        let Some(resident) = self.resident.get().filter(|all| !all.is_empty()) else {
            let all = (first..).zip(self.data.problem.features(first));
            return Box::new(all.map(|(index, features)| self.snapshot(features, index)));
        };
        Box::new((first..).zip(resident[first..].iter().cloned()).map(
            |(index, (inputs, filtered))| {
                Ok(Snapshot { inputs, filtered: Some(filtered), edges: self.store()?.at(index)? })
            },
        ))
    }

    /// Brings the features of all snapshots to a GPU to stay, if they take at most half of its spare memory.
    fn keep_features(&self) -> Result<()> {
        if self.resident.get().is_some() {
            return Ok(());
        }
        let RecurrentConfig { inputs, hops, .. } = self.network.config;
        let count = self.data.problem.splits()[2].end + 1;
        // A GPU may pad rows to twice their length.
        let bytes = 2 * 4 * count * self.nodes() * (inputs * (hops + 2) + 2);
        let tables = self.tables();
        let tiers = vec![Tier::Device; tables.len()];
        let config = &self.data.settings.config;
        let spare = spare_memory(config, &tables, &tiers, self.step_floats(), &self.worker);
        let fits = self.worker.processor.backend != Backend::Cpu && bytes as u64 <= spare / 2;
        let filter = |snapshot: Result<Snapshot>| {
            snapshot.map(|Snapshot { inputs, edges, .. }| {
                (inputs.clone(), self.network.filter(inputs, &edges))
            })
        };
        let resident = self.snapshots(0).take(if fits { count } else { 0 }).map(filter);
        self.resident.set(resident.collect::<Result<_>>()?).ok();
        Ok(())
    }

    /// The state after `snapshot`.
    pub(super) fn advance(
        &self,
        pass: &RecurrentPass,
        snapshot: &Snapshot,
        state: Tensor<2>,
    ) -> Tensor<2> {
        let Snapshot { inputs, filtered, edges } = snapshot;
        let filtered =
            filtered.clone().unwrap_or_else(|| self.network.filter(inputs.clone(), edges));
        pass.step(&filtered, edges, state)
    }

    pub(super) fn first_state(&self) -> Tensor<2> {
        Tensor::zeros([self.nodes(), self.network.config.dim], &self.worker.processor.device)
    }

    /// The next values of this worker's nodes in each of `snapshots`, which all count alike.
    fn forecast_examples(&self, forecast: &Forecast, snapshots: Range<usize>) -> Examples {
        let Worker { group, processor, .. } = &self.worker;
        let targets = Vec::from_iter(snapshots.map(|snapshot| forecast.standard_targets(snapshot)));
        let count = targets.iter().flatten().filter(|target| !target.is_nan()).count();
        let own = group.own_range(self.nodes());
        let examples = |targets: Vec<f32>| {
            let keep = |(node, target)| if own.contains(&node) { target } else { f32::NAN };
            let targets = (0..).zip(targets).map(keep).collect();
            Supervision::numbers(targets, count, &processor.device)
        };
        Examples::Values(targets.into_iter().map(examples).collect())
    }

    /// This worker's part of the links and the negatives of each of `snapshots`, which all count alike.
    fn link_examples(&self, links: &FutureLinks, snapshots: Range<usize>, key: Key) -> Examples {
        let Worker { group, processor, .. } = &self.worker;
        let all = Vec::from_iter(snapshots.map(|snapshot| {
            let positives = links.positives(snapshot);
            let negatives = links.random_negatives(snapshot, &positives, key.at(snapshot as u64));
            [positives, negatives]
        }));
        let count = all.iter().flatten().map(Vec::len).sum();
        let mut labels = Vec::new();
        let ends = |pairs: &[Vec<[u32; 2]>; 2]| {
            let [linked, others] =
                pairs.each_ref().map(|pairs| &pairs[group.own_range(pairs.len())]);
            labels.extend(linked.iter().map(|_| 1.0).chain(others.iter().map(|_| 0.0)));
            let ends = [linked, others].concat().into_flattened();
            (!ends.is_empty()).then(|| Selection::new(ends))
        };
        let mut ends = Vec::from_iter(all.iter().map(ends));
        // A worker with no pair takes one that counts for nothing, and so keeps in step.
        if labels.is_empty() {
            ends[0] = Some(Selection::new(vec![0; 2]));
            labels.push(f32::NAN);
        }
        Examples::Links(ends, Supervision::flags(labels, count, &processor.device).into())
    }

    fn loss(&self, window: Window, tape: &mut Tape) -> Result<LossSum> {
        let settings = &self.data.settings;
        let pass = self.network.pass(self.parameters().pull(tape, settings.weight_decay)?);
        let table = self.parameters().next_table();
        let mut state = if window.continues { tape.whole(table, 0.0)? } else { self.first_state() };
        let mut outputs = Vec::new();
        for (at, snapshot) in window.snapshots.into_iter().enumerate() {
            state = self.advance(&pass, &snapshot, state);
            let rows =
                dropout(state.clone(), settings.dropout as f32, window.key.at(at as u64).bits());
            outputs.extend(match &window.examples {
                Examples::Values(_) => Some(pass.head(snapshot.inputs, rows)),
                Examples::Links(ends, _) => ends[at].as_ref().map(|ends| ends.of(rows)),
            });
        }
        tape.assign(table, state.without_autodiff());
        self.store()?.check()?;
        let mut sum = LossSum::default();
        match window.examples {
            Examples::Values(all) => {
                all.into_iter().zip(outputs).for_each(|(values, rows)| sum.add(values.loss(rows)))
            }
            Examples::Links(_, labels) => {
                // A snapshot's pairs fit in a processor's cache, and all at once save a GPU launches.
                let is_cpu = self.worker.processor.backend == Backend::Cpu;
                let parts = outputs.chunks(if is_cpu { 1 } else { outputs.len() });
                let logits = parts.map(|ends| pass.logits(Tensor::cat(ends.into(), 0)));
                sum.add(labels.loss(Tensor::cat(logits.collect(), 0)))
            }
        }
        Ok(sum)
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
        self.keep_features()?;
        let snapshots = self.snapshots(first).take(range.len()).collect::<Result<_>>()?;
        let examples = match &self.data.problem {
            Problem::Forecast(forecast) => self.forecast_examples(forecast, range),
            Problem::Links(links) => {
                self.link_examples(links, range, key.named("negatives").at(step))
            }
        };
        let window = Window {
            continues: first > 0,
            key: key.named("dropout").at(step),
            snapshots,
            examples,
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
        let metrics = predictions.beside(validation.metrics, self.data.metric, Resampling::None);
        Ok(Validation { metrics, ..validation })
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
