//! Events as a problem: from a snapshot and its past, which pairs have an event before the next?

use super::{Cutting, Events, History, Splits};
use crate::Kinds;
use crate::graphs::Wiring;
use crate::random::Key;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use xxhash_rust::xxh3::Xxh3Default;

/// How much of a node's count of events is left after a step, on four scales of time.
const DECAYS: [f32; 4] = [0.0, 0.5, 0.9, 1.0];
const COUNTS: usize = 2 * DECAYS.len();

/// The nodes that a random negative's target is drawn from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pool {
    /// The nodes that have had an event by the snapshot.
    Existing,
    /// All of training's nodes in training, and all of the file's after it, as in runs of format 1.
    All,
}

/// Events in snapshots. A pair is a source and another node as its target.
pub struct FutureLinks {
    #[allow(missing_docs)]
    pub events: Events,
    /// The snapshots that train, valid and test predict from.
    pub splits: Splits,
    /// Where random negatives come from.
    pub pool: Pool,
    windows: Vec<Range<usize>>,
    /// Each pair with its first event, in that order.
    firsts: IndexMap<[u32; 2], usize, RandomState>,
    /// Numbers that tell a node from others, by a hash of its id.
    marks: Vec<[f32; Self::FEATURES - COUNTS]>,
    /// How many nodes have had an event by each snapshot. They come first.
    met: Vec<usize>,
    /// The nodes of each kind in order, if nodes have kinds.
    members: Vec<Vec<u32>>,
}

impl FutureLinks {
    /// The number of features that a node has at a snapshot.
    pub const FEATURES: usize = 16;

    /// Cuts `events` into snapshots, none of which is in a split yet.
    pub fn new(events: Events, cutting: &Cutting) -> Result<Self, String> {
        let breaks =
            Vec::from_iter(events.starts.iter().flat_map(|starts| [starts.valid, starts.test]));
        let windows = cutting.cut(&events.times, &breaks)?;
        let mut firsts = IndexMap::default();
        events
            .edges
            .iter()
            .enumerate()
            .filter(|(_, [a, b])| a != b)
            .for_each(|(at, &pair)| _ = firsts.entry(pair).or_insert(at));
        let mark = |id: &str| {
            std::array::from_fn(|at| 2.0 * Key::new(0).named(id).at(at as u64).unit() - 1.0)
        };
        let marks = events.ids.iter().map(|id| mark(&id)).collect();
        let mut links = Self {
            members: events.ids.kinds().map(Kinds::members).unwrap_or_default(),
            events,
            splits: Splits::default(),
            pool: Pool::Existing,
            windows,
            firsts,
            marks,
            met: Vec::new(),
        };
        let met = (0..links.count()).scan(0, |met, snapshot| {
            *met = links
                .arrivals(snapshot)
                .as_flattened()
                .iter()
                .fold(*met, |met, &node| met.max(node as usize + 1));
            Some(*met)
        });
        links.met = met.collect();
        Ok(links)
    }

    /// The time of the first event after each snapshot, or a time after all.
    pub fn target_times(&self) -> Vec<f64> {
        let times = &self.events.times;
        let after = times[times.len() - 1].next_up();
        self.windows.iter().map(|window| times.get(window.end).copied().unwrap_or(after)).collect()
    }

    /// A hash of each event before `end`.
    pub fn hashes_before(&self, end: f64) -> impl ExactSizeIterator<Item = u64> {
        let Events { ids, edges, times, .. } = &self.events;
        let hash = |(&[source, target], time): (&[u32; 2], &f64)| {
            Key::new(time.to_bits()).named(&ids.label(source)).named(&ids.label(target)).bits()
        };
        edges.iter().zip(&times[..times.partition_point(|&time| time < end)]).map(hash)
    }

    /// The edges of its snapshots.
    pub fn history(&self, wiring: Wiring) -> History {
        History::of_events(&self.events, &self.windows, wiring)
    }

    /// How many snapshots it has.
    pub fn count(&self) -> usize {
        self.windows.len()
    }

    /// The events that a snapshot adds to the one before.
    fn arrivals(&self, snapshot: usize) -> &[[u32; 2]] {
        &self.events.edges[snapshot.checked_sub(1).map_or(0, |before| self.windows[before].end)
            ..self.windows[snapshot].end]
    }

