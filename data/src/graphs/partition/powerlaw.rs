//! A generated graph of any size, with skewed degrees and labels to learn.

use super::Incoming;
use super::source::Lists;
use super::{Labelling, Packing, Side, Signature, Source};
use crate::Labels;
use crate::graphs::{Encoding, Metric};
use crate::random::Key;

const CLASSES: usize = 8;
const FEATURES: usize = 128;
/// Each node starts so many edges, which carry messages both ways.
const LINKS: u64 = 8;
const COMMUNITIES: u64 = 64;

/// Nodes in communities, which decide their class. Most edges stay within one, and go to its popular
/// nodes. A node's own features are too noisy to tell its class well, but its neighbours' help.
pub struct Powerlaw {
    nodes: usize,
    lists: Lists,
}

fn key(purpose: &str) -> Key {
    Key::new(0).named("powerlaw").named(purpose)
}

/// Each run of ids has every community once, so neither ids nor degrees tell the class.
fn member(community: u64, rank: u64) -> u64 {
    rank * COMMUNITIES + (community + Key::new(1).at(rank).below(COMMUNITIES)) % COMMUNITIES
}

fn community(node: u64) -> u64 {
    (node + COMMUNITIES - Key::new(1).at(node / COMMUNITIES).below(COMMUNITIES)) % COMMUNITIES
}

impl Powerlaw {
    /// The fewest nodes.
    pub const MIN_NODES: usize = 2 * COMMUNITIES as usize;

    /// Its edges take 72 bytes a node in memory. Features are made when they are asked for.
    pub fn new(nodes: usize) -> Self {
        let key = key("edges");
        let ranks = nodes as u64 / COMMUNITIES;
        let link = move |at: u64| {
            let node = at / LINKS;
            let key = key.at(at);
            let among = if key.at(0).unit() < 0.85 {
                community(node)
            } else {
                key.at(1).below(COMMUNITIES)
            };
            // The degrees then fall as a power of about 2.3.
            let rank = (f64::from(key.unit()).powi(4) * ranks as f64) as u64;
            [node, member(among, rank)].map(|node| node as u32)
        };
        let links = || (0..nodes as u64 * LINKS).map(link).filter(|[a, b]| a != b);
        Self { nodes, lists: Lists::new(nodes, || links().flat_map(|[a, b]| [[a, b], [b, a]])) }
    }

    /// The bytes of its partition.
    pub fn bytes(nodes: usize) -> u64 {
        nodes as u64 * (4 * FEATURES as u64 + 8 * LINKS + 32)
    }

    /// 1% of the nodes train, or in a small graph more; half as many each validate and test.
    pub fn labelling(&self) -> Labelling {
        let nodes = self.nodes as u64;
        let key = key("split");
        let train = (nodes / 100).max(1000.min(nodes / 4));
        let splits = [0..train, train..train * 3 / 2, train * 3 / 2..train * 2].map(|range| {
            let mut split = Vec::from_iter(range.map(|at| key.shuffled(at, nodes) as u32));
            split.sort_unstable();
            split
        });
        Labelling {
            signature: Signature {
                encoding: Encoding::plain(FEATURES, CLASSES),
                metric: Metric::Accuracy,
                digest: key.at(nodes).bits(),
            },
            ids: Labels::numbered(self.nodes),
            values: (0..nodes).map(|node| (community(node) % CLASSES as u64) as f32).collect(),
            splits,
            keys: Default::default(),
        }
    }
}

impl Source for Powerlaw {
    fn nodes(&self) -> usize {
        self.nodes
    }

    fn edges(&self, node: u32) -> Incoming<'_> {
        Incoming { senders: self.lists.of(node), kinds: &[], weights: &[] }
    }

    fn packing(&self, side: Side) -> Option<Packing> {
        (side == Side::Nodes).then_some(Packing { columns: FEATURES, pairs: None })
    }

    fn features(&self, _: Side, node: u32, row: &mut [f32]) {
        let class = community(node.into()) as usize % CLASSES;
        let noise = Key::new(2).at(node.into());
        for (column, value) in row.iter_mut().enumerate() {
            *value = 3.4 * (noise.at(column as u64).unit() - 0.5)
                + if column % CLASSES == class { 0.25 } else { 0.0 };
        }
    }
}
