//! Knows equal nodes and equal graphs, whatever their ids and their order.

use super::{Attribute, Graphs, Level, Values};
use crate::random::Key;

/// How far from each node two graphs are compared.
const ROUNDS: usize = 4;

impl Graphs {
    /// A hash of each example: of a node's attributes, or of a whole graph.
    ///
    /// That of a graph is Weisfeiler and Leman's, on edges in either direction. Equal graphs always
    /// share it, and so do a few others that message passing can hardly tell apart.
    pub fn content_hashes(&self) -> Vec<u64> {
        let mut colours = row_hashes(&self.node_attributes, self.nodes());
        if self.level != Level::Graph {
            return colours;
        }
        let kinds = row_hashes(&self.edge_attributes, self.edges.len());
        let edges = self.edges.iter().zip(kinds);
        let mut edges = Vec::from_iter(
            edges.map(|(&[a, b], kind)| ([a.min(b) as usize, a.max(b) as usize], kind)),
        );
        edges.sort_unstable();
        edges.dedup();
        for _ in 0..ROUNDS {
            let mut next = Vec::from_iter(colours.iter().map(|&colour| mix(colour, 0)));
            for &([a, b], kind) in &edges {
                next[a] = next[a].wrapping_add(mix(mix(colours[b], 1), kind));
                next[b] = next[b].wrapping_add(mix(mix(colours[a], 1), kind));
            }
            colours = next;
        }
        let mut colours = colours.into_iter().map(|colour| mix(colour, 0));
        self.sizes
            .iter()
            .map(|&size| colours.by_ref().take(size).fold(0, u64::wrapping_add))
            .collect()
    }
}

fn mix(hash: u64, value: u64) -> u64 {
    Key::new(hash).at(value).bits()
}

/// Sums, so that the order of the attributes does not count.
fn row_hashes(attributes: &[Attribute], rows: usize) -> Vec<u64> {
    let mut hashes = vec![0u64; rows];
    for attribute @ Attribute { name, values, .. } in
        attributes.iter().filter(|it| !Attribute::is_degree(&it.name))
    {
        let key = Key::new(0).named(name);
        let number = |(column, value): (u32, f32)| {
            key.at(column.into()).at((value + 0.0).to_bits().into()).bits()
        };
        let own = |row: usize| match values {
            Values::Numbers(width, values) => (0..)
                .zip(values[row * width..][..*width].iter().copied())
                .map(number)
                .fold(0, u64::wrapping_add),
            Values::Categories(_, ids) if ids[row] == Attribute::MISSING => 0,
            Values::Categories(labels, ids) => key.named(&labels.label(ids[row])).bits(),
            Values::Bag(bag) => bag.row(row).map(number).fold(0, u64::wrapping_add),
        };
        for (row, hash) in hashes.iter_mut().enumerate() {
            *hash = hash.wrapping_add(attribute.own_row(row).map_or(0, own));
        }
    }
    hashes
}
