//! The training batch of any step, from the seed and the step alone.

use super::by_relation::ByRelation;
use super::{Graph, Query, Split};
use crate::random::Key;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};

/// One step's examples.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    /// The queries.
    pub queries: Vec<Query>,
    /// The true answer of each.
    pub answers: Vec<u32>,
    /// The negatives that the queries of each group share, group by group.
    pub negatives: Vec<u32>,
}

/// The queries that a training triple poses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Queries {
    /// A triple poses one query, for its tail.
    Tails = 1,
    /// A triple poses a query for each end.
    Both = 2,
}

/// How a step's queries are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampling {
    /// Each once an epoch, in a new order each time. An epoch's last batch is filled up from its
    /// first, so that every step has the same shapes.
    Epoch,
    /// With replacement, each relation in proportion to the cube root of its count.
    CubeRoot,
}

/// What a [`Sampler`] draws.
#[derive(Clone, Copy, Debug)]
pub struct SamplerConfig {
    /// The run's seed.
    pub seed: u64,
    /// Queries in a step, at most.
    pub batch_size: usize,
    /// Which queries a triple poses.
    pub queries: Queries,
    /// How they are chosen.
    pub sampling: Sampling,
    /// The most queries that share their negatives, or `None` for all of a step.
    pub group_size: Option<usize>,
    /// Negatives of a group, drawn evenly with replacement. `None` takes every entity in order.
    pub negatives: Option<usize>,
    /// How many of those are instead the answers of other training queries.
    pub answer_negatives: usize,
}

impl SamplerConfig {
    /// The sampler of `graph`'s training triples.
    pub fn init(mut self, graph: Arc<Graph>) -> Sampler {
        let count = graph.triples(Split::Train).len() * self.queries as usize;
        let queries = self.batch_size.min(count);
        let groups =
            self.negatives.and(self.group_size).map_or(1, |size| queries.div_ceil(size).max(1));
        // Kernels need the groups to be equal.
        self.batch_size = queries.next_multiple_of(groups);
        Sampler { graph, groups, config: self, count: count as u64, by_relation: OnceLock::new() }
    }
}

/// Makes the batches of a run.
#[derive(Debug)]
pub struct Sampler {
    graph: Arc<Graph>,
    config: SamplerConfig,
    groups: usize,
    /// The training queries, which are numbered triple by triple.
    count: u64,
    /// Takes a pass over the triples, which only training needs.
    by_relation: OnceLock<ByRelation>,
}

impl Sampler {
    /// How many equal groups the queries of a batch form, one after another.
    pub fn groups(&self) -> usize {
        self.groups
    }

    /// The queries of every batch, and the negatives of each of its groups.
    pub fn shape(&self) -> [usize; 2] {
        [self.config.batch_size, self.config.negatives.unwrap_or(self.graph.entities.count())]
    }

    /// How many steps pose as many queries as there are.
    pub fn steps_per_epoch(&self) -> u64 {
        self.count.div_ceil(self.config.batch_size as u64)
    }

    /// The batch of `step`, which counts from 0.
    pub fn batch(&self, step: u64) -> Batch {
        let key = Key::new(self.config.seed);
        let batch_size = self.config.batch_size as u64;
        let numbers = match self.config.sampling {
            Sampling::Epoch => {
                let order = key.named("order").at(step / self.steps_per_epoch());
                let first = step % self.steps_per_epoch() * batch_size;
                let positions = first..first + batch_size;
                positions
                    .map(|position| order.shuffled(position % self.count, self.count))
                    .collect()
            }
            Sampling::CubeRoot => self.draw(key.named("queries").at(step), batch_size),
        };
        let (queries, answers) = self.look_up(&numbers).unzip();

        let entities = self.graph.entities.count() as u64;
        let negatives = match self.config.negatives {
            Some(count) => {
                let answers = self.config.answer_negatives;
                let draws = key.named("negatives").at(step);
                let others = self
                    .draw(key.named("answer negatives").at(step), (self.groups * answers) as u64);
                let mut others = self.look_up(&others).map(|(_, answer)| answer);
                let negative = |index: usize| {
                    let other = if index % count < answers { others.next() } else { None };
                    other.unwrap_or_else(|| draws.at(index as u64).below(entities) as u32)
                };
                (0..self.groups * count).map(negative).collect()
            }
            None => (0..entities as u32).collect(),
        };
        Batch { queries, answers, negatives }
    }

    /// The numbers of `count` queries, drawn with replacement as often as training poses them.
    fn draw(&self, key: Key, count: u64) -> Vec<u64> {
        let ends = self.config.queries as u64;
        let keys = (0..count).map(|index| key.at(index));
        if self.config.sampling == Sampling::Epoch {
            return keys.map(|key| key.below(self.count)).collect();
        }
        let by_relation = self.by_relation.get_or_init(|| {
            ByRelation::new(self.graph.triples(Split::Train), self.graph.relations.count())
        });
        let triples = by_relation.draw(keys.clone());
        triples
            .into_iter()
            .zip(keys)
            .map(|(triple, key)| triple as u64 * ends + key.below(ends))
            .collect()
    }

    fn look_up(&self, numbers: &[u64]) -> impl Iterator<Item = (Query, u32)> {
        let ends = self.config.queries as usize;
        let positions = numbers.iter().map(move |&number| number as usize / ends);
        let triples = self.graph.triples(Split::Train).pick(positions);
        triples
            .into_iter()
            .zip(numbers)
            .map(move |(triple, &number)| Query::of(triple)[number as usize % ends])
    }
}
