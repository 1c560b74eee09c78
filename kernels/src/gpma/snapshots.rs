//! The past of a graph, as the graph itself and the updates that lead away from it.

use super::{Gpma, Updates};
use crate::Error;
use crate::adjacency::{Adjacency, Place};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

/// A graph at many times, in the memory of one graph and its updates.
///
/// Whenever an operation reads a snapshot, in a backward pass too, the one graph is moved there. So
/// it is cheap to visit snapshots in order, forwards or backwards.
pub struct Snapshots(Arc<Mutex<Timeline>>);

struct Timeline {
    graph: Gpma,
    /// The snapshot that the graph is at.
    position: usize,
    /// Between each two snapshots, what leads across from the side of `position`.
    steps: Vec<Updates>,
    /// The number of edges in each snapshot.
    edge_counts: Vec<usize>,
    /// Met where it could not be returned.
    failure: Option<Error>,
}

fn lock(timeline: &Mutex<Timeline>) -> MutexGuard<'_, Timeline> {
    timeline.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

impl Timeline {
    fn seek(&mut self, target: usize) -> Result<&mut Gpma, Error> {
        while self.position != target {
            let next = if self.position < target { self.position + 1 } else { self.position - 1 };
            let step = &mut self.steps[self.position.min(next)];
            *step = self.graph.replay(step, Some(self.edge_counts[next]))?;
            self.position = next;
        }
        Ok(&mut self.graph)
    }
}

impl Snapshots {
    /// Starts with `graph` as snapshot 0.
    pub fn new(graph: Gpma) -> Self {
        let edge_counts = vec![graph.edge_count()];
        Self(Arc::new(Mutex::new(Timeline {
            graph,
            position: 0,
            steps: Vec::new(),
            edge_counts,
            failure: None,
        })))
    }

    /// Adds a snapshot, which is the last one with these updates.
    pub fn push(&mut self, updates: &Updates) -> Result<(), Error> {
        let timeline = &mut *lock(&self.0);
        let undo = timeline.seek(timeline.steps.len())?.apply(updates)?;
        timeline.steps.push(undo);
        timeline.edge_counts.push(timeline.graph.edge_count());
        timeline.position += 1;
        Ok(())
    }

    /// Snapshot number `index`, with all nodes that any has so far.
    ///
    /// An operation that cannot reach it, for lack of memory, gives NaN. The next call of this then
    /// returns the cause.
    pub fn at(&self, index: usize) -> Result<Adjacency, Error> {
        let mut timeline = lock(&self.0);
        if let Some(error) = timeline.failure.take() {
            return Err(error);
        } else if index > timeline.steps.len() {
            return Err(Error::Invalid(format!("there is no snapshot {index}")));
        }
        drop(timeline);
        Ok(self.adjacency(index))
    }

    pub(super) fn adjacency(&self, index: usize) -> Adjacency {
        let timeline = lock(&self.0);
        let nodes = timeline.graph.node_count();
        let edges = timeline.edge_counts[index];
        Adjacency::of_snapshot(Snapshot {
            timeline: self.0.clone(),
            index,
            nodes,
            edges,
            ids: Default::default(),
        })
    }

    /// The memory that the graph and its updates take on their device.
    pub fn bytes(&self) -> usize {
        let timeline = lock(&self.0);
        timeline.graph.bytes() + timeline.steps.iter().map(Updates::bytes).sum::<usize>()
    }
}

pub(crate) struct Snapshot {
    timeline: Arc<Mutex<Timeline>>,
    index: usize,
    pub nodes: usize,
    pub edges: usize,
    ids: [OnceLock<Vec<u32>>; 4],
}

impl Snapshot {
    pub fn with<T>(&self, read: impl FnOnce(&Gpma) -> Result<T, Error>) -> Option<T> {
        let mut timeline = lock(&self.timeline);
        let outcome = timeline.seek(self.index).and_then(|graph| read(graph));
        outcome.map_err(|error| timeline.failure = Some(error)).ok()
    }

    pub fn ids(&self, place: Place) -> &[u32] {
        self.ids[place as usize].get_or_init(|| match place {
            Place::Kind | Place::Edge => (0..self.edges as u32).collect(),
            end => self
                .with(Gpma::edges)
                .iter()
                .flatten()
                .map(|(edge, _)| edge[end as usize])
                .collect(),
        })
    }

    pub fn degrees(&self, place: Place) -> Vec<u32> {
        match place {
            Place::Kind | Place::Edge => vec![1; self.edges],
            end => self
                .with(|graph| graph.form.read(&graph.arrays[end as usize].degrees))
                .unwrap_or_default(),
        }
    }
}
