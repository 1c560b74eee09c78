//! Edges between the rows of matrices: a list of them, or a snapshot of a graph that changes.

mod list;

use crate::gpma::Snapshot;
use crate::index::Index;
use burn::tensor::{Device, Tensor, TensorData};
use list::List;
use std::fmt;
use std::sync::Arc;

/// Where an edge finds its row in a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The row of the node that it leaves.
    Sender,
    /// The row of the node that it reaches.
    Receiver,
    /// The row that it shares with the edges that have the same features.
    Kind,
    /// A row of its own.
    Edge,
}

/// The edges of a graph, in which senders and receivers may be different sets. A clone shares them.
///
/// Much else is such a graph too: nodes send to their graph in a readout, and the rows of an
/// embedding table send to the nodes that have them as features.
///
/// A matrix may have rows that no edge names. That is all there is to padding: such a row is never
/// read, and is 0 in a result.
#[derive(Clone)]
pub struct Adjacency(Edges);

#[derive(Clone)]
enum Edges {
    List(Arc<List>),
    Snapshot(Arc<Snapshot>),
}

/// What a kernel reads of each edge.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    Row(Place),
    /// The bits of the edge's own weight.
    Weight,
}

/// Where a [`Listing`] has a row from here on, it has no edge.
pub(crate) const NO_EDGE: u32 = 1 << 31;

/// Edges as kernels read them: in groups, with gaps among them or not.
pub(crate) struct Listing<'a> {
    /// Where each of `count` groups starts, and where the last ends.
    pub offsets: &'a Index,
    pub count: usize,
    pub fields: [&'a Index; 3],
    /// Whether each edge is a group of its own.
    #[cfg_attr(not(feature = "cube"), expect(dead_code))]
    pub are_apart: bool,
    /// Sends each group to its row, unless every row is one group.
    pub pieces: Option<&'a Adjacency>,
}

impl Adjacency {
    /// Takes each edge as `[sender, receiver]`, and how many senders and receivers there are.
    pub fn new(edges: impl IntoIterator<Item = [u32; 2]>, rows: [usize; 2]) -> Self {
        Self::weighted(edges, Vec::new(), rows)
    }

    /// Edges with a weight each, which [`Self::scaled_sum`] reads. With no weights, all are 1.
    pub fn weighted(
        edges: impl IntoIterator<Item = [u32; 2]>,
        weights: Vec<f32>,
        rows: [usize; 2],
    ) -> Self {
        let (senders, receivers): (Vec<_>, Vec<_>) = edges.into_iter().map(Into::into).unzip();
        let count = senders.len();
        assert!(weights.is_empty() || weights.len() == count, "adjacency: one weight an edge");
        let own = (Vec::from_iter(0..count as u32), count.max(1));
        let places = [(senders, rows[0]), (receivers, rows[1]), (vec![0; count], 1), own];
        Self(Edges::List(List::new(places, weights).into()))
    }

    /// Edges that each have one of `count` kinds, in matrices of `edge_rows` edges.
    #[doc(hidden)]
    pub fn with_kinds(
        edges: impl IntoIterator<Item = [u32; 2]>,
        rows: [usize; 2],
        (kinds, count): (Vec<u32>, usize),
        edge_rows: usize,
    ) -> Self {
        let (senders, receivers): (Vec<_>, Vec<_>) = edges.into_iter().map(Into::into).unzip();
        assert_eq!(kinds.len(), senders.len(), "adjacency: one kind an edge");
        let own = (Vec::from_iter(0..kinds.len() as u32), edge_rows);
        let places = [(senders, rows[0]), (receivers, rows[1]), (kinds, count), own];
        Self(Edges::List(List::new(places, Vec::new()).into()))
    }

    pub(crate) fn of_snapshot(snapshot: Snapshot) -> Self {
        Self(Edges::Snapshot(snapshot.into()))
    }

    /// How many edges it has.
    pub fn count(&self) -> usize {
        match &self.0 {
            Edges::List(list) => list.places[0].0.len(),
            Edges::Snapshot(snapshot) => snapshot.edges,
        }
    }

    /// How many rows a matrix at this place has.
    pub fn rows(&self, place: Place) -> usize {
        match (&self.0, place) {
            (Edges::List(list), _) => list.places[place as usize].1,
            (Edges::Snapshot(snapshot), Place::Sender | Place::Receiver) => snapshot.nodes.max(1),
            (Edges::Snapshot(snapshot), Place::Kind | Place::Edge) => snapshot.edges.max(1),
        }
    }

    /// The row of each edge. Those of a snapshot are read from its device.
    pub fn ids(&self, place: Place) -> &[u32] {
        match &self.0 {
            Edges::List(list) => &list.places[place as usize].0,
            Edges::Snapshot(snapshot) => snapshot.ids(place),
        }
    }

    /// How many edges each row has.
    pub fn degrees(&self, place: Place) -> Vec<u32> {
        let mut degrees = match &self.0 {
            Edges::List(list) => list.degrees(place),
            Edges::Snapshot(snapshot) => snapshot.degrees(place),
        };
        degrees.resize(self.rows(place), 0);
        degrees
    }

    /// `[rows, 1]`: the share of each edge in the mean of its row.
    pub(crate) fn shares(&self, place: Place, device: &Device) -> Tensor<2> {
        let compute = || {
            let shares = self.degrees(place).into_iter().map(|degree| 1.0 / degree.max(1) as f32);
            Tensor::from_data(TensorData::new(shares.collect(), [self.rows(place), 1]), device)
        };
        let kept = match &self.0 {
            Edges::List(list) => Some(list.shares[place as usize].get_or_init(compute)),
            Edges::Snapshot(_) => None,
        };
        kept.filter(|shares| shares.device() == *device).cloned().unwrap_or_else(compute)
    }

    /// Does now the work that the first [`Self::scaled_sum`] to this end would begin with.
    #[doc(hidden)]
    pub fn arrange(&self, to: Place) {
        let from = if to == Place::Sender { Place::Receiver } else { Place::Sender };
        self.listed(to, [Field::Row(from), Field::Weight, Field::Weight], |_| ());
    }

    /// Lends its edges, grouped `by` a place, unless it is a snapshot that has failed.
    pub(crate) fn listed<T>(
        &self,
        by: Place,
        fields: [Field; 3],
        read: impl FnOnce(Listing) -> T,
    ) -> Option<T> {
        match &self.0 {
            Edges::List(list) => Some(read(list.listing(by, fields))),
            Edges::Snapshot(snapshot) => {
                snapshot.with(|graph| graph.listing(by, fields, self.rows(by)).map(read))
            }
        }
    }
}

impl fmt::Debug for Adjacency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Adjacency of {} edges", self.count())
    }
}
