//! Keeps the graph in the run folder, so that a run answers queries after its data has moved, and
//! knows when its data has changed.
//!
//! Features, and graphs in OGB's layouts, can be as large as the disk. Of those it keeps only hashes.

use super::{TripleSettings, source};
use crate::error::{Error, Result};
use crate::files;
use crate::run::{LABEL_FILES, archive};
use graphburn_data::triples::{Graph, Hashes, Protocol, Split, Triple, Triples};
use graphburn_data::{Fingerprint, Kinds, Labels};
use serde::{Deserialize, Serialize};
use std::path::Path;

pub const TRIPLES: &str = "triples.bin";
pub const FILES: [&str; 3] = [TRIPLES, LABEL_FILES[0], LABEL_FILES[1]];

#[derive(Serialize, Deserialize)]
struct Header {
    /// The triples in each split.
    triples: [usize; 3],
    #[serde(flatten)]
    content: Content,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    features: Option<u64>,
    /// The fingerprint of features that are too large for their own hash to cover.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    features_file: Option<Fingerprint>,
    /// Whether the user's files gave the split. Format 1 does not tell.
    #[serde(default)]
    own_split: bool,
    /// How many triples its ancestors trained on and it does not. Format 1 does not tell.
    inherited: Option<usize>,
    /// The kinds of the copy's entities, whose array comes last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    kinds: Option<Kinds>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Content {
    /// The run has a copy. `labels` are the CRC-32 of the two label files.
    Copied { labels: [u32; 2] },
    /// The run has only counts, and the hash of each split.
    Linked { entities: usize, relations: usize, digests: [u64; 3] },
}

impl Content {
    fn linking(graph: &Graph) -> Self {
        let entities = graph.entities.count();
        let relations = graph.relations.count();
        Self::Linked { entities, relations, digests: graph.splits.each_ref().map(Triples::digest) }
    }
}

/// Writes the entities and the relations, one label a line, and returns the files' checksums.
pub fn write_labels(folder: &Path, graph: &Graph) -> Result<[u32; 2]> {
    let write =
        |name, labels: &Labels| files::replace_with_lines(&folder.join(name), labels.iter());
    Ok([write(LABEL_FILES[0], &graph.entities)?, write(LABEL_FILES[1], &graph.relations)?])
}

/// `inherited` are the triples that the run's ancestors trained on and it does not.
pub fn write(folder: &Path, graph: &Graph, inherited: &[Hashes]) -> Result<()> {
    let (content, copied) = match graph.protocol {
        Protocol::Filtered => {
            (Content::Copied { labels: write_labels(folder, graph)? }, &graph.splits[..])
        }
        _ => (Content::linking(graph), &[][..]),
    };
    let large = graph.features.as_ref().filter(|features| features.is_sampled());
    let header = Header {
        triples: graph.splits.each_ref().map(Triples::len),
        content,
        features: graph.features.as_ref().map(|features| features.digest),
        features_file: large.map(|features| Fingerprint::of(features.array.path())).transpose()?,
        own_split: graph.has_own_split,
        inherited: Some(inherited.len()),
        kinds: graph.entities.kinds().filter(|_| !copied.is_empty()).cloned(),
    };
    archive::write(&folder.join(TRIPLES), &header, |writer| {
        copied.iter().try_for_each(|triples| writer.array(&Vec::from_iter(triples.iter())))?;
        inherited.iter().try_for_each(|hashes| writer.array(&[hashes.pair, hashes.triple]))?;
        header.kinds.iter().try_for_each(|kinds| writer.array(&kinds.of))
    })
}

/// What a run knows of the graph that it was trained on.
pub struct Stored {
    header: Header,
    /// The graph without its features, if the run holds it.
    pub(super) copy: Option<Graph>,
    /// What its ancestors trained on and it does not, unless it has format 1.
    pub inherited: Option<Vec<Hashes>>,
}

