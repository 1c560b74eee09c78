//! Chooses each node's part, by the multilevel method with label propagation (Meyerhenke, Sanders
//! and Schulz 2014): merge nodes into clusters again and again, split the smallest graph, and improve
//! that on the way back. Only one merged graph exists at a time.

use super::Source;
use super::balance::{Grouping, Votes, Weight, Weighted, add};
use super::source::Lists;
use crate::random::Key;
use serde::Serialize;

/// A part may have this much of the mean.
const SLACK: f64 = 1.045;
/// About so many edges are visited in all attempts beyond the first.
const EFFORT: usize = 4_000_000;

struct Original<'a> {
    source: &'a dyn Source,
    is_training: Vec<bool>,
}

impl Weighted for Original<'_> {
    fn count(&self) -> usize {
        self.source.nodes()
    }

    fn weight(&self, node: u32) -> Weight {
        [1, self.source.edges(node).senders.len() as u64, self.is_training[node as usize].into()]
    }

    fn neighbours(&self, node: u32, mut each: impl FnMut(u32, u32)) {
        self.source
            .edges(node)
            .senders
            .iter()
            .filter(|&&other| other != node)
            .for_each(|&other| each(other, 1));
    }
}

struct Merged {
    weights: Vec<Weight>,
    offsets: Vec<usize>,
    /// The other end, and the weight.
    edges: Vec<[u32; 2]>,
}

impl Merged {
    /// `clusters` are numbered from 0, with none left out.
    fn new(graph: &impl Weighted, clusters: &[u32]) -> Self {
        let count = clusters.iter().max().map_or(0, |&last| last as usize + 1);
        let members =
            Lists::new(count, || (0..).zip(clusters).map(|(node, &cluster)| [node, cluster]));
        let mut merged = Self { weights: Vec::new(), offsets: vec![0], edges: Vec::new() };
        let mut votes = Votes::new(count);
        for cluster in 0..count as u32 {
            votes.clear();
            members.of(cluster).iter().for_each(|&node| votes.add(graph, node, clusters));
            merged.edges.extend(
                votes
                    .groups
                    .iter()
                    .filter(|&&other| other != cluster)
                    .map(|&other| [other, votes.of(other)]),
            );
            merged.offsets.push(merged.edges.len());
            merged
                .weights
                .push(members.of(cluster).iter().map(|&node| graph.weight(node)).fold([0; 3], add));
        }
        merged
    }
}

impl Weighted for Merged {
    fn count(&self) -> usize {
        self.weights.len()
    }

    fn weight(&self, node: u32) -> Weight {
        self.weights[node as usize]
    }

    fn neighbours(&self, node: u32, mut each: impl FnMut(u32, u32)) {
        self.edges[self.offsets[node as usize]..self.offsets[node as usize + 1]]
            .iter()
            .for_each(|&[other, weight]| each(other, weight));
    }
}

/// The cluster of each node. Nodes of different `parts`, if there are any yet, stay apart.
fn cluster(graph: &impl Weighted, limit: Weight, parts: Option<&[u32]>, key: Key) -> Vec<u32> {
    let mut grouping =
        Grouping::new(graph, (0..graph.count() as u32).collect(), graph.count(), limit);
    grouping.propagate(3, key, |node, cluster| {
        parts.is_none_or(|parts| parts[node as usize] == parts[cluster as usize])
    });
    let mut numbers = vec![None; graph.count()];
    let mut next = 0..;
    grouping
        .groups
        .iter()
        .flat_map(|&cluster| {
            Some(*numbers[cluster as usize].get_or_insert_with(|| next.next().unwrap_or(0)))
        })
        .collect()
}

struct Search<'a> {
    graph: Original<'a>,
    count: usize,
    limit: Weight,
    shakes: u64,
}

/// Parts, after how far they are over their limit and how much they cut.
type Outcome = (f64, u64, Vec<u32>);

fn best(outcomes: impl Iterator<Item = Outcome>) -> Outcome {
    outcomes.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).expect("there is an attempt")
}

