//! Graphs for message passing: their files, their encoding as numbers, their splits and batches.

mod attribute;
mod batching;
mod classes;
mod encoding;
pub(crate) mod formats;
mod hashes;
mod inspect;
mod links;
mod matrix;
pub mod partition;
mod relations;
mod sample;
mod scale;
mod split;
mod tabular;
mod targets;
mod topology;

pub use attribute::{Attribute, Values};
pub use batching::{Batcher, Limits, Mode, OverBudget, Size};

pub use encoding::Encoding;

pub use formats::{Options, SplitTable, files, read, tables::edges::read_pairs};
pub use inspect::Inspection;
pub(crate) use links::distinct_pairs;
pub use links::{GivenPairs, Links};
pub use matrix::Matrix;
pub use partition::Signature;
pub use scale::Scale;
pub use split::Visible;
pub use targets::{Metric, Output, Target, Targets};
pub use topology::{Encoded, Wiring};

use crate::{Labels, Roles};
use serde::{Deserialize, Serialize};
use std::ops::Range;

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
    /// The weight of each edge, if the files give them.
    pub weights: Option<Vec<f32>>,
    /// The attribute of edges that is their weight too.
    pub weight_name: Option<String>,
    /// The names of the kinds of edge and the kind of each, if the files give them.
    pub edge_types: Option<(Labels, Vec<u32>)>,
    /// Whether edges have a direction, if the files say.
    pub is_directed: Option<bool>,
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
    /// The pairs of valid and of the test, if the files give those with their negatives. All `edges` then train.
    pub given_pairs: Option<[GivenPairs; 2]>,
    /// The time of each example or, for links, of each edge, if the latest are to be held out. NaN is missing.
    pub times: Option<Vec<f64>>,
    /// Whether the files have a mask for validation, which may still be empty.
    pub declares_valid: bool,
    /// The metric that its publisher uses, where the labels do not tell.
    pub metric: Option<Metric>,
    /// The roles of the columns that it was read from.
    pub columns: Roles,
}

impl Graphs {
    /// How many nodes all graphs have.
    pub fn nodes(&self) -> usize {
        self.sizes.iter().sum()
    }

    /// The names of the edges' attributes that only a layer with edge features can use.
    pub fn edge_feature_names(&self) -> Vec<&str> {
        let is_weight = |name: &str| {
            self.weight_name
                .as_ref()
                .is_some_and(|weight| name.rsplit('.').next() == Some(weight) || name == weight)
        };
        let names = self.edge_attributes.iter().map(|attribute| attribute.name.as_str());
        names.filter(|&name| name != Attribute::TYPE && !is_weight(name)).collect()
    }

    /// Lets a network tell the kinds of edge apart, and those of nodes that have other features.
    pub(crate) fn add_types_as_features(&mut self) {
        if let Some((names, types)) = self.edge_types.clone().filter(|(names, _)| names.count() > 1)
        {
            self.edge_attributes.push(Attribute::categories(Attribute::TYPE, names, types));
        }
        if let Some(kinds) = self
            .ids
            .kinds()
            .filter(|kinds| kinds.names.len() > 1 && !self.node_attributes.is_empty())
        {
            let names = kinds.names.iter().map(String::as_str).collect();
            self.node_attributes.push(Attribute::categories(
                Attribute::TYPE,
                names,
                kinds.of.clone(),
            ));
        }
    }

    /// Takes its splits and times, which count the rows of one table, as those of these `nodes`.
    pub(crate) fn place_examples(&mut self, nodes: Range<usize>, has_node_times: bool) {
        self.splits.iter_mut().flatten().flatten().for_each(|row| *row += nodes.start as u32);
        if let Some(times) = self.times.as_mut().filter(|_| has_node_times) {
            times.splice(0..0, vec![f64::NAN; nodes.start]);
            times.resize(self.ids.count(), f64::NAN);
        }
    }

    /// Gives nodes that have no attributes the one thing that tells them apart: their id in a single
    /// graph, and among many graphs their degree.
    pub fn ensure_attributes(&mut self) {
        const MAX_DEGREE: u32 = 64;
        let mut is_bare = vec![true; self.nodes()];
        for attribute in self
            .node_attributes
            .iter()
            .filter(|it| it.name != Attribute::TYPE && !Attribute::is_degree(&it.name))
        {
            is_bare[attribute.rows.clone().unwrap_or(0..self.nodes())].fill(false);
        }
        if !is_bare.contains(&true) {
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
        } else if is_bare.contains(&false) {
            let ids =
                (0..).zip(is_bare).map(|(node, is_bare)| is_bare.then(|| self.ids.label(node)));
            Attribute::texts(Attribute::IDENTITY, ids)
        } else {
            let own = (0..self.nodes() as u32).collect();
            Attribute::categories(Attribute::IDENTITY, self.ids.clone(), own)
        };
        self.node_attributes.push(attribute);
    }
}
