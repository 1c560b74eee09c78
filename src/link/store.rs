//! Keeps the graph in the run folder, so that a run answers queries after its data has moved, and
//! knows when its data has changed.

use crate::error::{Error, Result};
use crate::files;
use crate::run::archive;
use graphburn_data::{Labels, triples::Graph};
use serde::{Deserialize, Serialize};
use std::path::Path;

pub const FILES: [&str; 3] = ["entities.txt", "relations.txt", "triples.bin"];

#[derive(Serialize, Deserialize)]
struct Header {
    /// The triples in each split.
    triples: [usize; 3],
    /// The CRC-32 of the two label files.
    labels: [u32; 2],
}

/// Writes the entities and the relations, one label a line, and returns the files' checksums.
pub fn write_labels(folder: &Path, graph: &Graph) -> Result<[u32; 2]> {
    let write = |name, labels: &Labels| {
        let text: String = labels.iter().flat_map(|label| [label, "\n"]).collect();
        files::replace_with(&folder.join(name), &text).map(|()| crc32fast::hash(text.as_bytes()))
    };
    Ok([write(FILES[0], &graph.entities)?, write(FILES[1], &graph.relations)?])
}

pub fn write(folder: &Path, graph: &Graph) -> Result<()> {
    let header = Header {
        triples: graph.splits.each_ref().map(Vec::len),
        labels: write_labels(folder, graph)?,
    };
    archive::write(&folder.join(FILES[2]), &header, |writer| {
        graph.splits.iter().try_for_each(|triples| writer.array(triples))
    })
}

pub fn read(folder: &Path) -> Result<Graph> {
    let (header, mut reader) = archive::Reader::open::<Header>(&folder.join(FILES[2]))?;
    let labels = |index: usize| {
        let path = folder.join(FILES[index]);
        let text = std::fs::read_to_string(&path).map_err(|error| Error::in_file(&path, error))?;
        if crc32fast::hash(text.as_bytes()) != header.labels[index] {
            return Err(Error::in_file(
                &path,
                "the file is damaged or was edited: its checksum does not match",
            ));
        }
        Ok(text.lines().collect())
    };
    let mut splits = header.triples.map(|count| vec![[0; 3]; count]);
    splits.iter_mut().try_for_each(|triples| reader.array(triples))?;
    Ok(Graph { entities: labels(0)?, relations: labels(1)?, splits })
}
