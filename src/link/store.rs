//! Keeps the graph in the run folder, so that a run answers queries after its data has moved, and
//! knows when its data has changed.
//!
//! Features, and graphs in OGB's layouts, can be as large as the disk. Of those it keeps only hashes.

use super::source;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::files;
use crate::run::archive;
use graphburn_data::Labels;
use graphburn_data::triples::{Graph, Protocol, Split, Triple, Triples};
use serde::{Deserialize, Serialize};
use std::path::Path;

pub const TRIPLES: &str = "triples.bin";
pub const FILES: [&str; 3] = ["entities.txt", "relations.txt", TRIPLES];

#[derive(Serialize, Deserialize)]
struct Header {
    /// The triples in each split.
    triples: [usize; 3],
    #[serde(flatten)]
    content: Content,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    features: Option<u64>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Content {
    /// With the CRC-32 of the two label files.
    Copied { labels: [u32; 2] },
    /// With the hash of each split.
    Linked { entities: usize, relations: usize, digests: [u64; 3] },
}

impl Content {
    fn linking(graph: &Graph) -> Self {
        let (entities, relations) = (graph.entities.count(), graph.relations.count());
        Self::Linked { entities, relations, digests: graph.splits.each_ref().map(Triples::digest) }
    }
}

/// Writes the entities and the relations, one label a line, and returns the files' checksums.
pub fn write_labels(folder: &Path, graph: &Graph) -> Result<[u32; 2]> {
    let write =
        |name, labels: &Labels| files::replace_with_lines(&folder.join(name), labels.iter());
    Ok([write(FILES[0], &graph.entities)?, write(FILES[1], &graph.relations)?])
}

pub fn write(folder: &Path, graph: &Graph) -> Result<()> {
    let (content, copied) = match graph.protocol {
        Protocol::Filtered => {
            (Content::Copied { labels: write_labels(folder, graph)? }, &graph.splits[..])
        }
        _ => (Content::linking(graph), &[][..]),
    };
    let header = Header {
        triples: graph.splits.each_ref().map(Triples::len),
        content,
        features: graph.features.as_ref().map(|features| features.digest),
    };
    archive::write(&folder.join(TRIPLES), &header, |writer| {
        copied.iter().try_for_each(|triples| writer.array(&Vec::from_iter(triples.iter())))
    })
}

/// What a run knows of the graph that it was trained on.
pub struct Stored {
    header: Header,
    /// Without its features.
    pub(super) copy: Option<Graph>,
}

impl Stored {
    pub fn open(folder: &Path) -> Result<Self> {
        let (header, mut reader) = archive::Reader::open::<Header>(&folder.join(TRIPLES))?;
        let Content::Copied { labels: checksums } = header.content else {
            return Ok(Self { header, copy: None });
        };
        let labels = |index: usize| {
            let path = folder.join(FILES[index]);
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
        let (entities, relations, splits) = (labels(0)?, labels(1)?, splits.map(Into::into));
        Ok(Self { header, copy: Some(Graph { entities, relations, splits, ..Graph::default() }) })
    }

    /// Whether it holds the triples themselves.
    pub fn is_copy(&self) -> bool {
        self.copy.is_some()
    }

    pub fn has_features(&self) -> bool {
        self.header.features.is_some()
    }

    /// The graph. What the run does not hold is read from where `config` says, and must not differ.
    pub fn into_graph(mut self, config: &Config) -> Result<Graph> {
        if self.has_features() || !self.is_copy() {
            config.data.require_present()?;
        }
        let graph = match self.copy.take() {
            Some(copy) if self.has_features() => {
                Graph { features: source::features(config)?, ..copy }
            }
            Some(copy) => return Ok(copy),
            None => source::read(config)?,
        };
        match self.first_change(&graph) {
            Some(change) => Err(Error::in_file(
                &config.data.path,
                format!("the run was trained on other data: {change}"),
            )),
            None => Ok(graph),
        }
    }

    /// The same, perhaps without its features, which may have changed since.
    pub fn into_labelled(self, config: &Config) -> Result<Graph> {
        match self.copy {
            Some(copy) => Ok(copy),
            None => self.into_graph(config),
        }
    }

    /// How `new` differs, if it does.
    pub fn first_change(&self, new: &Graph) -> Option<String> {
        for (split, before) in Split::ALL.into_iter().zip(self.header.triples) {
            let (name, after) = (split.name(), new.triples(split).len());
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
    (!old.has_ids_of(new)).then(|| "its entities or triples are in another order".into())
}
