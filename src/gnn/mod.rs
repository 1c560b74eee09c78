//! Message-passing networks on nodes, graphs and links, as a [`Task`].

mod batch;
pub mod dataset;
mod export;
mod judging;
mod lesson;
mod metrics;

pub use dataset::{Dataset, Examples};
pub use judging::{Outputs, best_class};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::group::Worker;
use crate::learner::{Metrics, Task, Watch};
use crate::rows::TableSpec;
use crate::tape::Tape;
use crate::weights::Weights;
use burn::tensor::Tensor;
use graphburn_data::graphs::{Batcher, Level, Matrix, Size};
use graphburn_data::{random::Key, triples::Split};
use graphburn_kernels::Population;
use graphburn_models::network::{
    GraphBatch, Layer, NetworkConfig, Parameter, Pass, Training, Width,
};
use lesson::Lesson;
use std::sync::{Mutex, OnceLock};

pub struct GnnTask<'a> {
    data: &'a Dataset,
    config: &'a Config,
    worker: &'a Worker,
    network: NetworkConfig,
    parameters: Vec<Parameter>,
    /// Where one graph has all examples, it makes every step of that graph.
    batcher: Batcher,
    steps_per_epoch: u64,
    /// The latest epoch, with the graphs of its steps.
    epoch: Mutex<(u64, Vec<Vec<u32>>)>,
    whole: OnceLock<GraphBatch>,
}

pub struct Step {
    graphs: GraphBatch,
    lesson: Lesson,
    training: Training,
}

impl<'a> GnnTask<'a> {
    pub fn new(data: &'a Dataset, config: &'a Config, worker: &'a Worker) -> Result<Self> {
        let (model, has_graphs) = (&config.model, data.level() == Level::Graph);
        let width =
            |features: &Matrix| Width { columns: features.width, is_sparse: features.is_sparse() };
        let network = NetworkConfig {
            layer: data.layer,
            layers: model.layers,
            dim: model.dim,
            heads: model.heads,
            node_input: width(&data.graphs.nodes),
            edge_input: data.graphs.kind_features.as_ref().map(width),
            outputs: data.targets().map_or(model.dim, |targets| targets.width()),
            readout: has_graphs.then_some(model.readout),
            batch_norm: model.batch_norm,
            virtual_node: model.virtual_node,
            dropout: model.dropout as f32,
            input_dropout: model.feature_dropout as f32,
            attention_dropout: model.attention_dropout as f32,
        };
        let mut task = Self {
            data,
            config,
            worker,
            parameters: network.parameters(),
            network,
            batcher: batcher(data, config)?,
            steps_per_epoch: 1,
            epoch: Mutex::default(),
            whole: OnceLock::new(),
        };
        let first = task.steps_of(0);
        (task.steps_per_epoch, task.epoch) = (first.len() as u64, Mutex::new((0, first)));
        task.check_step_size().map(|()| task)
    }

    /// Refuses a step that the device has no room for.
    fn check_step_size(&self) -> Result<()> {
        let (NetworkConfig { dim, heads, outputs, node_input, .. }, step) =
            (&self.network, self.batcher.largest_step());
        let [per_node, per_edge] = match self.data.layer {
            Layer::GraphNet => [4 * dim; 2],
            Layer::Gin => [2 * dim, 1],
            _ => [*dim, *heads],
        };
        let per_node = per_node.max(heads * outputs).max(if node_input.is_sparse {
            0
        } else {
            node_input.columns
        });
        let largest = self
            .parameters
            .iter()
            .map(|parameter| parameter.shape[0] * parameter.shape[1])
            .chain([step.nodes * per_node, step.edges * per_edge])
            .max();
        let advice = "lower model.dim or train.batch_size";
        crate::placement::require_tensor(
            &self.worker.processor,
            largest.unwrap_or(0),
            &format!("a step of {step}"),
            advice,
        )
    }

