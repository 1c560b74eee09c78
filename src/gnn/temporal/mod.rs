//! Recurrent networks over snapshots, as a [`Task`].
//!
//! An epoch goes through the training snapshots in order, `train.batch_size` at a step. Gradients flow
//! within a step. The nodes' state flows on from step to step, as a table that checkpoints hold.

mod aim;
pub mod dataset;
mod judging;
mod store;

pub use aim::Aim;
pub use dataset::TemporalData;
pub use store::Store;

use super::lesson::Lesson;
use super::parameters::Parameters;
use crate::config::Config;
use crate::error::Result;
use crate::group::Worker;
use crate::learner::{Metrics, Task, Validation, Watch};
use crate::placement::require_tensor;
use crate::rows::{TableSpec, matrix};
use crate::tape::Tape;
use crate::weights::Weights;
use burn::tensor::Tensor;
use graphburn_data::{random::Key, triples::Split};
use graphburn_kernels::{Adjacency, Place, dropout};
use graphburn_models::network::{Cell, RecurrentConfig};
use std::sync::OnceLock;

pub struct TemporalTask<'a> {
    data: &'a TemporalData,
    config: &'a Config,
    worker: &'a Worker,
    network: RecurrentConfig,
    /// The first tables. The nodes' state follows.
    parameters: Parameters,
    store: OnceLock<Store<'a>>,
}

pub struct Window {
    /// Otherwise the state starts from 0.
    continues: bool,
    key: Key,
    snapshots: Vec<Snapshot>,
}

struct Snapshot {
    /// `[nodes, features]`
    inputs: Tensor<2>,
    edges: Adjacency,
    /// Picks the nodes that the lesson is about, unless that is all.
    chosen: Option<Adjacency>,
    lesson: Lesson,
}

impl<'a> TemporalTask<'a> {
    pub fn new(data: &'a TemporalData, config: &'a Config, worker: &'a Worker) -> Result<Self> {
        let (model, nodes) = (&config.model, data.aim.ids().count());
        let forecasts = matches!(data.aim, Aim::Forecast(_));
        let network = RecurrentConfig {
            cell: data.cell,
            inputs: data.aim.width(),
            dim: model.dim,
            hops: model.hops,
            forecasts,
        };
        let snapshots = config.train.batch_size.min(data.aim.splits()[0].len());
        let (len, step) = (
            snapshots * nodes.max(model.dim) * (model.hops + 1) * model.dim.max(network.inputs),
            format!("a step of {snapshots} snapshots of {nodes} nodes"),
        );
        require_tensor(&worker.processor, len, &step, "lower model.dim or train.batch_size")?;
        let parameters = Parameters::of(|source| drop(network.init(source)));
        Ok(Self { data, config, worker, network, parameters, store: OnceLock::new() })
    }

    /// It is made when it is first needed.
    pub fn store(&self) -> Result<&Store<'a>> {
        if self.store.get().is_none() {
            let (nodes, device) = (self.data.aim.ids().count(), &self.worker.processor.device);
            self.store
                .set(Store::new(self.config.graph.store, &self.data.history, nodes, device)?)
                .ok();
        }
        Ok(self.store.get().expect("it was just made"))
    }

    /// The features and the edges of each snapshot from `first` on.
    fn snapshots(&self, first: usize) -> impl Iterator<Item = Result<(Tensor<2>, Adjacency)>> {
        (first..).zip(self.data.aim.features(first)).map(|(snapshot, features)| {
            Ok((
                matrix(features, self.network.inputs, &self.worker.processor.device),
                self.store()?.at(snapshot)?,
            ))
        })
    }

    fn first_state(&self) -> Tensor<2> {
        Tensor::zeros(
            [self.data.aim.ids().count(), self.network.dim],
            &self.worker.processor.device,
        )
    }

    /// This worker's part of the examples of each of these snapshots, which all count alike.
    fn lessons(
        &self,
        snapshots: std::ops::Range<usize>,
        key: Key,
    ) -> Vec<(Option<Adjacency>, Lesson)> {
        let (Worker { group, processor, .. }, nodes) = (self.worker, self.data.aim.ids().count());
        match &self.data.aim {
            Aim::Forecast(forecast) => {
                let targets =
                    Vec::from_iter(snapshots.map(|snapshot| forecast.standard_targets(snapshot)));
                let (count, own) = (
                    targets.iter().flatten().filter(|target| !target.is_nan()).count(),
                    group.own_range(nodes),
                );
                let own =
                    |targets: Vec<f32>| {
                        Vec::from_iter((0..).zip(targets).map(|(node, target)| {
                            if own.contains(&node) { target } else { f32::NAN }
                        }))
                    };
                targets
                    .into_iter()
                    .map(|targets| (None, Lesson::numbers(own(targets), count, &processor.device)))
                    .collect()
            }
            Aim::Links(links) => {
                let examples = Vec::from_iter(snapshots.map(|snapshot| {
                    let positives = links.positives(snapshot);
                    let negatives =
                        links.random_negatives(snapshot, &positives, key.at(snapshot as u64));
                    [positives, negatives]
                }));
                let count = examples.iter().flatten().map(Vec::len).sum();
                let lesson = |pairs: &[Vec<[u32; 2]>; 2]| {
                    let pairs = pairs.each_ref().map(|pairs| &pairs[group.own_range(pairs.len())]);
                    let mut ends = pairs.concat().into_flattened();
                    ends.sort_unstable();
                    ends.dedup();
                    let (rows, place) = (ends.len().max(1), |node| {
                        ends.partition_point(|&other| other < node) as u32
                    });
                    let [linked, others] =
                        pairs.map(|pairs| {
                            Vec::from_iter(pairs.iter().map(|&[source, target]| {
                                [place(source), rows as u32 + place(target)]
                            }))
                        });
                    let chosen = Adjacency::new(
                        ends.iter().zip(0..).map(|(&node, row)| [node, row]),
                        [nodes, rows],
                    );
                    (
                        Some(chosen),
                        Lesson::links([&linked, &others], 2 * rows, count, &processor.device),
                    )
                };
                examples.iter().map(lesson).collect()
            }
        }
    }
}

