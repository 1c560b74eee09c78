//! The part of a graph that one query reaches, layer by layer.
//!
//! Each entity that it reaches gets the next *row*, so the anchor has row 0. A row *opens* in some layer, and from then on
//! sends along all of its edges. So the rows and the edges of a layer are the first of those of the next.

use super::{Neighbours, Query};
use crate::random::Key;

/// How far the messages of a query go.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    /// The most edges in a path.
    pub layers: usize,
    /// The most edges that one layer adds. With `None`, all entities have a state from the first layer on, and all send.
    pub max_edges: Option<usize>,
}

/// The edges between a query's anchor and one answer that carry no message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hidden {
    /// All edges carry messages.
    Nothing,
    /// The triple that this answer completes, in both directions.
    Triple(u32),
    /// All triples between the anchor and this answer.
    Pair(u32),
}

/// A query, and what it must not see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Probe {
    pub query: Query,
    pub hidden: Hidden,
}

impl Probe {
    /// The two entities whose edges may be hidden.
    fn ends(self) -> Option<[u32; 2]> {
        match self.hidden {
            Hidden::Nothing => None,
            Hidden::Triple(answer) | Hidden::Pair(answer) => Some([self.query.anchor, answer]),
        }
    }

    fn hides(self, from: u32, [kind, to]: [u32; 2]) -> bool {
        let is_own = |ends: [u32; 2], own: u32| {
            self.ends() == Some(ends) && (kind == own || matches!(self.hidden, Hidden::Pair(_)))
        };
        is_own([from, to], self.query.kind()) || is_own([to, from], self.query.kind() ^ 1)
    }
}

/// A row that stands in for some wrong answers.
#[derive(Clone, Copy, Debug)]
pub struct Negative {
    /// Its row in the frontier.
    pub row: u32,
    /// How many entities it counts for.
    pub weight: f32,
}

/// The rows and edges of one [`Probe`]. After those that it reaches come the other frequent answers of its
/// relation, and last a row for all the rest.
pub struct Frontier<'a> {
    graph: &'a Neighbours,
    probe: Probe,
    /// The entity of each row but the last.
    pub(super) entities: Vec<u32>,
    /// For each entity its row plus 1, or 0.
    places: Vec<u32>,
    /// How likely a random walk from the anchor is to pass each row.
    visits: Vec<f32>,
    /// How often each row is an answer for this relation, if that is frequent.
    pub(super) counts: Vec<u32>,
    /// Each is a sender's row, a kind and a receiver's row.
    pub(super) edges: Vec<[u32; 3]>,
    /// How many rows and edges there are after each layer, from before the first.
    pub(super) sizes: Vec<[usize; 2]>,
}

impl<'a> Frontier<'a> {
    /// Spreads from the anchor of `probe`.
    pub fn new(graph: &'a Neighbours, probe: Probe, reach: Reach) -> Self {
        let spare = graph.spare_tables.lock().expect("no holder panics").pop();
        let mut frontier = Self {
            graph,
            probe,
            entities: Vec::new(),
            places: spare.unwrap_or_else(|| vec![0; graph.entities()]),
            visits: Vec::new(),
            counts: Vec::new(),
            edges: Vec::new(),
            sizes: vec![[1, 0]],
        };
        frontier.add(probe.query.anchor);
        frontier.visits[0] = 1.0;
        frontier.spread(reach);
        frontier.count_answers();
        frontier.sizes[reach.layers][0] = frontier.entities.len() + 1;
        frontier
    }

    #[inline]
    fn add(&mut self, entity: u32) -> u32 {
        let place = &mut self.places[entity as usize];
        if *place == 0 {
            self.entities.push(entity);
            self.visits.push(0.0);
            *place = self.entities.len() as u32;
        }
        *place - 1
    }

    fn spread(&mut self, Reach { layers, max_edges }: Reach) {
        // Even their degrees must not tell of the hidden edges.
        let visible = |end: u32| {
            (
                end,
                Vec::from_iter(
                    self.graph.of(end).iter().copied().filter(|&edge| !self.probe.hides(end, edge)),
                ),
            )
        };
        let ends = Vec::from_iter(self.probe.ends().into_iter().flatten().map(visible));
        let graph = self.graph;
        let edges_of = |entity: u32| match ends.iter().find(|(end, _)| *end == entity) {
            Some((_, visible)) => &visible[..],
            None => graph.of(entity),
        };
        let budget = max_edges.unwrap_or(usize::MAX);
        // The anchor must send, and so has some of its edges stand for all if they are too many.
        let first = edges_of(self.entities[0]);
        self.open(0, first.iter().step_by(first.len().div_ceil(budget).max(1)));
        if max_edges.is_none() {
            (0..graph.entities() as u32).for_each(|entity| _ = self.add(entity));
        }
        let mut closed = Vec::new();
        for layer in 1..layers {
            closed.extend(self.sizes[layer - 1][0]..self.entities.len());
            self.sizes.push([self.entities.len(), self.edges.len()]);
            let degree = |row: usize| edges_of(self.entities[row]).len();
            if closed.iter().map(|&row| degree(row)).sum::<usize>() > budget {
                // The edges that a random walk is likeliest to take go first, and those of hubs last.
                let share = |row: usize| self.visits[row] / degree(row).max(1) as f32;
                closed.sort_by_cached_key(|&row| !share(row).to_bits());
            }
            let mut left = budget;
            closed.retain(|&row| {
                let edges = edges_of(self.entities[row]);
                let fits = edges.len() <= left;
                if fits {
                    left -= edges.len();
                    self.open(row, edges.iter());
                }
                !fits
            });
        }
        self.sizes.push([self.entities.len(), self.edges.len()]);
    }