    /// The graphs of each step of an epoch.
    fn steps_of(&self, epoch: u64) -> Vec<Vec<u32>> {
        match &self.data.examples {
            Examples::Labelled { splits: [train, ..], .. } if self.data.level() == Level::Graph => {
                self.batcher.epoch(train, Key::new(self.config.seed).named("order"), epoch)
            }
            _ => vec![vec![0]],
        }
    }

    fn graphs_of(&self, step: u64) -> Vec<u32> {
        let (epoch, mut latest) =
            (step / self.steps_per_epoch, self.epoch.lock().expect("no holder panics"));
        if latest.0 != epoch {
            *latest = (epoch, self.steps_of(epoch));
        }
        latest.1[(step % self.steps_per_epoch) as usize].clone()
    }

    /// This worker's graphs among those of a step, the shape of every worker's batch, and its own.
    fn own_batch(&self, step: &[u32]) -> (Vec<u32>, Size, GraphBatch) {
        let (Worker { processor, group }, Dataset { graphs, layer, .. }) = (self.worker, self.data);
        if self.data.level() != Level::Graph {
            let size = self.batcher.size(step);
            let whole =
                self.whole.get_or_init(|| batch::padded(graphs, size, *layer, &processor.device));
            return (step.into(), size.tight(), whole.clone());
        }
        let (mut parts, shape) = self.batcher.split(step, group.size);
        let own = parts.swap_remove(group.rank);
        let batch = batch::padded(&graphs.select(&own), shape, *layer, &processor.device);
        (own, shape, batch)
    }

    /// This worker's part of the examples of one graph.
    fn own<'s, T>(&self, examples: &'s [T]) -> &'s [T] {
        let edge = |rank: usize| rank * examples.len() / self.worker.group.size;
        &examples[edge(self.worker.group.rank)..edge(self.worker.group.rank + 1)]
    }

    fn lesson(&self, step: u64, [all, own]: [&[u32]; 2], shape: Size) -> Lesson {
        let device = &self.worker.processor.device;
        match (&self.data.examples, self.data.targets()) {
            (Examples::Labelled { values, splits: [train, ..] }, Some(targets)) => {
                let width = targets.outputs.len();
                let labels = |example: u32| &values[example as usize * width..][..width];
                let (all, examples, sizes): (_, Vec<_>, _) = match self.data.level() {
                    Level::Graph => (
                        all,
                        (0..).zip(own).map(|(row, &graph)| (row, labels(graph))).collect(),
                        [shape.graphs; 2],
                    ),
                    _ => (
                        train,
                        self.own(train).iter().map(|&node| (node, labels(node))).collect(),
                        [shape.nodes, self.own(train).len()],
                    ),
                };
                let count = all
                    .iter()
                    .flat_map(|&example| labels(example))
                    .filter(|label| !label.is_nan())
                    .count();
                Lesson::labelled(targets, &examples, sizes, count, device)
            }
            (Examples::Links(links), _) => {
                let (linked, key) =
                    (&links.splits[0], Key::new(self.config.seed).named("negatives").at(step));
                let others = links.negatives(key, linked.len(), 1);
                Lesson::links(
                    [self.own(linked), self.own(&others)],
                    shape.nodes,
                    linked.len() + others.len(),
                    device,
                )
            }
            _ => unreachable!("training data has labels"),
        }
    }

    /// The mean number of graphs in a step.
    pub fn graphs_per_step(&self) -> f64 {
        self.steps_of(0).concat().len() as f64 / self.steps_per_epoch as f64
    }
}

/// Where `all` has each of `some`, which are in its order.
fn places_in(all: &[u32], some: &[u32]) -> impl Iterator<Item = u32> {
    let mut rest = some.iter().peekable();
    (0..).zip(all).filter_map(move |(place, graph)| rest.next_if_eq(&graph).map(|_| place))
}

fn batcher(data: &Dataset, config: &Config) -> Result<Batcher> {
    let (batching, has_graphs) = (&config.batching, data.level() == Level::Graph);
    let given =
        [batching.nodes, batching.edges, batching.graphs].map(|limit| limit.filter(|_| has_graphs));
    Batcher::new(data.graphs.sizes(), batching.mode, config.train.batch_size, given).map_err(
        |(graph, size, budget)| {
            let (key, limit) = if size.nodes > budget.nodes {
                ("nodes", budget.nodes)
            } else {
                ("edges", budget.edges)
            };
            let cause = format!(
                "the graph `{}` has {size}, counting each direction, but batching.{key} is {limit}",
                data.ids.label(graph)
            );
            Error::in_file(&config.data.path, cause)
        },
    )
}

