//! Edges between the rows of matrices, and their groupings by each end.

use std::fmt;
use std::sync::{Arc, OnceLock};

/// The most edges that one thread sums. A row with more is summed in pieces, and those in turn, so
/// that a hub keeps all cores busy and the order of a sum still depends on the graph alone.
const PIECE: usize = 1024;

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
pub struct Adjacency(Arc<Edges>);

struct Edges {
    /// For each [`Place`], the row of each edge, and how many rows there are.
    places: [(Vec<u32>, usize); 4],
    groups: [OnceLock<Groups>; 4],
}

impl Adjacency {
    /// Takes each edge as `[sender, receiver]`, and how many senders and receivers there are.
    pub fn new(edges: impl IntoIterator<Item = [u32; 2]>, rows: [usize; 2]) -> Self {
        let (senders, receivers): (Vec<_>, Vec<_>) = edges.into_iter().map(Into::into).unzip();
        let count = senders.len();
        let own = (Vec::from_iter(0..count as u32), count.max(1));
        Self::of([(senders, rows[0]), (receivers, rows[1]), (vec![0; count], 1), own])
    }

    /// The same edges, each with one of `count` kinds, in matrices of `rows` edges.
    pub fn with_kinds(self, kinds: Vec<u32>, count: usize, rows: usize) -> Self {
        let [senders, receivers, _, (own, _)] = match Arc::try_unwrap(self.0) {
            Ok(edges) => edges.places,
            Err(shared) => shared.places.clone(),
        };
        assert_eq!(kinds.len(), own.len(), "adjacency: one kind an edge");
        Self::of([senders, receivers, (kinds, count), (own, rows)])
    }

    /// Kernels do not check ids, so this does.
    fn of(places: [(Vec<u32>, usize); 4]) -> Self {
        for (ids, rows) in &places {
            let fits = *rows > 0 && ids.iter().all(|&id| (id as usize) < *rows);
            assert!(fits, "adjacency: an edge is past row {rows}");
        }
        Self(Arc::new(Edges { places, groups: Default::default() }))
    }

    /// How many rows a matrix at this place has.
    pub fn rows(&self, place: Place) -> usize {
        self.0.places[place as usize].1
    }

    /// The row of each edge.
    pub fn ids(&self, place: Place) -> &[u32] {
        &self.0.places[place as usize].0
    }

    /// How many edges each row has.
    pub fn degrees(&self, place: Place) -> Vec<u32> {
        let mut degrees = vec![0; self.rows(place)];
        self.ids(place).iter().for_each(|&id| degrees[id as usize] += 1);
        degrees
    }

    pub(crate) fn groups(&self, by: Place) -> &Groups {
        self.0.groups[by as usize].get_or_init(|| Groups::new(self, by))
    }

    /// The row at `place` of each edge, in the order of the groups `by` another.
    pub(crate) fn grouped_ids(&self, place: Place, by: Place) -> &Index {
        let (groups, ids) = (self.groups(by), self.ids(place));
        groups.ids[place as usize]
            .get_or_init(|| Index::new(groups.order.iter().map(|&edge| ids[edge as usize])))
    }
}

impl fmt::Debug for Adjacency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Adjacency of {} edges", self.ids(Place::Edge).len())
    }
}

/// The edges in the order of their rows at one place, cut into pieces.
pub(crate) struct Groups {
    order: Vec<u32>,
    ids: [OnceLock<Index>; 4],
    /// Where each piece starts, and where the last ends.
    pub offsets: Index,
    /// Sends each piece to its row, unless every row is one piece.
    pub pieces: Option<Adjacency>,
}

impl Groups {
    fn new(edges: &Adjacency, by: Place) -> Self {
        let (mut next, mut offsets, mut owners) = (edges.degrees(by), Vec::new(), Vec::new());
        let mut end = 0;
        for (row, next) in (0..).zip(&mut next) {
            let degree = std::mem::replace(next, end);
            offsets.extend((end..end + degree.max(1)).step_by(PIECE));
            owners.resize(offsets.len(), row);
            end += degree;
        }
        let mut order = vec![0; end as usize];
        for (edge, &row) in (0..).zip(edges.ids(by)) {
            order[next[row as usize] as usize] = edge;
            next[row as usize] += 1;
        }
        let rows = [owners.len(), edges.rows(by)];
        let pieces = (0..).zip(owners).map(Into::into);
        Self {
            order,
            ids: Default::default(),
            offsets: Index::new(offsets.into_iter().chain([end])),
            pieces: (rows[0] > rows[1]).then(|| Adjacency::new(pieces, rows)),
        }
    }

    pub fn count(&self) -> usize {
        self.offsets.values.len() - 1
    }
}

/// Numbers that go to the device once, when a kernel first needs them.
pub(crate) struct Index {
    pub values: Vec<u32>,
    #[cfg(feature = "cube")]
    pub buffer: OnceLock<cubecl::server::Handle>,
}

impl Index {
    pub fn new(values: impl Iterator<Item = u32>) -> Self {
        Self {
            values: values.collect(),
            #[cfg(feature = "cube")]
            buffer: OnceLock::new(),
        }
    }
}