    fn open<'e>(&mut self, row: usize, edges: impl ExactSizeIterator<Item = &'e [u32; 2]>) {
        let share = self.visits[row] / edges.len() as f32;
        self.edges.reserve(edges.len());
        for &[kind, entity] in edges {
            let receiver = self.add(entity);
            self.visits[receiver as usize] += share;
            self.edges.push([row as u32, kind, receiver]);
        }
    }

    fn count_answers(&mut self) {
        let Self { graph, probe, .. } = *self;
        let frequent = &graph.frequent[probe.query.kind() as usize];
        // The hidden triple is the answer's, or with a hidden pair also the anchor's.
        let is_lost = |from: u32, to: u32| {
            probe.hides(from, [probe.query.kind(), to])
                && graph.has(Query { anchor: from, ..probe.query }, to)
        };
        let lost = probe.ends().map_or([None; 2], |[anchor, answer]| {
            [is_lost(anchor, answer).then_some(answer), is_lost(answer, anchor).then_some(anchor)]
        });
        self.counts = vec![0; self.entities.len() + frequent.answers.len() + 1];
        for &[entity, count] in &frequent.answers {
            let count = count - u32::from(lost.contains(&Some(entity)));
            if count >= frequent.least {
                let row = self.add(entity);
                self.counts[row as usize] = count;
            }
        }
        self.counts.truncate(self.entities.len() + 1);
    }

    /// The row whose score is that of `entity`.
    pub fn row(&self, entity: u32) -> u32 {
        self.places[entity as usize].checked_sub(1).unwrap_or(self.entities.len() as u32)
    }

    /// How many edges all its layers have together.
    pub fn messages(&self) -> usize {
        self.sizes.iter().map(|[_, edges]| edges).sum()
    }

    /// Draws at most `count` of the entities that are neither `answer` nor a known one, and adds one for those with no row.
    /// A sum over them, by their weights, estimates that over all such entities with no bias.
    pub fn negatives(&self, answer: u32, count: usize, key: Key) -> Vec<Negative> {
        let rows = self.entities.len();
        // Near and frequent entities are the likeliest rivals, but any can be drawn.
        let nearness = Vec::from_iter(self.visits.iter().map(|visits| visits.sqrt()));
        let per_nearness = 0.6 / nearness.iter().sum::<f32>();
        let per_count = 0.25 / self.counts.iter().sum::<u32>().max(1) as f32;
        let share = |(nearness, &count): (&f32, &u32)| {
            nearness * per_nearness + count as f32 * per_count + 0.15 / rows as f32
        };
        let mut shares = Vec::from_iter(nearness.iter().zip(&self.counts).map(share));
        let mut rest = self.graph.entities() - rows;
        let known = self.graph.answers(self.probe.query).filter(|&known| known != answer);
        for entity in known.chain([answer]) {
            match shares.get_mut(self.row(entity) as usize) {
                Some(share) => *share = 0.0,
                None => rest -= 1,
            }
        }
        // Systematic sampling: a row is drawn where the running sum of the chances passes a whole number.
        let mut sum = f64::from(key.unit());
        let draw = |(row, share): (u32, f32)| {
            let chance = if rows <= count {
                f32::from(share > 0.0)
            } else {
                (share * count as f32).min(1.0)
            };
            sum += f64::from(chance);
            (sum >= 1.0).then(|| {
                sum -= 1.0;
                Negative { row, weight: chance.recip() }
            })
        };
        let others = (rest > 0).then_some(Negative { row: rows as u32, weight: rest as f32 });
        (0..).zip(shares).filter_map(draw).take(count).chain(others).collect()
    }
}

impl Drop for Frontier<'_> {
    fn drop(&mut self) {
        self.entities.iter().for_each(|&entity| self.places[entity as usize] = 0);
        let mut spare = self.graph.spare_tables.lock().expect("no holder panics");
        spare.push(std::mem::take(&mut self.places));
    }
}
