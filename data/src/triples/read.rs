//! Reads triples and queries from tables.

use super::files::Files;
use super::{Graph, Split, Splitter, Triple, ogbl, wikikg};
use crate::table::{self, Column, Format, Schema};
use crate::{Error, Features, Labels, Location};
use std::path::{Path, PathBuf};

pub(crate) const TRIPLES: Schema<3> = Schema { fields: FIELDS, required: 3, is_open: false };
pub(super) const FIELDS: [&[&str]; 3] = [
    &[
        "head", "subject", "source", "from", "src", "subj", "start", "entity1", "node1", "e1", "h",
        "s",
    ],
    &[
        "relation",
        "predicate",
        "relationship",
        "rel",
        "pred",
        "property",
        "edge",
        "type",
        "label",
        "r",
        "p",
    ],
    &[
        "tail",
        "object",
        "target",
        "to",
        "dst",
        "destination",
        "obj",
        "end",
        "entity2",
        "node2",
        "e2",
        "t",
        "o",
    ],
];

impl Graph {
    /// Reads a folder in one of OGB's layouts, a folder of `train`, `valid` and `test` files, or
    /// one file, which `splitter` splits. With `features`, the entities are those of its rows.
    pub fn read(
        data: &Location,
        format: &Format,
        splitter: &Splitter,
        features: Option<Features>,
    ) -> Result<Self, Error> {
        data.require_whole()?;
        let graph = match wikikg::find(&data.path) {
            Some(folder) => wikikg::read(&folder)?,
            None if ogbl::is_in(&data.path) => ogbl::read(&data.path)?,
            None => return Self::read_tables(data, format, splitter, features),
        };
        refuse_split_key(&data.path, format)?;
        if let Some(features) = &features {
            features.require_rows(graph.entities.count())?;
        }
        Ok(Self { features, has_own_split: true, ..graph })
    }

    /// The files and folders that [`Self::read`] reads.
    pub fn files(data: &Location) -> Result<Vec<PathBuf>, Error> {
        Ok(match wikikg::find(&data.path) {
            Some(folder) => wikikg::files(&folder),
            None if ogbl::is_in(&data.path) => {
                ["raw", "split", "mapping"].map(|name| data.path.join(name)).into()
            }
            None => match Files::find(data)? {
                Files::One(file) | Files::TrainOnly(file, _) => vec![file],
                Files::Splits(files) => files.into_iter().flatten().collect(),
            },
        })
    }

    /// The graph of these labelled triples, which `splitter` splits.
    pub fn from_labels(
        triples: impl IntoIterator<Item = [impl AsRef<str>; 3]>,
        splitter: &Splitter,
    ) -> Result<Self, String> {
        let mut graph = Self::default();
        let add = |(number, labels): (usize, [_; 3])| {
            let labels = labels.each_ref().map(AsRef::as_ref);
            let triple = match labels.iter().any(|label: &&str| label.contains(['\r', '\n', '\0']))
            {
                true => Err("a label holds a line break or a NUL".into()),
                false => graph.add(labels),
            };
            triple.map_err(|cause| format!("triple {number}: {cause}"))
        };
        let triples: Vec<_> = (1..).zip(triples).map(add).collect::<Result<_, _>>()?;
        if triples.is_empty() {
            return Err("there are no triples".into());
        }
        graph.splits = splitter.split(&graph, triples);
        Ok(graph)
    }

    /// The ids of a triple's labels, which are added if they are new.
    fn add(&mut self, labels: [&str; 3]) -> Result<Triple, String> {
        if let Some(field) = labels.iter().position(|label| label.is_empty()) {
            return Err(format!("the {} is empty", FIELDS[field][0]));
        }
        if let Some(features) = &self.features {
            for label in [labels[0], labels[2]] {
                self.entities.find("entity", label).map_err(|cause| features.lacks(&cause))?;
            }
        }
        let triple = self.intern(labels);
        match self.entities.count().max(2 * self.relations.count()) > Labels::LIMIT {
            true => Err(format!("there are more labels than the limit of {}", Labels::LIMIT)),
            false => Ok(triple),
        }
    }

