//! Splits one list of triples by a hash of the seed and the labels.

use super::{Focus, Graph, Seen, Split, Triple, Triples};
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
        self.split_around(graph, triples, &Focus::default(), |_| None)
    }

    /// A splitter for `count` triples that are asked about, which holds out enough of them to judge by, as
    /// far as training can spare them.
    fn widened(&self, count: usize) -> Self {
        /// With so many triples, the interval of an MRR reaches about 0.03 to either side.
        const ENOUGH: f64 = 500.0;
        let widened = |share: f64, most: f64| {
            if share > 0.0 { share.max((ENOUGH / count as f64).min(most)) } else { 0.0 }
        };
        let [valid_fraction, test_fraction] =
            [widened(self.valid_fraction, 0.15), widened(self.test_fraction, 0.2)];
        if valid_fraction + test_fraction < 1.0 {
            Self { valid_fraction, test_fraction, ..*self }
        } else {
            *self
        }
    }

    /// Splits `triples`, with a larger held-out share for the relations in `focus` if they are rare. A pair keeps the side that is `settled` for its triples, if any is.
    pub fn split_around(
        &self,
        graph: &Graph,
        triples: Vec<Triple>,
        focus: &Focus,
        settled: impl Fn(Triple) -> Option<Split> + Sync,
    ) -> [Triples; 3] {
        let pair = |&[head, _, tail]: &Triple| [head.min(tail), head.max(tail)];
        let asked = triples.iter().filter(|triple| focus.relations.contains(&triple[1]));
        let asked = HashSet::from_iter(asked.map(pair));
        let widened = self.widened(asked.len());
        let side = |triple: &Triple| {
            let [head, _, tail] = graph.labels(*triple);
            let splitter = if asked.contains(&pair(triple)) { &widened } else { self };
            settled(*triple).unwrap_or_else(|| splitter.side(&head, &tail))
        };
        let sides: Vec<_> = triples.par_iter().map(side).collect();
        let training = triples.iter().zip(&sides).filter(|(_, side)| **side == Split::Train);
        let seen = Seen::in_triples(graph, training.map(|(&triple, _)| triple));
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