impl Task for TemporalTask<'_> {
    type Batch = Window;

    fn tables(&self) -> Vec<TableSpec> {
        let state = TableSpec::small("state", [self.data.signature.nodes, self.network.dim], 0.0);
        self.parameters.tables().chain([TableSpec { learns: false, ..state }]).collect()
    }

    fn steps_per_epoch(&self) -> u64 {
        self.data.aim.splits()[0].len().div_ceil(self.config.train.batch_size) as u64
    }

    fn step_floats(&self) -> usize {
        let RecurrentConfig { dim, inputs, hops, .. } = self.network;
        let snapshots = self.config.train.batch_size.min(self.data.aim.splits()[0].len());
        // What a snapshot keeps for the backward pass, as measured on the CPU.
        let per_node = match self.data.cell {
            Cell::Tgcn => 9 * dim + 4 * inputs,
            Cell::GConvGru => (12 + 5 * hops) * dim + (2 + 2 * hops) * inputs,
        };
        snapshots * self.data.aim.ids().count() * per_node
    }

    fn batch(&self, step: u64) -> Result<Window> {
        let (len, key) = (self.config.train.batch_size, Key::new(self.config.seed));
        let first = (step % self.steps_per_epoch()) as usize * len;
        let lessons = self.lessons(
            first..self.data.aim.splits()[0].end.min(first + len),
            key.named("negatives").at(step),
        );
        let snapshots =
            lessons.into_iter().zip(self.snapshots(first)).map(|((chosen, lesson), snapshot)| {
                snapshot.map(|(inputs, edges)| Snapshot { inputs, edges, chosen, lesson })
            });
        Ok(Window {
            continues: first > 0,
            key: key.named("dropout").at(step),
            snapshots: snapshots.collect::<Result<_>>()?,
        })
    }

    fn loss(&self, window: Window, tape: &mut Tape) -> Result<Tensor<1>> {
        let (network, table) =
            (self.network.init(self.parameters.pull(tape, self.config)?), self.parameters.count());
        let (mut state, mut losses) = (
            if window.continues { tape.whole(table, 0.0)? } else { self.first_state() },
            Vec::new(),
        );
        for (at, Snapshot { inputs, edges, chosen, lesson }) in (0..).zip(window.snapshots) {
            state = network.step(inputs.clone(), &edges, state);
            let rows =
                dropout(state.clone(), self.config.model.dropout as f32, window.key.at(at).bits());
            let rows = chosen
                .iter()
                .fold(rows, |rows, chosen| chosen.sum(rows, Place::Sender, Place::Receiver));
            losses.push(lesson.loss(network.head(inputs, rows)));
        }
        tape.assign(table, state.without_autodiff());
        self.store()?.check().map(|()| Tensor::cat(losses, 0).sum())
    }

    fn can_validate(&self) -> bool {
        !self.data.aim.splits()[Split::Valid as usize].is_empty()
    }

    fn require_metric(&self, split: Split) -> Result<()> {
        self.require_examples(split)
    }

    fn validate(&self, weights: &Weights, watch: impl Watch) -> Result<Validation> {
        let judged = self.judge(weights, Split::Valid, watch)?;
        let validation = judged.own.validation(self.data.metric);
        Ok(Validation { metrics: judged.beside(validation.metrics), ..validation })
    }

    fn assess(
        &self,
        weights: &Weights,
        split: Split,
        watch: impl Watch,
    ) -> Result<Option<Metrics>> {
        (!self.data.aim.splits()[split as usize].is_empty())
            .then(|| self.evaluate(weights, split, watch))
            .transpose()
    }
}