    fn read_tables(
        data: &Location,
        format: &Format,
        splitter: &Splitter,
        features: Option<Features>,
    ) -> Result<Self, Error> {
        let entities = features.as_ref().map(Features::labels).transpose()?.unwrap_or_default();
        let mut graph = Self { entities, features, ..Self::default() };
        match Files::find(data)? {
            Files::One(file) => graph.read_whole(&file, format, splitter)?,
            Files::TrainOnly(file, others) => {
                tracing::warn!(
                    "no file is named valid or test, so the training file is split; not read: {others}"
                );
                graph.read_whole(&file, format, splitter)?;
            }
            Files::Splits(files) => {
                refuse_split_key(&data.path, format)?;
                let format = &Format { split: Some(Column::none()), ..format.clone() };
                graph.has_own_split = true;
                graph.declares_valid = files[Split::Valid as usize].is_some();
                for (split, file) in Split::ALL.into_iter().zip(files) {
                    if let Some(file) = file {
                        graph.splits[split as usize] =
                            graph.read_file(&file, format, split)?.0.into();
                    }
                }
            }
        }
        Ok(graph)
    }

    /// Reads a file of all triples, which `splitter` splits unless the file itself does.
    fn read_whole(
        &mut self,
        path: &Path,
        format: &Format,
        splitter: &Splitter,
    ) -> Result<(), Error> {
        let empty = self.clone();
        let (triples, sides) = self.read_file(path, format, Split::Train)?;
        if sides.is_empty() {
            self.splits = splitter.split(self, triples);
            return Ok(());
        }
        // Labels are numbered as if the splits were three files, so no held-out row changes an id of training.
        let declares_valid = self.declares_valid;
        let read = std::mem::replace(self, Self { has_own_split: true, declares_valid, ..empty });
        for split in 0..3 {
            let own = triples.iter().zip(&sides).filter(|(_, sides)| sides[split]);
            self.splits[split] = own
                .map(|(&triple, _)| self.intern(read.labels(triple).each_ref().map(AsRef::as_ref)))
                .collect();
        }
        match self.splits[0].is_empty() {
            true => Err(Error::in_file(path, "its split leaves no triple to train on")),
            false => Ok(()),
        }
    }

    /// The triples, and the splits that each is in if the file says.
    fn read_file(
        &mut self,
        path: &Path,
        format: &Format,
        split: Split,
    ) -> Result<(Vec<Triple>, Vec<[bool; 3]>), Error> {
        let mut triples = Vec::new();
        let mut sides = Vec::new();
        let opening = table::read_with_sides(path, &TRIPLES, format, |labels, own| {
            if own == Some([false; 3]) {
                return Err("this triple is in none of the splits train, valid and test".into());
            }
            sides.extend(own);
            self.add(labels).map(|triple| triples.push(triple))
        })?;
        self.declares_valid |= opening.declares_valid;
        match (split, opening.first_line) {
            (Split::Train, None) => Err(Error::in_file(path, "the file has no triples")),
            (Split::Train, Some(line))
                if !opening.has_header
                    && format.header.is_none()
                    && self.starts_oddly(&triples) =>
            {
                let cause = format!(
                    "`{}` may be a header, since no other row has any of these labels; set data.header to true or false",
                    self.labels(triples[0]).join(", "),
                );
                Err(Error::at_line(path, line, cause))
            }
            _ => Ok((triples, sides)),
        }
    }

    /// Whether the first triple shares no label with the others, whose relations do repeat.
    fn starts_oddly(&self, triples: &[Triple]) -> bool {
        let [head, relation, tail] = triples[0];
        let is_apart =
            |&[h, r, t]: &Triple| r != relation && ![h, t].iter().any(|e| [head, tail].contains(e));
        triples.len() >= 3 * self.relations.count() && triples[1..].iter().all(is_apart)
    }
}

fn refuse_split_key(folder: &Path, format: &Format) -> Result<(), Error> {
    match format.split {
        Some(_) => Err(Error::in_file(
            folder,
            "data.split is for one file of triples, and this folder is split already",
        )),
        None => Ok(()),
    }
}
