//! Steps of sampled neighbourhoods, for the nodes of one graph that is held in parts.
//!
//! A step's seeds and the edges drawn for each node depend only on the seed of the run, the step
//! and the ids. Each seed goes to its owner, so workers change nothing but who computes what.

mod blocks;
mod features;
mod inference;
mod sampler;

use super::feed::{Feed, Inference, Nodes, Step};
use super::{GnnData, Settings};
use crate::cluster::{Group, Worker};
use crate::config::Policy;
use crate::error::Result;
use crate::eval::Outputs;
use crate::observer::Watch;
use crate::store::{Cached, Caching, Popularity, Rows};
use features::Features;
use graphburn_data::graphs::partition::{Fanout, Partition, Side, Source};
use graphburn_data::graphs::{Matrix, Size};
use graphburn_data::random::Key;
use graphburn_kernels::{Adjacency, Place, Population, RowIds};
use graphburn_models::network::{GraphBatch, Input, Training, Width};
use sampler::{Sample, Sampler};
use std::sync::{Arc, OnceLock};

const MIN_PRESAMPLED: u64 = 200;

pub struct Sampled {
    data: Arc<GnnData>,
    key: Key,
    worker: Worker,
    sampler: Arc<Sampler>,
    /// The fan-outs from the input layer to the output layer.
    fanouts: Vec<Fanout>,
    /// The seeds of a step, on all workers.
    batch_size: usize,
    cached: OnceLock<Cached<Features>>,
    /// For each kind of node, the relation in which it reads its own row, if the run knows that kind.
    own_relations: Vec<Option<u32>>,
    /// Where nothing is sampled, all steps are this one but for their dropout.
    only: OnceLock<Step>,
}

impl Sampled {
    /// With no fan-outs in the config, each step is all of training with all its neighbours.
    pub fn new(data: &Arc<GnnData>, graph: &Arc<Partition>, worker: &Worker) -> Result<Self> {
        let Settings { config, model, sampling, .. } = &data.settings;
        let all = data.counts()[0].max(1);
        let fanout =
            |layer: usize| match sampling.fanouts.get(layer).map(|&count| usize::try_from(count)) {
                Some(Ok(count)) if sampling.replace => Fanout::Repeating(count),
                Some(Ok(count)) => Fanout::Distinct(count),
                _ => Fanout::All,
            };
        Ok(Self {
            data: data.clone(),
            key: Key::new(config.seed),
            worker: worker.clone(),
            sampler: Arc::new(Sampler::new(graph.clone(), &worker.group)?),
            fanouts: (0..model.layers).map(fanout).collect(),
            batch_size: if sampling.fanouts.is_empty() {
                all
            } else {
                config.train.batch_size.min(all)
            },
            cached: OnceLock::new(),
            own_relations: blocks::own_relations(data),
            only: OnceLock::new(),
        })
    }

    fn features(&self, side: Side, group: &Group) -> Option<Features> {
        let packing = self.sampler.graph.packing(side).filter(|_| {
            side == Side::Nodes || self.data.needs().edge_features || self.data.needs().relations
        })?;
        Some(Features::new(self.sampler.clone(), side, packing, group, &self.worker.processor))
    }

    fn width(&self, side: Side) -> Option<Width> {
        let packing = self.features(side, &self.worker.group)?.packing;
        Some(Width { columns: packing.columns, is_sparse: packing.pairs.is_some() })
    }

    /// The seeds of all workers at `step` of the random `stream`, and this worker's neighbourhoods.
    pub fn sample(&self, stream: &str, step: u64) -> Result<(Vec<u32>, Sample)> {
        let train = self.data.train();
        let key = self.key.named(stream);
        let group = &self.worker.ahead;
        let order = key.named("order").at(step / self.steps_per_epoch());
        let first = (step % self.steps_per_epoch()) as usize * self.batch_size;
        let seed = |at: usize| train[order.shuffled(at as u64, train.len() as u64) as usize];
        let seeds = Vec::from_iter((first..train.len().min(first + self.batch_size)).map(seed));
        let own = Vec::from_iter(
            seeds
                .iter()
                .copied()
                .filter(|&node| self.sampler.owner(group, Side::Nodes, node) == group.rank),
        );
        self.sampler.sample(group, &own, &self.fanouts, key.at(step)).map(|sample| (seeds, sample))
    }

    /// All of a step but the key of its dropout.
    fn prepare(&self, step: u64) -> Result<Step> {
        let (seeds, sample) = self.sample("sampling", step)?;
        let (nodes, identities) = self.nodes(&sample.nodes)?;
        let populations = self.populations(&sample)?;
        let kinds = self.features(Side::Kinds, &self.worker.ahead);
        let own = sample.blocks[sample.blocks.len() - 1].receivers;
        let blocks = sample.blocks.into_iter().map(|block| {
            let senders = &sample.nodes[..block.senders];
            self.block(block, senders, kinds.as_ref())
        });
        let graphs = GraphBatch {
            blocks: blocks.collect::<Result<_>>()?,
            members: Adjacency::new([], [1, 1]),
            input_ids: Some(identities),
        };
        let examples = (0..).zip(sample.nodes[..own].iter().copied());
        let supervision =
            self.data.supervision(&seeds, examples, own.max(1), own, &self.worker.processor.device);
        let training = Training { key: 0, nodes: populations, edges: None, graphs: None };
        Ok(Step { nodes, graphs, supervision, training })
    }

