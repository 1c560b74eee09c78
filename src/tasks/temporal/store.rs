//! Where the edges of snapshots come from.

use super::settings::GraphStore;
use crate::error::Result;
use burn::tensor::Device;
use graphburn_data::temporal::History;
use graphburn_kernels::{Adjacency, Change, Gpma, Place, Snapshots};
use std::sync::Arc;

pub enum Store {
    Gpma(Snapshots),
    /// Each snapshot is made anew.
    Rebuild {
        history: Arc<History>,
        nodes: usize,
    },
    /// The same edges serve every snapshot.
    Fixed(Adjacency),
}

impl Store {
    pub fn new(
        kind: GraphStore,
        history: Arc<History>,
        nodes: usize,
        device: &Device,
    ) -> Result<Self> {
        if history.count() == 1 {
            return Self::Rebuild { history, nodes }.at(0).map(Self::Fixed);
        } else if kind == GraphStore::Rebuild {
            return Ok(Self::Rebuild { history, nodes });
        }
        let mut changes = history
            .changes(|edge, weight| {
                weight.map_or(Change::Delete(edge), |weight| Change::Insert(edge, weight))
            })
            .into_iter();
        let mut graph = Gpma::new(nodes, device)?;
        let empty = Gpma::new(0, device)?;
        graph.apply(&empty.prepare(&changes.next().unwrap_or_default())?)?;
        let mut snapshots = Snapshots::new(graph);
        changes.try_for_each(|changes| snapshots.push(&empty.prepare(&changes)?))?;
        Ok(Self::Gpma(snapshots))
    }

    /// A GPMA moves only when a layer reads it, so this may be called ahead of the step.
    pub fn at(&self, snapshot: usize) -> Result<Adjacency> {
        match self {
            Self::Gpma(snapshots) => Ok(snapshots.at(snapshot)?),
            Self::Rebuild { history, nodes } => {
                let (edges, weights): (Vec<_>, _) = history.edges(snapshot).unzip();
                let edges = Adjacency::weighted(edges, weights, [*nodes; 2]);
                edges.arrange(Place::Receiver);
                Ok(edges)
            }
            Self::Fixed(edges) => Ok(edges.clone()),
        }
    }

    /// Whether every layer so far has reached its snapshot.
    pub fn check(&self) -> Result<()> {
        if let Self::Gpma(snapshots) = self {
            snapshots.at(0)?;
        }
        Ok(())
    }

    /// The memory that it keeps between steps, unless the graph is fixed.
    pub fn bytes(&self) -> Option<usize> {
        match self {
            Self::Gpma(snapshots) => Some(snapshots.bytes()),
            Self::Rebuild { history, .. } => Some(history.bytes()),
            Self::Fixed(_) => None,
        }
    }
}