    /// `[nodes, FEATURES]` for each snapshot from `first` on: the fourth roots of how many events a node
    /// has lately sent and received, and its marks once it has had any.
    pub fn features(&self, first: usize) -> impl Iterator<Item = Vec<f32>> {
        let mut counts = vec![[[0f32; DECAYS.len()]; 2]; self.marks.len()];
        let add = |counts: &mut [[[f32; DECAYS.len()]; 2]],
                   snapshot: usize,
                   amounts: [f32; DECAYS.len()]| {
            for (end, &node) in
                self.arrivals(snapshot).iter().flat_map(|edge| edge.iter().enumerate())
            {
                counts[node as usize][end]
                    .iter_mut()
                    .zip(amounts)
                    .for_each(|(count, amount)| *count += amount);
            }
        };
        // Far below what matters, and above the subnormal numbers, which are slow.
        let flushed = |count: f32| if count < 1e-20 { 0.0 } else { count };
        for past in 0..first {
            add(
                &mut counts,
                past,
                DECAYS.map(|decay| flushed(decay.powi((first - 1 - past) as i32))),
            );
        }
        (first..self.count()).map(move |snapshot| {
            for counts in counts.as_flattened_mut() {
                counts
                    .iter_mut()
                    .zip(DECAYS)
                    .for_each(|(count, decay)| *count = flushed(*count * decay));
            }
            add(&mut counts, snapshot, [1.0; DECAYS.len()]);
            let mut rows = vec![[0.0; Self::FEATURES]; counts.len()];
            for ((row, counts), marks) in rows.iter_mut().zip(&counts).zip(&self.marks) {
                row.iter_mut()
                    .zip(counts.as_flattened())
                    .for_each(|(value, count)| *value = count.sqrt().sqrt());
                let has_met = f32::from(counts.iter().any(|[.., total]| *total > 0.0));
                row[COUNTS..].copy_from_slice(&marks.map(|mark| has_met * mark));
            }
            rows.into_flattened()
        })
    }

    /// The pairs that have an event after this snapshot and up to the next, in order.
    pub fn positives(&self, snapshot: usize) -> Vec<[u32; 2]> {
        let mut pairs =
            Vec::from_iter(self.arrivals(snapshot + 1).iter().copied().filter(|[a, b]| a != b));
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// For each of the `positives`, its source with a random target from the pool, of its own target's kind.
    ///
    /// Nodes that have had no event yet all look alike. So a pair with such a target is its own negative,
    /// and counts as a tie: against a node that exists, being new would give it away.
    pub fn random_negatives(
        &self,
        snapshot: usize,
        positives: &[[u32; 2]],
        key: Key,
    ) -> Vec<[u32; 2]> {
        let nodes = match self.pool {
            Pool::Existing => self.met[snapshot],
            Pool::All if self.splits[0].contains(&snapshot) => self.met[self.splits[0].end],
            Pool::All => self.marks.len(),
        };
        let is_old = |[_, target]: [u32; 2]| (target as usize) < nodes;
        let draw = |pair: [u32; 2], key: Key| {
            let Some(kinds) = self.events.ids.kinds().filter(|_| is_old(pair)) else {
                return is_old(pair).then(|| [pair[0], key.below(nodes as u64) as u32]);
            };
            let members = &self.members[kinds.of[pair[1] as usize] as usize];
            let existing = members.partition_point(|&node| (node as usize) < nodes);
            Some([pair[0], members[key.below(existing as u64) as usize]])
        };
        let ties = positives.iter().copied().filter(|&pair| !is_old(pair));
        negatives(positives, key, draw).into_iter().chain(ties).collect()
    }

    /// For each of them, a pair that had an event by this snapshot, but has none up to the next.
    pub fn historical_negatives(
        &self,
        snapshot: usize,
        positives: &[[u32; 2]],
        key: Key,
    ) -> Vec<[u32; 2]> {
        let known = self.firsts.partition_point(|_, &first| first < self.windows[snapshot].end);
        negatives(positives, key, |_, key| {
            self.firsts[..known].get_index(key.below(known as u64) as usize).map(|(&pair, _)| pair)
        })
    }

    /// Whether a pair has had an event by this snapshot.
    pub fn remembers(&self, snapshot: usize, pair: [u32; 2]) -> bool {
        self.firsts.get(&pair).is_some_and(|&first| first < self.windows[snapshot].end)
    }

    /// A hash of its events and snapshots.
    pub fn digest(&self) -> u64 {
        let mut hash = Xxh3Default::new();
        hash.update(bytemuck::cast_slice(&self.events.edges));
        hash.update(bytemuck::cast_slice(&self.marks));
        self.events.weights.iter().for_each(|weights| hash.update(bytemuck::cast_slice(weights)));
        let ends =
            self.windows.iter().chain(&self.splits).flat_map(|range| [range.start, range.end]);
        ends.for_each(|end| hash.update(&(end as u64).to_le_bytes()));
        hash.digest()
    }
}

/// A negative for each of the `positives`, unless nearly all that `draw` gives are among them.
fn negatives(
    positives: &[[u32; 2]],
    key: Key,
    draw: impl Fn([u32; 2], Key) -> Option<[u32; 2]>,
) -> Vec<[u32; 2]> {
    const TRIES: u64 = 50;
    let is_free = |pair: &[u32; 2]| pair[0] != pair[1] && positives.binary_search(pair).is_err();
    let negative = |(at, &pair)| {
        (0..TRIES).filter_map(|attempt| draw(pair, key.at(at).at(attempt))).find(is_free)
    };
    (0..).zip(positives).filter_map(negative).collect()
}