impl Stored {
    pub fn open(folder: &Path) -> Result<Self> {
        let (header, mut reader) = archive::Reader::open::<Header>(&folder.join(TRIPLES))?;
        let Content::Copied { labels: checksums } = header.content else {
            return Ok(Self { header, copy: None, inherited: None });
        };
        let labels = |index: usize| {
            let path = folder.join(LABEL_FILES[index]);
            let text =
                std::fs::read_to_string(&path).map_err(|error| Error::in_file(&path, error))?;
            if crc32fast::hash(text.as_bytes()) != checksums[index] {
                return Err(Error::in_file(
                    &path,
                    "the file is damaged or was edited: its checksum does not match",
                ));
            }
            Ok(text.lines().collect())
        };
        let mut splits = header.triples.map(|count| vec![Triple::default(); count]);
        splits.iter_mut().try_for_each(|triples| reader.array(triples))?;
        let mut inherited = vec![[0u64; 2]; header.inherited.unwrap_or(0)];
        reader.array(&mut inherited)?;
        let inherited = inherited.into_iter().map(|[pair, triple]| Hashes { pair, triple });
        let mut entities: Labels = labels(0)?;
        if let Some(mut kinds) = header.kinds.clone() {
            kinds.of = vec![0; entities.count()];
            reader.array(&mut kinds.of)?;
            entities.set_kinds(kinds);
        }
        let copy = Graph {
            entities,
            relations: labels(1)?,
            splits: splits.map(Into::into),
            has_own_split: header.own_split,
            ..Graph::default()
        };
        Ok(Self {
            inherited: header.inherited.map(|_| inherited.collect()),
            header,
            copy: Some(copy),
        })
    }

    /// Whether it holds the triples themselves.
    pub fn is_copy(&self) -> bool {
        self.copy.is_some()
    }

    pub fn has_features(&self) -> bool {
        self.header.features.is_some()
    }

    /// The graph. What the run does not hold is read from where `settings` say, and must not differ.
    pub fn into_graph(mut self, settings: &TripleSettings) -> Result<Graph> {
        let graph = match self.copy.take() {
            Some(copy) if self.has_features() => {
                let features = source::features(settings)?;
                if features.is_none() {
                    settings.config.data.require_present()?;
                }
                Graph { features, ..copy }
            }
            Some(copy) => return Ok(copy),
            None => settings.config.data.require_present().and_then(|()| source::read(settings))?,
        };
        match self.first_change(&graph)? {
            Some(change) => Err(Error::in_file(
                &settings.config.data.path,
                format!("the run was trained on other data: {change}"),
            )),
            None => Ok(graph),
        }
    }

    /// `source` as the run has split it, if it has the same triples. The seed alone does not give that
    /// split, which also follows from the run's ancestors and its format.
    pub fn with_split_of_run(self, source: Graph) -> Graph {
        match self.copy.filter(|copy| !copy.has_own_split && copy.has_triples_of(&source)) {
            Some(copy) => Graph { features: source.features, ..copy },
            None => source,
        }
    }

    /// The graph, perhaps without its features, which may have changed since.
    pub fn into_labelled(self, settings: &TripleSettings) -> Result<Graph> {
        match self.copy {
            Some(copy) => Ok(copy),
            None => self.into_graph(settings),
        }
    }

    /// How `new` differs, if it does.
    pub fn first_change(&self, new: &Graph) -> Result<Option<String>> {
        match (self.visible_change(new), self.header.features_file, &new.features) {
            (None, Some(file), Some(features)) if !file.matches(features.array.path())? => {
                Ok(Some("its features differ".into()))
            }
            (change, ..) => Ok(change),
        }
    }

    /// How `new` differs, as far as that shows with no file read again.
    fn visible_change(&self, new: &Graph) -> Option<String> {
        for (split, before) in Split::ALL.into_iter().zip(self.header.triples) {
            let name = split.name();
            let after = new.triples(split).len();
            if before != after {
                return Some(format!("it had {before} {name} triples and now has {after}"));
            }
        }
        let triples = match (&self.copy, &self.header.content) {
            (Some(old), _) => changed_triple(old, new),
            (None, Content::Copied { .. }) => None,
            (None, linked) => (*linked != Content::linking(new)).then(|| "its ids differ".into()),
        };
        triples.or(match (self.header.features, &new.features) {
            (None, Some(_)) => {
                Some("it had no features; data.features = \"none\" ignores them".into())
            }
            (Some(_), None) => Some("its features are missing".into()),
            (Some(old), Some(new)) if old != new.digest => Some("its features differ".into()),
            _ => None,
        })
    }
}

fn changed_triple(old: &Graph, new: &Graph) -> Option<String> {
    for split in Split::ALL {
        let pairs = old.triples(split).iter().zip(new.triples(split).iter());
        let mut pairs = pairs.map(|(before, after)| [old.labels(before), new.labels(after)]);
        if let Some([before, after]) = pairs.find(|[before, after]| before != after) {
            let [before, after] = [before, after].map(|labels| labels.join(", "));
            return Some(format!("the {} triple ({before}) is now ({after})", split.name()));
        }
    }
    match old.has_ids_of(new) {
        true => (old.entities.kinds() != new.entities.kinds())
            .then(|| "its entities are of other kinds".into()),
        false => Some("its entities or triples are in another order".into()),
    }
}
