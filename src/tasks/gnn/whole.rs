//! Steps of whole graphs: padded batches of many, or all of one.

use super::feed::{Feed, Inference, Nodes, Step};
use super::{Examples, GnnData, Settings, batch};
use crate::cluster::{Group, Worker};
use crate::error::Result;
use crate::eval::Outputs;
use crate::observer::Watch;
use crate::task::Origin;
use crate::train::Supervision;
use graphburn_data::graphs::{Batcher, Encoded, Level, Limits, Matrix, OverBudget, Size};
use graphburn_data::random::Key;
use graphburn_kernels::{Population, Total};
use graphburn_models::network::{GraphBatch, Input, Training, Width};
use std::sync::{Arc, Mutex, OnceLock};

/// Kernels number edges with 31 bits. A sampled graph has no such limit, since they see only its samples.
const MAX_EDGES: usize = i32::MAX as usize;

pub struct Whole {
    data: Arc<GnnData>,
    graphs: Arc<Encoded>,
    key: Key,
    worker: Worker,
    /// Where one graph has all examples, it makes every step of that graph.
    batcher: Batcher,
    steps_per_epoch: u64,
    /// The latest epoch, with the graphs of its steps.
    epoch: Mutex<(u64, Vec<Vec<u32>>)>,
    has_batch_norm: bool,
    /// What all steps of one graph share: it is prepared, and sent to the device, once.
    only: OnceLock<(Input, GraphBatch)>,
    only_supervision: OnceLock<Supervision>,
    only_populations: OnceLock<[Population; 3]>,
}

impl Whole {
    pub fn new(data: &Arc<GnnData>, graphs: &Arc<Encoded>, worker: &Worker) -> Result<Self> {
        let Settings { config, batching, model, .. } = &data.settings;
        if graphs.edges.len() > MAX_EDGES {
            return Err(data.fault(format!(
                "there are {} edges, and a graph that trains whole may have {MAX_EDGES}; use sage-sampled.toml",
                graphs.edges.len()
            )));
        }
        let has_graphs = data.level() == Level::Graph;
        let given = if has_graphs { batching.limits } else { Limits::default() };
        let all = Vec::from_iter(0..graphs.sizes().len() as u32);
        let is_by_training = has_graphs && data.origin == Origin::Same && !data.is_format_1;
        let typical = if is_by_training { data.train() } else { &all };
        let batcher = Batcher::new(
            graphs.sizes(),
            typical,
            batching.mode,
            config.train.batch_size,
            given,
        )
        .map_err(|OverBudget { graph, size, budget }| {
            let (key, limit) = if size.nodes > budget.nodes {
                ("nodes", budget.nodes)
            } else {
                ("edges", budget.edges)
            };
            let cause = format!(
                "the graph `{}` has {size}, counting each direction, but batching.{key} is {limit}",
                data.ids.label(graph)
            );
            data.fault(cause)
        })?;
        let feed = Self {
            data: data.clone(),
            graphs: graphs.clone(),
            key: Key::new(config.seed),
            worker: worker.clone(),
            batcher,
            steps_per_epoch: 1,
            epoch: Mutex::default(),
            has_batch_norm: model.batch_norm,
            only: OnceLock::new(),
            only_supervision: OnceLock::new(),
            only_populations: OnceLock::new(),
        };
        let first = feed.steps_of(0);
        Ok(Self { steps_per_epoch: first.len() as u64, epoch: Mutex::new((0, first)), ..feed })
    }

    fn has_graphs(&self) -> bool {
        self.data.level() == Level::Graph
    }

    /// The graphs of each step of an epoch.
    fn steps_of(&self, epoch: u64) -> Vec<Vec<u32>> {
        match &self.data.examples {
            Examples::Labelled { splits: [train, ..], .. } if self.has_graphs() => {
                self.batcher.epoch(train, self.key.named("order"), epoch)
            }
            _ => vec![vec![0]],
        }
    }

    fn graphs_of(&self, step: u64) -> Vec<u32> {
        let epoch = step / self.steps_per_epoch;
        let mut latest = self.epoch.lock().expect("no holder panics");
        if latest.0 != epoch {
            *latest = (epoch, self.steps_of(epoch));
        }
        latest.1[(step % self.steps_per_epoch) as usize].clone()
    }

    /// This worker's graphs among those of a step, the shape of every worker's batch, and its own.
    fn own_batch(&self, step: &[u32]) -> (Vec<u32>, Size, (Input, GraphBatch)) {
        let Worker { processor, group, .. } = &self.worker;
        let padded =
            |graphs, shape| batch::padded(graphs, shape, self.data.needs(), &processor.device);
        if !self.has_graphs() {
            let size = self.batcher.size(step);
            return (
                step.into(),
                size.tight(),
                self.only.get_or_init(|| padded(&self.graphs, size)).clone(),
            );
        }
        let (mut parts, shape) = self.batcher.split(step, group.size);
        let own = parts.swap_remove(group.rank);
        let batch = padded(&self.graphs.select(&own), shape);
        (own, shape, batch)
    }