    /// What the first layer reads for these nodes, and the ids by which its dropout knows the rows.
    fn nodes(&self, ids: &[u32]) -> Result<(Nodes, RowIds)> {
        let Some(features) = self.features(Side::Nodes, &self.worker.ahead) else {
            return Ok((Nodes::Learned(ids.into()), RowIds::new(ids.iter().copied())));
        };
        let rows = match self.cached.get() {
            Some(cached) => cached.pull_for_step(ids),
            None => features.pull(ids),
        };
        let input = features.input(rows?)?;
        let identities = match &input {
            Input::Dense(_) => RowIds::new(ids.iter().copied()),
            Input::Sparse { entries, .. } => {
                let places = entries.ids(Place::Receiver).iter().zip(entries.ids(Place::Sender));
                RowIds::new(
                    places.map(|(&row, &column)| blocks::pair_id(ids[row as usize], column)),
                )
            }
        };
        Ok((Nodes::Features(input), identities))
    }

    /// The receivers of each block on all workers. A node that several have counts for each.
    fn populations(&self, sample: &Sample) -> Result<Vec<Population>> {
        let Worker { group, ahead, .. } = &self.worker;
        let own = Vec::from_iter(
            sample
                .blocks
                .iter()
                .filter(|_| self.data.settings.model.batch_norm)
                .map(|block| block.receivers),
        );
        let all = if own.is_empty() { Vec::new() } else { ahead.all_gather(own.clone())? };
        let population = |layer: usize| {
            let sizes = Vec::from_iter(all.iter().map(|rows| rows[layer]));
            Population::new(&sizes, |rank| rank == group.rank, group.total(&self.worker.processor))
        };
        Ok((0..own.len()).map(population).collect())
    }
}

impl Feed for Sampled {
    fn node_input(&self) -> Option<Width> {
        self.width(Side::Nodes)
    }

    fn edge_input(&self) -> Option<Width> {
        self.width(Side::Kinds)
    }

    /// The step of one worker, if all of its nodes had average degree.
    fn largest_step(&self) -> Size {
        let graph = &self.sampler.graph;
        let mut size =
            Size { nodes: self.batch_size.div_ceil(self.worker.group.size), edges: 0, graphs: 1 };
        let degree = graph.edge_count().div_ceil(graph.nodes());
        for fanout in self.fanouts.iter().rev() {
            size.edges = size.nodes
                * match *fanout {
                    Fanout::All => degree,
                    Fanout::Distinct(count) => count.min(degree),
                    Fanout::Repeating(count) => count,
                };
            size.nodes = graph.nodes().min(size.nodes + size.edges);
        }
        size
    }

    fn steps_per_epoch(&self) -> u64 {
        self.data.counts()[0].div_ceil(self.batch_size).max(1) as u64
    }

    fn step(&self, step: u64) -> Result<Step> {
        let mut own = match self.only.get() {
            Some(only) => only.clone(),
            None if self.data.settings.sampling.fanouts.is_empty() => {
                let first = self.prepare(0)?;
                self.only.get_or_init(|| first).clone()
            }
            None => self.prepare(step)?,
        };
        own.training.key = self.key.named("dropout").at(step).bits();
        Ok(own)
    }

    fn columns(&self, examples: &[u32]) -> Result<Matrix> {
        self.features(Side::Nodes, &self.worker.group)
            .expect("the nodes have features")
            .matrix(examples)
    }

    fn incoming(&self, nodes: &[u32]) -> Result<Vec<[u32; 2]>> {
        let mut sample =
            self.sampler.sample(&self.worker.group, nodes, &[Fanout::All], self.key)?;
        let edges = sample.blocks.remove(0).edges.into_iter();
        Ok(edges.map(|[sender, place]| [sample.nodes[sender as usize], place]).collect())
    }

    fn outputs(
        &self,
        inference: &Inference,
        examples: &[u32],
        watch: &mut dyn Watch,
    ) -> Result<(Vec<u32>, Outputs)> {
        self.infer(inference, examples, watch)
    }

    /// How often steps of its own read each node, and how many of this worker's edges it sends.
    fn popularity(&self, policy: Policy) -> Result<Vec<Popularity>> {
        let graph = &self.sampler.graph;
        let group = &self.worker.group;
        let mut popularity = vec![Popularity::default(); graph.nodes()];
        for [node, sent] in
            (group.rank..graph.count()).step_by(group.size).flat_map(|part| graph.senders(part))
        {
            popularity[node as usize].degree += sent;
        }
        // One short epoch counts most nodes once or never, which is too coarse to rank them by.
        let steps = MIN_PRESAMPLED.clamp(self.steps_per_epoch(), 8 * self.steps_per_epoch());
        for step in 0..if policy == Policy::Presample { steps } else { 0 } {
            self.sample("presample", step)?
                .1
                .nodes
                .iter()
                .for_each(|&node| popularity[node as usize].accesses += 1);
        }
        Ok(popularity)
    }

    fn cache(&self, caching: &Arc<Caching>) -> Result<()> {
        if let Some(features) = self.features(Side::Nodes, &self.worker.ahead) {
            self.cached.set(caching.frozen(features)?).ok();
        }
        Ok(())
    }
}
