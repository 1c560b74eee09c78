//! Knowledge graphs: labelled triples in three splits, and the queries they pose.

mod by_relation;
mod files;
mod focus;
mod frontier;
mod inspect;
mod inverses;
mod kinds;
mod known;
mod list;
mod neighbours;
pub(crate) mod ogbl;
mod query_set;
mod questions;
mod read;
mod sample;
mod sampler;
mod split;
mod unrolled;
pub mod wikikg;

pub use focus::{Focus, Side};
pub use frontier::{Frontier, Hidden, Negative, Probe, Reach};
pub use inspect::{Faults, Inspection};
pub use kinds::Metagraphs;
pub use known::KnownAnswers;
pub use list::Triples;
pub use neighbours::Neighbours;
pub use query_set::{Negatives, Protocol, QuerySet};
pub use questions::Asked;
pub use read::Reading;
pub use sampler::{Batch, Queries, Sampler, SamplerConfig, Sampling};
pub use split::{Hashes, Splitter};
pub use unrolled::{Layer, Unrolled, Walk};

use crate::{Features, Labels, Roles};
use std::borrow::Cow;

/// The ids of a head, a relation and a tail.
pub type Triple = [u32; 3];

/// A part of the triples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// Learned from.
    Train,
    /// Picks the best model.
    Valid,
    /// Is only reported.
    Test,
}

impl Split {
    /// Every split, in the order that labels are numbered.
    pub const ALL: [Self; 3] = [Self::Train, Self::Valid, Self::Test];

    /// The split that `name` is a usual name of, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        match name.to_lowercase().as_str() {
            "train" | "training" => Some(Self::Train),
            "valid" | "validation" | "val" | "dev" => Some(Self::Valid),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }

    /// Its name in files and reports.
    pub fn name(self) -> &'static str {
        ["train", "valid", "test"][self as usize]
    }
}

/// A knowledge graph.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// The entities of all splits, also those that training never sees.
    pub entities: Labels,
    /// The relations of all splits.
    pub relations: Labels,
    /// The triples of each [`Split`], in the order of their files.
    pub splits: [Triples; 3],
    /// How models are evaluated on the graph.
    pub protocol: Protocol,
    /// A row for each entity.
    pub features: Option<Features>,
    /// Whether the files say which split a triple is in, by name or by time, and no hash did.
    pub has_own_split: bool,
    /// Whether they have a file or a mask for validation, which may still be empty.
    pub declares_valid: bool,
    /// The roles of the columns that it was read from.
    pub columns: Roles,
}

/// How the tables were laid out is no part of a graph.
impl PartialEq for Graph {
    fn eq(&self, other: &Self) -> bool {
        self.has_ids_of(other)
            && self.entities.kinds() == other.entities.kinds()
            && (&self.protocol, &self.features) == (&other.protocol, &other.features)
            && (self.has_own_split, self.declares_valid)
                == (other.has_own_split, other.declares_valid)
    }
}

impl Graph {
    /// The triples of one split.
    pub fn triples(&self, split: Split) -> &Triples {
        &self.splits[split as usize]
    }

    /// The triples whose answers are no news, and so are left out of rankings.
    pub fn known(&self) -> &[Triples] {
        match self.protocol {
            Protocol::TopTails { .. } => &self.splits[..1],
            _ => &self.splits,
        }
    }

    /// The labels of a triple.
    pub fn labels(&self, [head, relation, tail]: Triple) -> [Cow<'_, str>; 3] {
        [self.entities.label(head), self.relations.label(relation), self.entities.label(tail)]
    }

    /// Whether `other` has the same labels and triples, under the same ids.
    pub fn has_ids_of(&self, other: &Self) -> bool {
        (&self.entities, &self.relations, &self.splits)
            == (&other.entities, &other.relations, &other.splits)
    }

    /// The splits of `other` under this graph's ids, or else a label that this one lacks.
    pub fn translate(&self, other: &Self) -> Result<[Vec<Triple>; 3], String> {
        let ids = |kind, ours: &Labels, theirs: &Labels| -> Result<Vec<u32>, String> {
            theirs.iter().map(|label| ours.find_asked(kind, &label, &Default::default())).collect()
        };
        let entities = ids("entity", &self.entities, &other.entities)?;
        let relations = ids("relation", &self.relations, &other.relations)?;
        let own =
            |[h, r, t]: Triple| [entities[h as usize], relations[r as usize], entities[t as usize]];
        Ok(other.splits.each_ref().map(|triples| triples.iter().map(own).collect()))
    }

    /// Whether `other` has the same triples, in any order and any split.
    pub fn has_triples_of(&self, other: &Self) -> bool {
        let sorted = |graph: &Self| {
            let all = graph.splits.iter().flat_map(Triples::iter);
            let mut hashes = Vec::from_iter(all.map(|triple| graph.hashes(triple).triple));
            hashes.sort_unstable();
            hashes
        };
        sorted(self) == sorted(other)
    }

    fn intern(&mut self, [head, relation, tail]: [&str; 3]) -> Triple {
        [self.entities.intern(head), self.relations.intern(relation), self.entities.intern(tail)]
    }
}

/// The end of a triple that a query asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Missing {
    /// `(anchor, relation, ?)`
    Tail,
    /// `(?, relation, anchor)`
    Head,
}

/// A triple with one end missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    /// The entity at the other end.
    pub anchor: u32,
    /// The relation.
    pub relation: u32,
    /// The end to find.
    pub missing: Missing,
}

impl Query {
    /// The two queries that a triple poses, each with its answer.
    pub fn of([head, relation, tail]: Triple) -> [(Self, u32); 2] {
        [
            (Self { anchor: head, relation, missing: Missing::Tail }, tail),
            (Self { anchor: tail, relation, missing: Missing::Head }, head),
        ]
    }

    /// The kind of the edge from its anchor to an answer: `2r` along relation `r`, and `2r + 1` against it.
    pub fn kind(self) -> u32 {
        2 * self.relation + self.missing as u32
    }

    /// The query that the edges of this `kind` from `anchor` answer.
    pub fn along(anchor: u32, kind: u32) -> Self {
        Self {
            anchor,
            relation: kind / 2,
            missing: [Missing::Tail, Missing::Head][kind as usize % 2],
        }
    }

    /// The triple that `answer` completes.
    pub fn completed(self, answer: u32) -> Triple {
        match self.missing {
            Missing::Tail => [self.anchor, self.relation, answer],
            Missing::Head => [answer, self.relation, self.anchor],
        }
    }
}

/// Which entities and relations some triples mention.
struct Seen {
    entities: Vec<bool>,
    relations: Vec<bool>,
}

impl Seen {
    fn in_triples(graph: &Graph, triples: impl IntoIterator<Item = Triple>) -> Self {
        let mut entities = vec![false; graph.entities.count()];
        let mut relations = vec![false; graph.relations.count()];
        for [head, relation, tail] in triples {
            entities[head as usize] = true;
            relations[relation as usize] = true;
            entities[tail as usize] = true;
        }
        Self { entities, relations }
    }

    fn covers(&self, &[head, relation, tail]: &Triple) -> bool {
        self.entities[head as usize]
            && self.relations[relation as usize]
            && self.entities[tail as usize]
    }
}