    /// This worker's part of the examples of one graph.
    fn own<'s, T>(&self, examples: &'s [T]) -> &'s [T] {
        &examples[self.worker.group.own_range(examples.len())]
    }

    fn supervision(&self, step: u64, all: &[u32], own: &[u32], shape: Size) -> Supervision {
        let device = &self.worker.processor.device;
        match &self.data.examples {
            Examples::Links(links) => {
                let linked = &links.splits[0];
                let others = links.training_negatives(self.key.named("negatives").at(step));
                let count = linked.len() + others.len();
                let pairs = Supervision::links(
                    self.own(linked),
                    self.own(&others),
                    shape.nodes,
                    count,
                    device,
                );
                if links.is_directed { pairs.directed() } else { pairs }
            }
            _ if self.has_graphs() => self.data.supervision(
                all,
                (0..).zip(own.iter().copied()),
                shape.graphs,
                shape.graphs,
                device,
            ),
            _ => {
                let all = self.data.train();
                let own = self.own(self.data.train());
                let rows = own.iter().map(|&node| (node, node));
                let supervision =
                    || self.data.supervision(all, rows, shape.nodes, own.len(), device);
                self.only_supervision.get_or_init(supervision).clone()
            }
        }
    }

    /// The real nodes, edges and graphs of a step, of which this worker has its `own` graphs.
    fn populations(&self, all: &[u32], own: &[u32]) -> [Population; 3] {
        let places = Vec::from_iter(places_in(all, own));
        let of_workers = |total: Total| {
            let counts: [fn(Size) -> usize; 3] =
                [|size| size.nodes, |size| size.edges, |size| size.graphs];
            counts.map(|of| {
                let sizes =
                    Vec::from_iter(all.iter().map(|&graph| of(self.batcher.size(&[graph]))));
                let is_own = |place: usize| places.binary_search(&(place as u32)).is_ok();
                Population::new(&sizes, is_own, total.clone())
            })
        };
        if self.has_graphs() {
            return of_workers(self.worker.group.total(&self.worker.processor));
        }
        // Workers that all have the one graph make the same pass, and need no statistics of others.
        self.only_populations
            .get_or_init(|| of_workers(Group::alone().total(&self.worker.processor)))
            .clone()
    }
}

/// Where `all` has each of `some`, which are in its order.
fn places_in(all: &[u32], some: &[u32]) -> impl Iterator<Item = u32> {
    let mut rest = some.iter().peekable();
    (0..).zip(all).filter_map(move |(place, graph)| rest.next_if_eq(&graph).map(|_| place))
}

fn width(features: &Matrix) -> Width {
    Width { columns: features.width, is_sparse: features.is_sparse() }
}

impl Feed for Whole {
    fn node_input(&self) -> Option<Width> {
        Some(width(&self.graphs.nodes))
    }

    fn edge_input(&self) -> Option<Width> {
        self.graphs.kind_features.as_ref().map(width)
    }

    fn largest_step(&self) -> Size {
        self.batcher.largest_step()
    }

    fn steps_per_epoch(&self) -> u64 {
        self.steps_per_epoch
    }

    fn step(&self, step: u64) -> Result<Step> {
        let all = self.graphs_of(step);
        let group = &self.worker.group;
        let (own, shape, (nodes, graphs)) = self.own_batch(&all);
        let key = self.key.named("dropout").at(step);
        let key = if self.has_graphs() { group.own_key(key) } else { key }.bits();
        let training = match self.has_batch_norm.then(|| self.populations(&all, &own)) {
            Some([nodes, edges, graphs]) => {
                Training { key, nodes: vec![nodes], edges: Some(edges), graphs: Some(graphs) }
            }
            None => Training { key, nodes: Vec::new(), edges: None, graphs: None },
        };
        Ok(Step {
            nodes: Nodes::Features(nodes),
            graphs,
            supervision: self.supervision(step, &all, &own, shape),
            training,
        })
    }

    fn outputs(
        &self,
        inference: &Inference,
        examples: &[u32],
        watch: &mut dyn Watch,
    ) -> Result<(Vec<u32>, Outputs)> {
        let steps = if self.has_graphs() {
            self.batcher.pack(examples.iter().copied())
        } else {
            vec![vec![0]]
        };
        let mut ids = Vec::new();
        let mut values = Vec::new();
        let mut width = 1;
        let work = steps.iter().enumerate().try_for_each(|(index, step)| {
            watch(index as f64 / steps.len() as f64)?;
            let (graphs, _, (nodes, batch)) = self.own_batch(step);
            let mut pass = inference.pass();
            let rows = inference.finish(inference.network.embed(nodes, &batch, &mut pass), &pass);
            width = rows.dims()[1];
            let rows = rows.try_into_vec_as::<f32>()?;
            for (at, &example) in
                if self.has_graphs() { &graphs } else { self.own(examples) }.iter().enumerate()
            {
                values.extend(
                    &rows[if self.has_graphs() { at } else { example as usize } * width..][..width],
                );
                ids.push(example);
            }
            Ok(())
        });
        self.worker.group.agree(work).map(|()| (ids, Outputs { width, values }))
    }

    fn columns(&self, examples: &[u32]) -> Result<Matrix> {
        Ok(match self.has_graphs() {
            true => self.graphs.pooled(examples),
            false => self.graphs.nodes.select(examples.iter().map(|&node| node as usize)),
        })
    }

    fn incoming(&self, nodes: &[u32]) -> Result<Vec<[u32; 2]>> {
        let edges = |(place, &node): (u32, &u32)| {
            self.graphs.incoming(node).iter().map(move |edge| [edge[0], place])
        };
        Ok((0..).zip(nodes).flat_map(edges).collect())
    }

    /// The share of the node slots in the first epoch that are padding.
    fn padding(&self) -> Option<f64> {
        let steps = self.steps_of(0);
        let devices = self.worker.group.size;
        let slots = || {
            steps
                .iter()
                .map(|step| devices * self.batcher.split(step, devices).1.nodes)
                .sum::<usize>()
        };
        self.has_graphs()
            .then(|| 1.0 - self.batcher.size(&steps.concat()).nodes as f64 / slots() as f64)
    }
}
