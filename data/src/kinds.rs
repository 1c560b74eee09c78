//! Kinds of node, and which of them an edge can join.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// How the ids of different kinds relate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Namespace {
    /// An id names one node, whatever its kind.
    Shared,
    /// Each kind has its own ids, so a label is the kind, a colon and the id.
    PerKind,
}

/// The kind of each node. Whoever stores it stores `of` as an array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kinds {
    /// The name of each kind.
    pub names: IndexSet<String>,
    /// The kind of each node.
    #[serde(skip)]
    pub of: Vec<u32>,
    /// How their ids relate.
    pub namespace: Namespace,
}

impl Kinds {
    /// The most kinds.
    pub const LIMIT: usize = 1000;
    /// The kind of a node that only its edges could give one, and that has none.
    pub const UNLINKED: &str = "(no edge)";

    /// Each kind's name, with how many nodes it has.
    pub fn counts(&self) -> impl Iterator<Item = (String, usize)> {
        let mut counts = vec![0; self.names.len()];
        self.of.iter().for_each(|&kind| counts[kind as usize] += 1);
        self.names.iter().cloned().zip(counts).filter(|&(_, count)| count > 0)
    }

    /// The nodes of each kind, in order.
    pub fn members(&self) -> Vec<Vec<u32>> {
        let mut members = vec![Vec::new(); self.names.len()];
        (0..).zip(&self.of).for_each(|(node, &kind)| members[kind as usize].push(node));
        members
    }

    /// The nodes of any of these kinds, in order.
    pub fn nodes(&self, kinds: &BTreeSet<u32>) -> Vec<u32> {
        (0..)
            .zip(&self.of)
            .filter_map(|(node, kind)| kinds.contains(kind).then_some(node))
            .collect()
    }
}

/// The kinds that some edges join.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metagraph(BTreeMap<[u32; 2], usize>);

impl Metagraph {
    /// That of `edges`, each as `[source, target]`.
    pub fn of(kinds: &Kinds, edges: impl IntoIterator<Item = [u32; 2]>) -> Self {
        let mut metagraph = Self::default();
        edges.into_iter().for_each(|edge| metagraph.add(kinds, edge));
        metagraph
    }

    /// Counts one more edge.
    pub fn add(&mut self, kinds: &Kinds, edge: [u32; 2]) {
        *self.0.entry(edge.map(|node| kinds.of[node as usize])).or_default() += 1;
    }

    /// The kinds at one end: 0 for the source, and 1 for the target.
    pub fn at(&self, end: usize) -> BTreeSet<u32> {
        self.0.keys().map(|pair| pair[end]).collect()
    }

    /// The kinds at `end` of the edges that have this `kind` at the other.
    pub fn opposite(&self, kind: u32, end: usize) -> impl Iterator<Item = u32> {
        self.0.keys().filter(move |pair| pair[1 - end] == kind).map(move |pair| pair[end])
    }

    /// A name for each pair of kinds, with how many edges it has.
    pub(crate) fn counts(&self, kinds: &Kinds) -> Vec<(String, usize)> {
        let name = |pair: &[u32; 2]| pair.map(|kind| kinds.names[kind as usize].as_str()).join("-");
        self.0.iter().map(|(pair, &count)| (name(pair), count)).collect()
    }
}
