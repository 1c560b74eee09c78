//! Graphs in the form that batches are cut from.

use super::encoding::encode;
use super::{Encoding, Graphs, Matrix, Size};
use indexmap::IndexSet;
use rayon::prelude::*;
use std::collections::BTreeMap;
use xxhash_rust::xxh3::Xxh3Default;

/// Which messages the edges of the files carry.
#[derive(Clone, Copy, Debug)]
pub struct Wiring {
    /// Whether messages go only from source to target. If not, an edge carries them both ways,
    /// whether or not its reverse is listed too.
    pub is_directed: bool,
    /// Whether every node has exactly one edge to itself.
    pub has_loops: bool,
}

/// Graphs with features, and with their edges in the order of receivers.
#[derive(Clone, Debug)]
pub struct Encoded {
    /// `[nodes, features]`
    pub nodes: Matrix,
    /// The edges, each as `[sender, receiver]`.
    pub edges: Vec<[u32; 2]>,
    /// The weight of each edge, unless all have 1.
    pub weights: Option<Vec<f32>>,
    /// Each edge's row of `kind_features`, which many share.
    pub kinds: Vec<u32>,
    /// `[kinds, features]`, if edges have any.
    pub kind_features: Option<Matrix>,
    /// The first node and the first edge of each graph, and then their counts.
    starts: Vec<[usize; 2]>,
}

impl Encoded {
    /// Encodes `graphs`, with only those edges that `keeps` accepts.
    pub fn new(
        graphs: &Graphs,
        encoding: &Encoding,
        wiring: Wiring,
        keeps: impl Fn([u32; 2]) -> bool,
    ) -> Result<Self, String> {
        let nodes = encode(&encoding.nodes, &graphs.node_attributes, graphs.nodes())?;
        let mut kinds = Vec::new();
        let mut kind_features = None;
        if !encoding.edges.is_empty() {
            let rows = encode(&encoding.edges, &graphs.edge_attributes, graphs.edges.len())?;
            let (distinct, ids) = distinct_rows(&rows);
            kind_features = Some(distinct);
            kinds = ids;
        }
        let kept = graphs
            .edges
            .iter()
            .enumerate()
            .filter(|&(_, &[from, to])| keeps([from, to]) && !(wiring.has_loops && from == to));
        let weights = match &graphs.weights {
            None if encoding.is_weighted => {
                return Err("the run reads the weights of edges, which this data lacks".into());
            }
            weights => weights.as_ref().filter(|_| encoding.is_weighted),
        };
        let edge = |(at, &[from, to]): (usize, &[u32; 2])| Edge {
            to,
            from,
            kind: kinds.get(at).copied().unwrap_or(0),
            weight: weights.map_or(1.0, |weights| weights[at]).to_bits(),
        };
        let mut edges = Vec::from_iter(kept.map(edge));
        if !wiring.is_directed {
            edges = both_ways(edges, weights.is_some());
        }
        if wiring.has_loops {
            let weight = 1f32.to_bits();
            edges.extend((0..graphs.nodes() as u32).map(|node| Edge {
                to: node,
                from: node,
                kind: 0,
                weight,
            }));
        }
        edges.sort_unstable();
        let mut starts = vec![[0, 0]];
        for size in &graphs.sizes {
            let node = starts[starts.len() - 1][0] + size;
            starts.push([node, edges.partition_point(|edge| (edge.to as usize) < node)]);
        }
        let weights =
            weights.map(|_| edges.iter().map(|edge| f32::from_bits(edge.weight)).collect());
        let (edges, kinds) =
            edges.into_iter().map(|edge| ([edge.from, edge.to], edge.kind)).unzip();
        Ok(Self { nodes, edges, weights, kinds, kind_features, starts })
    }

    /// The size of each graph.
    pub fn sizes(&self) -> Vec<Size> {
        let size = |[first, next]: &[[usize; 2]; 2]| Size {
            nodes: next[0] - first[0],
            edges: next[1] - first[1],
            graphs: 1,
        };
        self.starts.array_windows().map(size).collect()
    }

    /// For each of some graphs, the sum of its nodes' features.
    pub fn pooled(&self, graphs: &[u32]) -> Matrix {
        let mut sums = Matrix::sparse(self.nodes.width);
        for &graph in graphs {
            let nodes = self.starts[graph as usize][0]..self.starts[graph as usize + 1][0];
            let mut own = BTreeMap::new();
            for (column, value) in nodes.flat_map(|node| self.nodes.row(node)) {
                *own.entry(column).or_default() += value;
            }
            sums.push(own);
        }
        sums
    }

