//! Splits one list of triples by a hash of the seed and the labels.

use super::{Graph, Seen, Split, Triple, Triples};
use crate::random::Key;
use foldhash::HashSet;
use rayon::prelude::*;

/// Gives one side to all triples between two entities, whatever their relation and direction, since
/// a reverse or an inverse in training would give a held-out triple away. The side does not depend on
/// a triple's position, so it stays when the file is sorted or grows.
///
/// The exception is a pair with an entity or relation that training would never see: it trains,
/// until the file gains another pair that does.
#[derive(Clone, Copy, Debug)]
pub struct Splitter {
    /// The run's seed.
    pub seed: u64,
    /// The share held out for validation.
    pub valid_fraction: f64,
    /// The share held out for the test.
    pub test_fraction: f64,
}

/// What knows a triple again in another graph, by its labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hashes {
    /// The hash of the triple's two entities, in either order.
    pub pair: u64,
    /// The hash of all three labels.
    pub triple: u64,
}

impl Graph {
    /// The hashes of one of its triples.
    pub fn hashes(&self, triple: Triple) -> Hashes {
        let [head, relation, tail] = &self.labels(triple);
        let pair = Key::new(0).named(head.min(tail)).named(head.max(tail));
        Hashes { pair: pair.bits(), triple: pair.named(relation).named(head).bits() }
    }
}

impl Splitter {
    /// Why data is refused that has a split, and is to be split by time too.
    pub const BOTH: &str = "it has a split of its own, and data.split_by asks for another; data.split = \"none\" ignores its own";

    /// The positions in each split, where the latest `times` are held out. Equal times stay together,
    /// and NaN is in no split.
    pub fn by_time(&self, times: &[f64]) -> [Vec<u32>; 3] {
        let mut sorted = Vec::from_iter(times.iter().copied().filter(|time| !time.is_nan()));
        sorted.sort_unstable_by(f64::total_cmp);
        // Of the two ends of a run of equal times, the one nearer to the share is taken.
        let start = |share: f64| {
            let place = sorted.len() - (share * sorted.len() as f64).round() as usize;
            let Some(&time) = sorted.get(place) else { return f64::INFINITY };
            let first = sorted.partition_point(|&other| other < time);
            let next = sorted.partition_point(|&other| other <= time);
            sorted
                .get(next)
                .copied()
                .filter(|_| first == 0 || next - place < place - first)
                .unwrap_or(time)
        };
        let starts = [start(self.valid_fraction + self.test_fraction), start(self.test_fraction)];
        let mut splits: [Vec<u32>; 3] = Default::default();
        for (position, time) in (0..).zip(times).filter(|(_, time)| !time.is_nan()) {
            splits[starts.partition_point(|start| start <= time)].push(position);
        }
        splits
    }

    /// The side of the pair with these labels, in either order.
    pub fn side(&self, a: &str, b: &str) -> Split {
        match f64::from(Key::new(self.seed).named("split").named(a.min(b)).named(a.max(b)).unit()) {
            // From opposite ends, so that changing one share leaves the other side alone.
            draw if draw < self.test_fraction => Split::Test,
            draw if draw >= 1.0 - self.valid_fraction => Split::Valid,
            _ => Split::Train,
        }
    }

    pub(super) fn split(&self, graph: &Graph, triples: Vec<Triple>) -> [Triples; 3] {
        self.split_around(graph, triples, |_| None)
    }

    /// Splits `triples`, where a pair keeps the side that is `settled` for its triples, if any is.
    pub fn split_around(
        &self,
        graph: &Graph,
        triples: Vec<Triple>,
        settled: impl Fn(Triple) -> Option<Split> + Sync,
    ) -> [Triples; 3] {
        let side = |&triple: &Triple| {
            let [head, _, tail] = graph.labels(triple);
            settled(triple).unwrap_or_else(|| self.side(&head, &tail))
        };
        let sides: Vec<_> = triples.par_iter().map(side).collect();
        let training = triples.iter().zip(&sides).filter(|(_, side)| **side == Split::Train);
        let seen = Seen::in_triples(graph, training.map(|(&triple, _)| triple));
        let pair = |&[head, _, tail]: &Triple| [head.min(tail), head.max(tail)];
        let needed =
            HashSet::from_iter(triples.iter().filter(|triple| !seen.covers(triple)).map(pair));
        let mut splits: [Vec<Triple>; 3] = Default::default();
        for (triple, side) in triples.into_iter().zip(sides) {
            splits[if needed.contains(&pair(&triple)) { Split::Train } else { side } as usize]
                .push(triple);
        }
        splits.map(Triples::from)
    }
}
