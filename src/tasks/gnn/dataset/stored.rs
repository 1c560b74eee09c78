//! `graphs.bin`: how a run has encoded its data, and which examples it has learned from.

use super::{Examples, GnnData};
use crate::error::Result;
use crate::run::archive;
use graphburn_data::graphs::{Level, Signature};
use graphburn_data::{Labels, random::Key};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::path::Path;

pub const FILE: &str = "graphs.bin";

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(flatten)]
    signature: Signature,
    /// The examples of each split. Format 1 has none, and makes its split again from the seed.
    examples: Option<[usize; 3]>,
}

pub struct Stored {
    pub signature: Signature,
    /// The examples of each split, unless the run has format 1.
    pub split: Option<StoredSplit>,
}

/// The examples of each split.
pub struct StoredSplit([Vec<Example>; 3]);

/// What a run knows an example by.
struct Example {
    /// The hash of its id.
    id: u64,
    /// The hash of its content, which is 0 for a link and in a partition.
    content: u64,
}

impl Stored {
    pub fn open(run: &Path) -> Result<Self> {
        let (Header { signature, examples }, mut reader) = archive::Reader::open(&run.join(FILE))?;
        let mut split = examples.map(|counts| counts.map(|count| vec![[0; 2]; count]));
        split.iter_mut().flatten().try_for_each(|examples| reader.array(examples))?;
        let examples = |hashes: Vec<[u64; 2]>| {
            hashes.into_iter().map(|[id, content]| Example { id, content }).collect()
        };
        Ok(Self { signature, split: split.map(|split| StoredSplit(split.map(examples))) })
    }
}

fn id_hash(ids: &Labels, example: u32) -> u64 {
    Key::new(0).named(&ids.label(example)).bits()
}

fn pair_hash(ids: &Labels, pair: [u32; 2]) -> u64 {
    id_hash(ids, pair[0]).wrapping_add(id_hash(ids, pair[1]))
}

impl StoredSplit {
    /// The examples among `ids` that each split has had.
    pub fn find(&self, ids: &Labels) -> [Vec<u32>; 3] {
        let sides = self
            .0
            .iter()
            .enumerate()
            .flat_map(|(side, own)| own.iter().map(move |example| (example.id, side)));
        let sides: HashMap<_, _> = sides.rev().collect();
        let mut splits: [Vec<u32>; 3] = Default::default();
        for example in 0..ids.count() as u32 {
            sides.get(&id_hash(ids, example)).inspect(|&&side| splits[side].push(example));
        }
        splits
    }

    /// Whether `data` continues the run's own, and does not just use the same ids: it has most of the
    /// training examples, with the content that they had.
    pub fn is_continued_by(&self, data: &GnnData) -> bool {
        let is_trained = self.finder(data);
        2 * (0..data.ids.count() as u32).filter(|&example| is_trained(example)).count()
            > self.0[0].len()
    }

    /// Tells whether the run has trained on an example of `data`: a graph that is equal, or a node with
    /// the same id and features.
    pub fn finder(&self, data: &GnnData) -> impl Fn(u32) -> bool {
        let is_graphs = data.level() == Level::Graph;
        let trained: HashMap<_, _> = self.0[0]
            .iter()
            .map(|&Example { id, content }| (if is_graphs { content } else { id }, content))
            .collect();
        move |example| {
            let now = data.content(example);
            let before = trained.get(&if is_graphs { now } else { id_hash(&data.ids, example) });
            before.is_some_and(|&before| before == now || before == 0 || now == 0)
        }
    }

    /// Takes what the run has learned from out of the valid and test splits of `data`.
    pub fn remove_trained(&self, data: &mut GnnData) {
        let ids: HashSet<_> = self.0[0].iter().map(|example| example.id).collect();
        let copies: HashSet<_> = {
            let is_trained = self.finder(data);
            data.held_out().filter(|&example| is_trained(example)).collect()
        };
        let GnnData { ids: labels, examples, .. } = data;
        match examples {
            Examples::Labelled { splits, .. } => {
                let is_new = |&example: &u32| {
                    !ids.contains(&id_hash(labels, example)) && !copies.contains(&example)
                };
                splits[1..].iter_mut().for_each(|split| split.retain(is_new));
            }
            Examples::Links(links) => {
                let [train, held_out @ ..] = &mut links.splits;
                for split in held_out {
                    train.extend(
                        split.extract_if(.., |pair| ids.contains(&pair_hash(labels, *pair))),
                    );
                }
                train.sort_unstable();
            }
            Examples::Unlabelled(_) => {}
        }
    }
}

impl GnnData {
    /// The labelled examples of valid and test.
    pub(super) fn held_out(&self) -> impl Iterator<Item = u32> {
        let splits =
            if let Examples::Labelled { splits, .. } = &self.examples { &splits[1..] } else { &[] };
        splits.iter().flatten().copied()
    }

    fn content(&self, example: u32) -> u64 {
        self.contents.get(example as usize).copied().unwrap_or(0)
    }

    pub fn write(&self, run: &Path) -> Result<()> {
        let header = Header { signature: self.signature.clone(), examples: Some(self.counts()) };
        archive::write(&run.join(FILE), &header, |writer| match &self.examples {
            Examples::Labelled { splits, .. } => {
                let mut examples = splits.iter().flatten();
                examples.try_for_each(|&example| {
                    writer.array(&[id_hash(&self.ids, example), self.content(example)])
                })
            }
            Examples::Links(links) => links
                .splits
                .iter()
                .flatten()
                .try_for_each(|&pair| writer.array(&[pair_hash(&self.ids, pair), 0])),
            Examples::Unlabelled(_) => Ok(()),
        })
    }
}
