//! The part of a knowledge graph that a user asks about.

use super::{Graph, Missing, Query};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::str::FromStr;

/// The end of a triple that is to be predicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// The head, given the tail.
    Head,
    /// The tail, given the head.
    Tail,
    /// Each, given the other.
    #[default]
    Both,
}

impl Side {
    /// How flags and configs spell each.
    pub const NAMES: [&str; 3] = ["head", "tail", "both"];
}

impl FromStr for Side {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let place = Self::NAMES.iter().position(|own| own.eq_ignore_ascii_case(name));
        Ok([Self::Head, Self::Tail, Self::Both][place.ok_or("expected head, tail or both")?])
    }
}

/// The queries that count. By default all do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Focus {
    /// Their relations, or none for all.
    pub relations: BTreeSet<u32>,
    /// The end that they ask for.
    pub side: Side,
}

impl Focus {
    /// The queries for one `side` of the relations with these `labels`.
    pub fn new(graph: &Graph, labels: &[String], side: Side) -> Result<Self, String> {
        let find = |label: &String| graph.relations.find_asked("relation", label, &BTreeSet::new());
        Ok(Self { relations: labels.iter().map(find).collect::<Result<_, _>>()?, side })
    }

    /// Whether the triples of `relation` count.
    pub fn has_relation(&self, relation: u32) -> bool {
        self.relations.is_empty() || self.relations.contains(&relation)
    }

    /// Whether `query` counts.
    pub fn has(&self, query: &Query) -> bool {
        let other = if query.missing == Missing::Head { Side::Tail } else { Side::Head };
        self.has_relation(query.relation) && self.side != other
    }

    /// Its words, such as "the heads of treats", unless all queries count.
    pub fn describe(&self, graph: &Graph) -> Option<String> {
        let labels = Vec::from_iter(self.relations.iter().map(|&id| graph.relations.label(id)));
        let relations = if labels.is_empty() { "all relations".into() } else { labels.join(", ") };
        let ends = ["the heads", "the tails", "both ends"][self.side as usize];
        (*self != Self::default()).then(|| format!("{ends} of {relations}"))
    }
}
