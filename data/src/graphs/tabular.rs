//! Nodes that have a few columns, as in a table of accounts, and no long vectors.

use super::{Attribute, Encoding, Graphs, Values, links::distinct_pairs};
use rayon::prelude::*;

/// With more, no one column counts for much, and they are a vector in all but form.
const MAX_COLUMNS: usize = 100;

impl Graphs {
    /// Whether its nodes have a few columns of numbers or categories, and no other features.
    pub fn is_tabular(&self) -> bool {
        let is_own =
            |it: &&Attribute| ![Attribute::IDENTITY, Attribute::TYPE].contains(&it.name.as_str());
        let width = |attribute: &Attribute| match attribute.values {
            Values::Numbers(..=1, _) | Values::Categories(..) => 1,
            // A date gives a few numbers.
            Values::Numbers(width @ ..=8, _) => width,
            _ => MAX_COLUMNS + 1,
        };
        (1..=MAX_COLUMNS).contains(&self.node_attributes.iter().filter(is_own).map(width).sum())
    }

    /// Gives each node its degrees as attributes, as `run` had them if there is one. `stated` is what the
    /// files or the user say of the edges' direction.
    pub fn add_degrees(&mut self, stated: Option<bool>, run: Option<&Encoding>) {
        let has_direction = match run {
            Some(run) => run.reads(Attribute::SENT),
            None => stated.unwrap_or_else(|| self.lists_directions()),
        };
        let degrees = |name, ends: &mut dyn Iterator<Item = (u32, f32)>| {
            let mut sums = vec![0.0; self.nodes()];
            ends.for_each(|(node, weight)| sums[node as usize] += f64::from(weight));
            Attribute::numbers(name, 1, sums.into_iter().map(|sum| sum as f32).collect())
        };
        let weight = |at: usize| self.weights.as_ref().map_or(1.0, |weights| weights[at]);
        let edges = || self.edges.iter().enumerate().map(|(at, &edge)| (edge, weight(at)));
        let at = |end: usize| edges().map(move |(edge, weight)| (edge[end], weight));
        let attributes = match has_direction {
            true => {
                vec![degrees(Attribute::SENT, &mut at(0)), degrees(Attribute::RECEIVED, &mut at(1))]
            }
            false => {
                let links = edges().filter(|&([a, b], weight)| a != b && weight > 0.0);
                let pairs = distinct_pairs(&Vec::from_iter(links.map(|(edge, _)| edge)));
                let mut ends = pairs.into_iter().flatten().map(|node| (node, 1.0));
                vec![degrees(Attribute::NEIGHBOURS, &mut ends)]
            }
        };
        self.node_attributes.extend(attributes);
    }

    /// Whether some edges have their reverse listed and others do not. A file of edges with no direction lists
    /// each once, or each twice.
    fn lists_directions(&self) -> bool {
        let mut edges = Vec::from_iter(self.edges.iter().copied().filter(|[a, b]| a != b));
        edges.par_sort_unstable();
        edges.dedup();
        let pairs = distinct_pairs(&edges).len();
        pairs < edges.len() && edges.len() < 2 * pairs
    }
}
