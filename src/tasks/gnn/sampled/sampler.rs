//! Samples the neighbourhoods of a worker's seeds, wherever their edges live.

use crate::cluster::{Group, Route, thread_pool};
use crate::error::Result;
use graphburn_data::graphs::partition::{Block, Draw, Fanout, Frontier, Partition, Side, Source};
use graphburn_data::random::Key;
use rayon::ThreadPool;
use std::sync::{Arc, Mutex};

pub struct Sampler {
    pub graph: Arc<Partition>,
    /// The sampler's own threads, since it works beside a step.
    pool: ThreadPool,
    frontier: Mutex<Frontier>,
}

/// Blocks from the input layer to the output layer, over the first of `nodes`.
pub struct Sample {
    pub nodes: Vec<u32>,
    pub blocks: Vec<Block>,
}

impl Sampler {
    /// Opens the parts of this worker, which are those at its rank and then one in each `group.size`.
    pub fn new(graph: Arc<Partition>, group: &Group) -> Result<Self> {
        let pool = thread_pool(rayon::current_num_threads())?;
        graph.open_parts((group.rank..graph.count()).step_by(group.size))?;
        Ok(Self { frontier: Mutex::new(Frontier::new(graph.nodes())), graph, pool })
    }

    pub fn owner(&self, group: &Group, side: Side, id: u32) -> usize {
        self.graph.owner(side, id) % group.size
    }

    /// Runs `work` where it can use all cores.
    pub fn in_parallel<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// `fanouts` run from the input layer to the output layer. The seeds must be distinct.
    pub fn sample(
        &self,
        group: &Group,
        seeds: &[u32],
        fanouts: &[Fanout],
        key: Key,
    ) -> Result<Sample> {
        let mut frontier = self.frontier.lock().expect("no holder panics");
        let mut blocks = Vec::new();
        frontier.restart(seeds);
        for (layer, &fanout) in fanouts.iter().enumerate().rev() {
            let draws = self.draw(group, frontier.nodes(), fanout, key.at(layer as u64))?;
            let frontier = &mut *frontier;
            blocks.insert(0, self.in_parallel(|| frontier.grow(&draws)));
        }
        Ok(Sample { nodes: frontier.nodes().into(), blocks })
    }

    /// Asks each owner, in one exchange. A reply has the counts, the senders, and then any kinds and any weights.
    fn draw(&self, group: &Group, nodes: &[u32], fanout: Fanout, key: Key) -> Result<Vec<Draw>> {
        let draw = |nodes: &[u32]| self.in_parallel(|| self.graph.draw(nodes, fanout, key));
        if group.size == 1 {
            return Ok(draw(nodes));
        }
        let reply = |nodes: &Vec<u32>| {
            let draws = draw(nodes);
            let mut numbers = Vec::new();
            for field in 0..4 {
                draws.iter().for_each(|draw| {
                    numbers.extend([&draw.counts, &draw.senders, &draw.kinds, &draw.weights][field])
                });
            }
            numbers
        };
        let route = Route::new(group, nodes, |node| self.owner(group, Side::Nodes, node));
        let asked = route.split(nodes, 1);
        let lens: Vec<_> = asked.iter().map(Vec::len).collect();
        let replies: Vec<Vec<u32>> =
            group.all_to_all(group.all_to_all(asked)?.iter().map(reply).collect())?;

        let mut rests = Vec::from_iter(replies.iter().zip(lens).map(|(reply, len)| {
            let (counts, edges) = reply.split_at(len);
            let (senders, rest) = edges.split_at(counts.iter().sum::<u32>() as usize);
            let (kinds, weights) = rest.split_at(if self.graph.packing(Side::Kinds).is_some() {
                senders.len()
            } else {
                0
            });
            [counts, senders, kinds, weights]
        }));
        let mut merged = Draw::default();
        for owner in route.owners {
            let [counts, senders, kinds, weights] = &mut rests[owner];
            let count = counts.split_off_first().copied().unwrap_or_default();
            merged.counts.push(count);
            merged.senders.extend(senders.split_off(..count as usize).unwrap_or_default());
            merged.kinds.extend(kinds.split_off(..count as usize).unwrap_or_default());
            merged.weights.extend(weights.split_off(..count as usize).unwrap_or_default());
        }
        Ok(vec![merged])
    }
}
