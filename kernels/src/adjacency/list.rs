//! Edges that never change, and their groupings by each end.

use super::{Adjacency, Field, Listing, Place};
use crate::index::Index;
use burn::tensor::Tensor;
use std::sync::OnceLock;

/// The most edges that one thread sums. A row with more is summed in pieces, and those in turn, so
/// that a hub keeps all cores busy and the order of a sum still depends on the graph alone.
const PIECE: usize = 1024;

pub struct List {
    /// For each [`Place`], the row of each edge, and how many rows there are.
    pub places: [(Vec<u32>, usize); 4],
    /// Empty if all are 1.
    pub weights: Vec<f32>,
    pub shares: [OnceLock<Tensor<2>>; 4],
    groups: [OnceLock<Groups>; 4],
}

impl List {
    /// Kernels do not check ids, so this does.
    pub fn new(places: [(Vec<u32>, usize); 4], weights: Vec<f32>) -> Self {
        for (ids, rows) in &places {
            let fits = *rows > 0 && ids.iter().all(|&id| (id as usize) < *rows);
            assert!(fits, "adjacency: an edge is past row {rows}");
        }
        Self { places, weights, shares: Default::default(), groups: Default::default() }
    }

    pub fn degrees(&self, place: Place) -> Vec<u32> {
        let (ids, rows) = &self.places[place as usize];
        let mut degrees = vec![0; *rows];
        ids.iter().for_each(|&id| degrees[id as usize] += 1);
        degrees
    }

    pub fn listing(&self, by: Place, fields: [Field; 3]) -> Listing<'_> {
        let groups = self.groups[by as usize].get_or_init(|| Groups::new(self, by));
        let edges = || groups.order.iter().map(|&edge| edge as usize);
        let fields = fields.map(|field| match field {
            Field::Row(place) => groups.ids[place as usize].get_or_init(|| {
                Index::new(edges().map(|edge| self.places[place as usize].0[edge]))
            }),
            Field::Weight => groups.weights.get_or_init(|| {
                Index::new(edges().map(|edge| self.weights.get(edge).unwrap_or(&1.0).to_bits()))
            }),
        });
        Listing {
            offsets: &groups.offsets,
            count: groups.offsets.len() - 1,
            fields,
            are_apart: by == Place::Edge,
            pieces: groups.pieces.as_ref(),
        }
    }
}

/// The edges in the order of their rows at one place, cut into pieces.
struct Groups {
    order: Vec<u32>,
    ids: [OnceLock<Index>; 4],
    weights: OnceLock<Index>,
    offsets: Index,
    pieces: Option<Adjacency>,
}

impl Groups {
    fn new(list: &List, by: Place) -> Self {
        let mut next = list.degrees(by);
        let mut offsets = Vec::new();
        let mut owners = Vec::new();
        let mut end = 0;
        for (row, next) in (0..).zip(&mut next) {
            let degree = std::mem::replace(next, end);
            offsets.extend((end..end + degree.max(1)).step_by(PIECE));
            owners.resize(offsets.len(), row);
            end += degree;
        }
        let mut order = vec![0; end as usize];
        for (edge, &row) in (0..).zip(&list.places[by as usize].0) {
            order[next[row as usize] as usize] = edge;
            next[row as usize] += 1;
        }
        let rows = [owners.len(), next.len()];
        let pieces = (0..).zip(owners).map(Into::into);
        Self {
            order,
            ids: Default::default(),
            weights: OnceLock::new(),
            offsets: Index::new(offsets.into_iter().chain([end])),
            pieces: (rows[0] > rows[1]).then(|| Adjacency::new(pieces, rows)),
        }
    }
}
