//! A whole graph, in the terms that a partition is cut from.

use crate::graphs::{Encoded, Matrix};
use serde::{Deserialize, Serialize};

/// What has features.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    /// A row for each node.
    Nodes,
    /// A row for each kind of edge.
    Kinds,
}

/// The form of rows of features.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Packing {
    /// How many features there are.
    pub columns: usize,
    /// If they are sparse, a row is so many pairs of a column and a value. Spare pairs are zeros.
    pub pairs: Option<usize>,
}

impl Packing {
    /// The numbers in a row.
    pub fn width(self) -> usize {
        self.pairs.map_or(self.columns, |pairs| 2 * pairs)
    }

    fn of(matrix: &Matrix) -> Self {
        let longest =
            || (0..matrix.height()).map(|row| matrix.row(row).count()).fold(1, usize::max);
        Self { columns: matrix.width, pairs: matrix.is_sparse().then(longest) }
    }

    /// The matrix that these rows stand for.
    pub fn unpack(self, values: Vec<f32>) -> Matrix {
        let mut matrix = if self.pairs.is_some() {
            Matrix::sparse(self.columns)
        } else {
            Matrix::dense(self.columns)
        };
        if self.pairs.is_none() {
            matrix.values = values;
            return matrix;
        }
        for row in values.chunks_exact(self.width()) {
            let pairs = row.as_chunks().0.iter().filter(|[_, value]| *value != 0.0);
            matrix.push(
                pairs.map(|&[column, value]| ((column as u32).min(self.columns as u32 - 1), value)),
            );
        }
        matrix
    }
}

/// A graph whose edges are listed by receiver.
pub trait Source: Sync {
    /// How many nodes it has.
    fn nodes(&self) -> usize;

    /// The edges that reach `node`.
    fn edges(&self, node: u32) -> Incoming<'_>;

    /// How the features of `side` are packed, unless it has none.
    fn packing(&self, side: Side) -> Option<Packing>;

    /// Fills a zeroed row.
    fn features(&self, side: Side, id: u32, row: &mut [f32]);
}

/// The edges that reach one node.
#[derive(Clone, Copy)]
pub struct Incoming<'a> {
    /// The sender of each edge.
    pub senders: &'a [u32],
    /// The kind of each edge, if edges have features.
    pub kinds: &'a [u32],
    /// The weight of each edge, unless all have 1.
    pub weights: &'a [f32],
}

/// Edges by receiver.
pub struct Lists {
    offsets: Vec<usize>,
    senders: Vec<u32>,
}

impl Lists {
    /// `edges` gives the same `[sender, receiver]` each time, and the order of a list is theirs.
    pub(crate) fn new<I: Iterator<Item = [u32; 2]>>(nodes: usize, edges: impl Fn() -> I) -> Self {
        let mut offsets = vec![0; nodes + 2];
        edges().for_each(|[_, receiver]| offsets[receiver as usize + 2] += 1);
        (2..offsets.len()).for_each(|node| offsets[node] += offsets[node - 1]);
        let mut senders = vec![0; offsets[nodes + 1]];
        for [sender, receiver] in edges() {
            senders[offsets[receiver as usize + 1]] = sender;
            offsets[receiver as usize + 1] += 1;
        }
        offsets.pop();
        Self { offsets, senders }
    }

    pub(crate) fn of(&self, node: u32) -> &[u32] {
        &self.senders[self.range(node)]
    }

    fn range(&self, node: u32) -> std::ops::Range<usize> {
        self.offsets[node as usize]..self.offsets[node as usize + 1]
    }
}

/// One [`Encoded`] graph as a [`Source`].
pub struct InMemory {
    graph: Encoded,
    lists: Lists,
    packings: [Option<Packing>; 2],
}

impl InMemory {
    /// With `has_features` false, the nodes' features are left out.
    pub fn new(mut graph: Encoded, has_features: bool) -> Self {
        let edges = std::mem::take(&mut graph.edges);
        let lists = Lists::new(graph.sizes()[0].nodes, || edges.iter().copied());
        let packings = [Some(&graph.nodes).filter(|_| has_features), graph.kind_features.as_ref()]
            .map(|matrix| matrix.map(Packing::of));
        Self { graph, lists, packings }
    }
}

impl Source for InMemory {
    fn nodes(&self) -> usize {
        self.lists.offsets.len() - 1
    }

    fn edges(&self, node: u32) -> Incoming<'_> {
        let kinds =
            self.graph.kind_features.as_ref().map(|_| &self.graph.kinds[self.lists.range(node)]);
        let weights = self.graph.weights.as_ref().map(|weights| &weights[self.lists.range(node)]);
        Incoming {
            senders: self.lists.of(node),
            kinds: kinds.unwrap_or_default(),
            weights: weights.unwrap_or_default(),
        }
    }

    fn packing(&self, side: Side) -> Option<Packing> {
        self.packings[side as usize]
    }

    fn features(&self, side: Side, id: u32, row: &mut [f32]) {
        let matrix = self
            .graph
            .kind_features
            .as_ref()
            .filter(|_| side == Side::Kinds)
            .unwrap_or(&self.graph.nodes);
        for (at, (column, value)) in matrix.row(id as usize).enumerate() {
            match matrix.is_sparse() {
                true => row[2 * at..][..2].copy_from_slice(&[column as f32, value]),
                false => row[at] = value,
            }
        }
    }
}
