//! Splits one list of triples by a hash of the seed and the labels.

use super::{Graph, Seen, Split, Triple, Triples};
use crate::random::Key;

/// Gives each triple a side that does not depend on its position, so repeats stay together, and
/// a triple keeps its side when the file is sorted or grows.
///
/// The exception is a triple with an entity or relation that training would never see: it trains,
/// until the file gains another triple that does.
#[derive(Clone, Copy, Debug)]
pub struct Splitter {
    /// The run's seed.
    pub seed: u64,
    /// The share held out for validation.
    pub valid_fraction: f64,
    /// The share held out for the test.
    pub test_fraction: f64,
}

impl Splitter {
    /// The side of whatever these labels name.
    pub(crate) fn side(&self, labels: &[impl AsRef<str>]) -> Split {
        let key = Key::new(self.seed).named("split");
        match f64::from(labels.iter().fold(key, |key, label| key.named(label.as_ref())).unit()) {
            // From opposite ends, so that changing one share leaves the other side alone.
            draw if draw < self.test_fraction => Split::Test,
            draw if draw >= 1.0 - self.valid_fraction => Split::Valid,
            _ => Split::Train,
        }
    }

    pub(super) fn split(&self, graph: &Graph, triples: Vec<Triple>) -> [Triples; 3] {
        let sides: Vec<_> =
            triples.iter().map(|&triple| self.side(&graph.labels(triple))).collect();
        let training = triples.iter().zip(&sides).filter(|(_, side)| **side == Split::Train);
        let seen = Seen::in_triples(graph, training.map(|(&triple, _)| triple));

        let mut splits: [Vec<Triple>; 3] = Default::default();
        for (triple, side) in triples.into_iter().zip(sides) {
            splits[if seen.covers(&triple) { side } else { Split::Train } as usize].push(triple);
        }
        splits.map(Triples::from)
    }
}
