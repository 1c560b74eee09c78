//! Moves nodes between parts, to cut fewer edges while no part gets too much of anything.

use crate::random::Key;

/// Nodes, edges and training nodes.
pub type Weight = [u64; 3];

pub fn add(a: Weight, b: Weight) -> Weight {
    [0, 1, 2].map(|at| a[at] + b[at])
}

/// Whether `more` may join `load`. What it has none of does not matter.
pub fn fits(load: Weight, more: Weight, limit: Weight) -> bool {
    (0..3).all(|at| more[at] == 0 || load[at] + more[at] <= limit[at])
}

/// A graph whose nodes and edges may each stand for many.
pub trait Weighted {
    fn count(&self) -> usize;
    fn weight(&self, node: u32) -> Weight;
    /// Calls `each` with the other end and the weight of every edge.
    fn neighbours(&self, node: u32, each: impl FnMut(u32, u32));

    /// The weight of the edges between different `parts`.
    fn cut(&self, parts: &[u32]) -> u64 {
        let mut cut = 0;
        for (node, &part) in (0..).zip(parts) {
            self.neighbours(node, |other, weight| {
                cut += u64::from(parts[other as usize] != part) * u64::from(weight)
            });
        }
        cut
    }
}

/// Sums the weights of a node's edges by the group at their other end.
pub struct Votes {
    sums: Vec<u32>,
    pub groups: Vec<u32>,
}

impl Votes {
    pub fn new(groups: usize) -> Self {
        Self { sums: vec![0; groups], groups: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.groups.drain(..).for_each(|group| self.sums[group as usize] = 0);
    }

    pub fn add(&mut self, graph: &impl Weighted, node: u32, groups: &[u32]) {
        graph.neighbours(node, |other, weight| {
            let group = groups[other as usize];
            if self.sums[group as usize] == 0 {
                self.groups.push(group);
            }
            self.sums[group as usize] = self.sums[group as usize].saturating_add(weight);
        });
    }

    pub fn of(&self, group: u32) -> u32 {
        self.sums[group as usize]
    }
}

/// Nodes in groups, which are parts or clusters.
pub struct Grouping<'a, G> {
    graph: &'a G,
    pub groups: Vec<u32>,
    loads: Vec<Weight>,
    limit: Weight,
    votes: Votes,
}

impl<'a, G: Weighted> Grouping<'a, G> {
    pub fn new(graph: &'a G, groups: Vec<u32>, count: usize, limit: Weight) -> Self {
        let mut loads = vec![[0; 3]; count];
        (0..).zip(&groups).for_each(|(node, &group)| {
            loads[group as usize] = add(loads[group as usize], graph.weight(node))
        });
        Self { graph, groups, loads, limit, votes: Votes::new(count) }
    }

    fn count_votes(&mut self, node: u32) {
        self.votes.clear();
        self.votes.add(self.graph, node, &self.groups);
    }

    fn shift(&mut self, node: u32, to: u32) {
        let weight = self.graph.weight(node);
        let from = std::mem::replace(&mut self.groups[node as usize], to);
        (0..3).for_each(|at| self.loads[from as usize][at] -= weight[at]);
        self.loads[to as usize] = add(self.loads[to as usize], weight);
    }

    /// Label propagation: each node joins the group with room that it has most edges to, if `allows`
    /// it. Ties move at random, which lets a border drift out of a dead end.
    pub fn propagate(&mut self, rounds: u64, key: Key, allows: impl Fn(u32, u32) -> bool) {
        for key in (0..rounds).map(|round| key.at(round)) {
            let mut gains = 0;
            for node in 0..self.graph.count() as u32 {
                self.count_votes(node);
                let own = self.groups[node as usize];
                let weight = self.graph.weight(node);
                let score = |&group: &u32| {
                    (self.votes.of(group), key.at(u64::from(node) << 32 | u64::from(group)).bits())
                };
                let mut best = (score(&own), own);
                for &group in self
                    .votes
                    .groups
                    .iter()
                    .filter(|&&group| self.votes.of(group) >= self.votes.of(own))
                {
                    if (score(&group), group) > best
                        && fits(self.loads[group as usize], weight, self.limit)
                        && allows(node, group)
                    {
                        best = (score(&group), group);
                    }
                }
                gains += usize::from(self.votes.of(best.1) > self.votes.of(own));
                self.shift(node, best.1);
            }
            if gains <= self.graph.count() / 10_000 {
                break;
            }
        }
    }

    fn overload(&self, load: Weight) -> f64 {
        (0..3)
            .map(|at| {
                (load[at].saturating_sub(self.limit[at]) as f64 / self.limit[at].max(1) as f64)
                    .powi(2)
            })
            .sum()
    }

    /// How far the groups are over their limit; 0 if none is.
    pub fn excess(&self) -> f64 {
        self.loads.iter().map(|&load| self.overload(load)).sum()
    }

    /// The move of `node` that lessens the excess at the least cost in cut edges, with that ratio.
    fn relief(&mut self, node: u32) -> Option<(f64, u32)> {
        let own = self.groups[node as usize];
        let weight = self.graph.weight(node);
        let load = self.loads[own as usize];
        let relieved =
            self.overload(load) - self.overload([0, 1, 2].map(|at| load[at] - weight[at]));
        if relieved <= 0.0 {
            return None;
        }
        self.count_votes(node);
        let cost = |(group, &load): (u32, &Weight)| {
            let gain = relieved - (self.overload(add(load, weight)) - self.overload(load));
            let loss = f64::from(self.votes.of(own)) - f64::from(self.votes.of(group)) + 0.1;
            (group != own && gain > 1e-15)
                .then(|| (if loss > 0.0 { loss / gain } else { loss * gain }, group))
        };
        (0..).zip(&self.loads).filter_map(cost).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Moves the cheapest nodes out of groups that are over their limit, for as long as that helps.
    pub fn rebalance(&mut self) {
        const ROUNDS: usize = 30;
        for _ in 0..ROUNDS {
            let mut moves: Vec<_> = (0..self.graph.count() as u32)
                .filter_map(|node| Some((self.relief(node)?.0, node)))
                .collect();
            if moves.is_empty() {
                return;
            }
            moves.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            for (_, node) in moves {
                self.relief(node).inspect(|&(_, group)| self.shift(node, group));
            }
        }
    }
}