    /// The edges that reach `node`.
    pub fn incoming(&self, node: u32) -> &[[u32; 2]] {
        let start = |node: u32| self.edges.partition_point(|edge| edge[1] < node);
        &self.edges[start(node)..start(node + 1)]
    }

    /// Some of the graphs, side by side, with only the kinds of edges that they have.
    pub fn select(&self, graphs: &[u32]) -> Self {
        let range = |graph: u32, part: usize| {
            self.starts[graph as usize][part]..self.starts[graph as usize + 1][part]
        };
        let mut starts = vec![[0, 0]];
        let mut edges = Vec::new();
        let mut kinds = Vec::new();
        let mut used = IndexSet::new();
        for &graph in graphs {
            let nodes = range(graph, 0);
            let first = starts[starts.len() - 1][0];
            for at in range(graph, 1) {
                edges.push(self.edges[at].map(|node| (node as usize - nodes.start + first) as u32));
                kinds.push(used.insert_full(self.kinds[at] as usize).0 as u32);
            }
            starts.push([first + nodes.len(), edges.len()]);
        }
        let nodes = self.nodes.select(graphs.iter().flat_map(|&graph| range(graph, 0)));
        let kind_features = self.kind_features.as_ref().map(|rows| rows.select(used));
        let own = |all: &Vec<f32>| {
            graphs.iter().flat_map(|&graph| &all[range(graph, 1)]).copied().collect()
        };
        Self { nodes, edges, weights: self.weights.as_ref().map(own), kinds, kind_features, starts }
    }

    /// A hash of all of it, and of `more`.
    pub fn digest(&self, more: &[&[u32]]) -> u64 {
        let mut hash = Xxh3Default::new();
        for matrix in [&self.nodes].into_iter().chain(&self.kind_features) {
            hash.update(bytemuck::cast_slice(&matrix.values));
            matrix
                .places()
                .filter(|_| matrix.is_sparse())
                .for_each(|place| hash.update(bytemuck::bytes_of(&place)));
        }
        let starts: Vec<_> = self.starts.iter().map(|start| start[0] as u32).collect();
        for numbers in [self.edges.as_flattened(), &self.kinds, &starts].iter().chain(more) {
            hash.update(&(numbers.len() as u64).to_le_bytes());
            hash.update(bytemuck::cast_slice(numbers));
        }
        self.weights.iter().for_each(|weights| hash.update(bytemuck::cast_slice(weights)));
        hash.digest()
    }
}

/// An edge, which sorts by its receiver first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    to: u32,
    from: u32,
    kind: u32,
    /// The bits of an `f32`.
    weight: u32,
}

/// The distinct rows, and the place among them of each row.
fn distinct_rows(rows: &Matrix) -> (Matrix, Vec<u32>) {
    let mut seen = IndexSet::new();
    let mut firsts = Vec::new();
    let place = |row: usize| {
        let bits = Vec::from_iter(rows.row(row).map(|(column, value)| (column, value.to_bits())));
        let (place, is_new) = seen.insert_full(bits);
        firsts.extend(is_new.then_some(row));
        place as u32
    };
    let places = (0..rows.height()).map(place).collect();
    (rows.select(firsts), places)
}

/// Gives each direction of an edge as often as its more frequent one is listed. So repeats stay, but
/// a file that lists both directions equals one that lists one. Where edges `are_weighted`, a
/// direction that is listed keeps its own weight and features.
fn both_ways(mut edges: Vec<Edge>, are_weighted: bool) -> Vec<Edge> {
    let pair = |edge: &Edge| {
        [edge.to.min(edge.from), edge.to.max(edge.from), if are_weighted { 0 } else { edge.kind }]
    };
    edges.par_sort_unstable_by_key(|edge| (pair(edge), *edge));
    let mut both = Vec::with_capacity(2 * edges.len());
    for repeats in edges.chunk_by(|a, b| pair(a) == pair(b)) {
        let (ours, theirs) =
            repeats.split_at(repeats.partition_point(|edge| edge.to == repeats[0].to));
        let unanswered = ours.iter().skip(theirs.len()).chain(theirs.iter().skip(ours.len()));
        let reverses = unanswered.filter(|edge| edge.to != edge.from).map(|edge| Edge {
            to: edge.from,
            from: edge.to,
            ..*edge
        });
        both.extend(repeats.iter().copied().chain(reverses));
    }
    both
}