impl Task for GnnTask<'_> {
    type Batch = Step;

    fn tables(&self) -> Vec<TableSpec> {
        let table = |parameter: &Parameter| TableSpec {
            init_mean: parameter.mean,
            learns: parameter.learns,
            ..TableSpec::small(&parameter.name, parameter.shape, parameter.spread)
        };
        self.parameters.iter().map(table).collect()
    }

    fn steps_per_epoch(&self) -> u64 {
        self.steps_per_epoch
    }

    fn batch(&self, step: u64) -> Result<Step> {
        let (all, group) = (self.graphs_of(step), &self.worker.group);
        let (own, shape, graphs) = self.own_batch(&all);
        let places: Vec<_> = places_in(&all, &own).collect();
        let key = Key::new(self.config.seed).named("dropout").at(step);
        // Workers that all have the one graph make the same pass, and need no statistics of others.
        let (key, total) = match self.data.level() {
            Level::Graph => (group.own_key(key), group.total()),
            _ => (key, crate::group::Group::alone().total()),
        };
        let population = |of: fn(Size) -> usize| {
            let owners = own.iter().zip(&places).flat_map(|(&graph, &place)| {
                std::iter::repeat_n(place, of(self.batcher.size(&[graph])))
            });
            Population::new(
                owners,
                [of(shape), all.len()],
                of(self.batcher.size(&all)),
                total.clone(),
            )
        };
        let training = Training {
            key: key.bits(),
            nodes: population(|size| size.nodes),
            edges: population(|size| size.edges),
            graphs: population(|size| size.graphs),
        };
        Ok(Step { graphs, lesson: self.lesson(step, [&all, &own], shape), training })
    }

    fn prefetch(&self, _: &Step, _: &Weights) {}

    fn loss(&self, step: Step, tape: &mut Tape) -> Result<Tensor<1>> {
        // Only matrices decay, and not biases or the scales of a norm.
        let decay = |parameter: &Parameter| {
            if parameter.spread > 0.0 { self.config.train.weight_decay as f32 } else { 0.0 }
        };
        let tables = self
            .parameters
            .iter()
            .enumerate()
            .map(|(table, parameter)| tape.whole(table, decay(parameter)));
        let network = self.network.with(tables.collect::<Result<_>>()?);
        let mut pass = Pass::training(step.training);
        let rows = network.forward(&step.graphs, &mut pass);
        for (name, values) in pass.statistics {
            let table = self.parameters.iter().position(|parameter| parameter.name == name);
            tape.assign(table.expect("a statistic is a parameter"), values);
        }
        Ok(step.lesson.loss(rows))
    }

    fn can_validate(&self) -> bool {
        self.data.counts()[Split::Valid as usize] > 0
    }

    fn validate(&self, weights: &Weights, watch: impl Watch) -> Result<Metrics> {
        self.evaluate(weights, Some(Split::Valid), watch)
    }

    fn assess(
        &self,
        weights: &Weights,
        split: Split,
        watch: impl Watch,
    ) -> Result<Option<Metrics>> {
        (self.data.counts()[split as usize] > 0)
            .then(|| self.evaluate(weights, Some(split), watch))
            .transpose()
    }

    /// Of the node slots in the first epoch.
    fn padding(&self) -> Option<f64> {
        let (steps, devices) = (self.steps_of(0), self.worker.group.size);
        let slots = || {
            steps
                .iter()
                .map(|step| devices * self.batcher.split(step, devices).1.nodes)
                .sum::<usize>()
        };
        (self.data.level() == Level::Graph)
            .then(|| 1.0 - self.batcher.size(&steps.concat()).nodes as f64 / slots() as f64)
    }
}
