//! Graphs for message passing: their files, their encoding as numbers, their splits and batches.

mod attribute;
mod batching;
mod classes;
mod encoding;
mod formats;
mod hashes;
mod inspect;
mod links;
mod matrix;
pub mod partition;
mod sample;
mod split;
mod targets;
mod topology;

pub use attribute::{Attribute, Values};
pub use batching::{Batcher, Limits, Mode, OverBudget, Size};
pub(crate) use classes::truth;
pub use encoding::{Encoding, Scale};
pub(crate) use formats::{ENDS, open_edges, settle_header};
pub use formats::{Options, SplitTable, files, is_at, read, read_pairs};
pub use inspect::Inspection;
pub use links::Links;
pub use matrix::Matrix;
pub use partition::Signature;
pub use split::Visible;
pub use targets::{Metric, Output, Target, Targets};
pub use topology::{Encoded, Wiring};

use crate::Labels;
use serde::{Deserialize, Serialize};

/// What one example is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// A node of one graph.
    #[default]
    Node,
    /// A whole graph.
    Graph,
    /// A pair of nodes, which may be linked.
    Link,
}

/// Graphs as their files have them. Nodes are numbered through all graphs, one graph after another.
#[derive(Clone, Debug, Default)]
pub struct Graphs {
    /// Whether the examples are its nodes or its graphs.
    pub level: Level,
    /// The user's id of each of those.
    pub ids: Labels,
    /// How many nodes each graph has.
    pub sizes: Vec<usize>,
    /// The edges, each as `[sender, receiver]`.
    pub edges: Vec<[u32; 2]>,
    /// What is known of each node.
    pub node_attributes: Vec<Attribute>,
    /// What is known of each edge.
    pub edge_attributes: Vec<Attribute>,
    /// What is to be predicted for each example.
    pub labels: Vec<Attribute>,
    /// The examples of train, valid and test, if the files say.
    pub splits: Option<[Vec<u32>; 3]>,
    /// The edges of train, valid and test as positions in `edges`, if the files split them.
    pub edge_splits: Option<[Vec<u32>; 3]>,
    /// Whether the files have a mask for validation, which may still be empty.
    pub declares_valid: bool,
    /// The metric that its publisher uses, where the labels do not tell.
    pub metric: Option<Metric>,
}

impl Graphs {
    /// How many nodes all graphs have.
    pub fn nodes(&self) -> usize {
        self.sizes.iter().sum()
    }

    /// Gives nodes that have no attributes the one thing that tells them apart: their id in a single
    /// graph, and among many graphs their degree.
    pub fn ensure_attributes(&mut self) {
        const MAX_DEGREE: u32 = 64;
        if !self.node_attributes.is_empty() {
            return;
        }
        let attribute = if self.level == Level::Graph {
            let mut degrees = vec![0; self.nodes()];
            let pairs = links::distinct_pairs(&self.edges);
            pairs.as_flattened().iter().for_each(|&node| degrees[node as usize] += 1);
            degrees.iter_mut().for_each(|degree| *degree = MAX_DEGREE.min(*degree));
            Attribute::categories(
                Attribute::DEGREE,
                Labels::numbered(MAX_DEGREE as usize + 1),
                degrees,
            )
        } else {
            let own = (0..self.nodes() as u32).collect();
            Attribute::categories(Attribute::IDENTITY, self.ids.clone(), own)
        };
        self.node_attributes.push(attribute);
    }
}