impl Search<'_> {
    /// Parts that are full in one respect or another block most moves, so a shake lifts the limit a little.
    fn improve(&self, graph: &impl Weighted, parts: Vec<u32>, key: Key) -> Outcome {
        let settle = |parts, limit, key| {
            let mut grouping = Grouping::new(graph, parts, self.count, limit);
            grouping.rebalance();
            grouping.propagate(8, key, |_, _| true);
            (grouping.excess(), graph.cut(&grouping.groups), grouping.groups)
        };
        (0..self.shakes).fold(settle(parts, self.limit, key), |last, shake| {
            let key = key.named("shake").at(shake);
            let loose = settle(last.2.clone(), self.limit.map(|limit| limit + limit / 25), key);
            best([last, settle(loose.2, self.limit, key.at(1))].into_iter())
        })
    }

    /// The best of some random starts. Each first finds its clusters with hardly any limit.
    fn start(&self, graph: &Merged, key: Key) -> Vec<u32> {
        let attempt = |key: Key| {
            let parts =
                (0..graph.count() as u64).map(|node| key.at(node).below(self.count as u64) as u32);
            let mut loose = Grouping::new(
                graph,
                parts.collect(),
                self.count,
                self.limit.map(|limit| limit + limit / 4 + 1),
            );
            loose.propagate(8, key.named("loose"), |_, _| true);
            self.improve(graph, loose.groups, key)
        };
        let attempts = (EFFORT / 8 / (graph.edges.len() + graph.count() * self.count)).clamp(1, 64);
        best((0..attempts as u64).map(|at| attempt(key.at(at)))).2
    }

    /// Down to the smallest graph and back, from `parts` if there are any yet.
    fn cycle(&self, mut parts: Option<Vec<u32>>, growth: u64, key: Key) -> Outcome {
        // For each level, the cluster of every original node.
        let mut levels = Vec::<Vec<u32>>::new();
        let mut size = growth;
        let of_clusters = |parts: &[u32], clusters: &[u32], count: usize| {
            let mut merged = vec![0; count];
            clusters
                .iter()
                .zip(parts)
                .for_each(|(&cluster, &part)| merged[cluster as usize] = part);
            merged
        };
        // A cluster is kept small beside a part in every respect, so that parts can be balanced.
        let limit = |size: u64| [size, self.limit[1].div_ceil(32), self.limit[2].div_ceil(4)];
        levels.push(cluster(&self.graph, limit(size), parts.as_deref(), key));
        while size * 8 < self.limit[0] {
            size = (size * growth).min(self.limit[0].div_ceil(8));
            let finer = &levels[levels.len() - 1];
            let graph = Merged::new(&self.graph, finer);
            let within = parts.as_ref().map(|parts| of_clusters(parts, finer, graph.count()));
            let clusters = cluster(&graph, limit(size), within.as_deref(), key.at(size));
            levels.push(finer.iter().map(|&finer| clusters[finer as usize]).collect());
        }
        while let Some(clusters) = levels.pop() {
            let graph = Merged::new(&self.graph, &clusters);
            let key = key.named("up").at(levels.len() as u64);
            let merged = parts.map_or_else(
                || self.start(&graph, key),
                |parts| of_clusters(&parts, &clusters, graph.count()),
            );
            let merged = self.improve(&graph, merged, key).2;
            parts = Some(clusters.iter().map(|&cluster| merged[cluster as usize]).collect());
        }
        self.improve(&self.graph, parts.unwrap_or_default(), key)
    }
}

/// How good a choice of parts is.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Quality {
    /// The share of the edges that join different parts.
    pub edge_cut: f64,
    /// The nodes of the largest part, over the mean.
    pub imbalance: f64,
    /// The edges of the largest part, over the mean.
    pub edge_imbalance: f64,
    /// The training nodes of the largest part, over the mean.
    pub train_imbalance: f64,
}

/// The part of each node, among `count`, balanced in nodes, edges and the nodes of `train`.
pub fn assign(source: &dyn Source, train: &[u32], count: usize) -> (Vec<u16>, Quality) {
    let mut graph = Original { source, is_training: vec![false; source.nodes()] };
    train.iter().for_each(|&node| graph.is_training[node as usize] = true);
    let total = (0..source.nodes() as u32).map(|node| graph.weight(node)).fold([0; 3], add);
    let limit = total.map(|total| {
        total.div_ceil(count as u64).max((total as f64 / count as f64 * SLACK) as u64)
    });

    // A small graph can afford several attempts, with more levels and more cycles.
    let attempts = (EFFORT / (total[0] + total[1]) as usize / 4).min(8) as u64;
    let search = Search { graph, count, limit, shakes: attempts / 4 };
    let attempt = |at: u64| {
        let key = Key::new(at);
        let growth = if attempts > 0 { 4 } else { 32 };
        let first = search.cycle(None, growth, key);
        (0..attempts.min(3)).fold(first, |last, cycle| {
            let next = search.cycle(Some(last.2.clone()), growth, key.named("cycle").at(cycle));
            best([last, next].into_iter())
        })
    };
    let (_, cut, parts) = if count == 1 {
        (0.0, 0, vec![0; source.nodes()])
    } else {
        best((0..attempts.max(1)).map(attempt))
    };

    let mut loads = vec![[0; 3]; count];
    (0..).zip(&parts).for_each(|(node, &part)| {
        loads[part as usize] = add(loads[part as usize], search.graph.weight(node))
    });
    let share =
        |part: u64, at: usize| if total[at] == 0 { 0.0 } else { part as f64 / total[at] as f64 };
    let [imbalance, edge_imbalance, train_imbalance] = [0, 1, 2]
        .map(|at| loads.iter().map(|load| share(load[at] * count as u64, at)).fold(1.0, f64::max));
    let quality = Quality { edge_cut: share(cut, 1), imbalance, edge_imbalance, train_imbalance };
    (parts.into_iter().map(|part| part as u16).collect(), quality)
}
