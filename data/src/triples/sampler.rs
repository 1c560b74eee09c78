//! The training batch of any step, from the seed and the step alone.

use super::{Graph, Query, Split};
use crate::random::Key;

/// One step's examples.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    /// Queries in both directions.
    pub queries: Vec<Query>,
    /// The true answer of each.
    pub answers: Vec<u32>,
    /// The negatives that all the queries share.
    pub negatives: Vec<u32>,
}

/// Goes through both queries of every training triple once an epoch, in a new order each time.
///
/// An epoch's last batch is filled up from its first, so that every step has the same shapes.
#[derive(Clone, Copy, Debug)]
pub struct Sampler<'a> {
    graph: &'a Graph,
    key: Key,
    batch_size: u64,
    negatives: Option<usize>,
}

impl<'a> Sampler<'a> {
    /// Draws `negatives` uniformly with replacement, or takes every entity in order for `None`.
    pub fn new(graph: &'a Graph, seed: u64, batch_size: usize, negatives: Option<usize>) -> Self {
        let batch_size = batch_size.min(2 * graph.triples(Split::Train).len()) as u64;
        Self { graph, key: Key::new(seed), batch_size, negatives }
    }

    /// `[queries, negatives]` of every batch.
    pub fn shape(&self) -> [usize; 2] {
        [self.batch_size as usize, self.negatives.unwrap_or(self.graph.entities.count())]
    }

    /// How many steps see every query.
    pub fn steps_per_epoch(&self) -> u64 {
        (2 * self.graph.triples(Split::Train).len() as u64).div_ceil(self.batch_size)
    }

    /// The batch of `step`, which counts from 0.
    pub fn batch(&self, step: u64) -> Batch {
        let triples = self.graph.triples(Split::Train);
        let (count, entities) = (2 * triples.len() as u64, self.graph.entities.count() as u64);
        let order = self.key.named("order").at(step / self.steps_per_epoch());
        let first = step % self.steps_per_epoch() * self.batch_size;
        let (queries, answers) = (first..first + self.batch_size)
            .map(|position| order.shuffled(position % count, count) as usize)
            .map(|item| Query::of(triples[item / 2])[item % 2])
            .unzip();
        let draws = self.key.named("negatives").at(step);
        let negatives = match self.negatives {
            Some(count) => {
                (0..count as u64).map(|index| draws.at(index).below(entities) as u32).collect()
            }
            None => (0..entities as u32).collect(),
        };
        Batch { queries, answers, negatives }
    }
}
