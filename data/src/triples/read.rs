//! Reads triples and queries from tables.

use super::files::Files;
use super::{Graph, Split, Splitter, Triple, ogbl, wikikg};
use crate::table::{self, Format, Schema};
use crate::{Error, Features, Labels};
use std::path::Path;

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
        path: &Path,
        format: &Format,
        splitter: &Splitter,
        features: Option<Features>,
    ) -> Result<Self, Error> {
        let graph = match wikikg::find(path) {
            Some(folder) => wikikg::read(&folder)?,
            None if ogbl::is_in(path) => ogbl::read(path)?,
            None => return Self::read_tables(path, format, splitter, features),
        };
        if let Some(features) = &features {
            features.require_rows(graph.entities.count())?;
        }
        Ok(Self { features, ..graph })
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
        path: &Path,
        format: &Format,
        splitter: &Splitter,
        features: Option<Features>,
    ) -> Result<Self, Error> {
        let entities = features.as_ref().map(Features::labels).transpose()?.unwrap_or_default();
        let mut graph = Self { entities, features, ..Self::default() };
        match Files::find(path)? {
            Files::One(file) => {
                let triples = graph.read_file(&file, format, Split::Train)?;
                graph.splits = splitter.split(&graph, triples);
            }
            Files::Splits(files) => {
                for (split, file) in Split::ALL.into_iter().zip(files) {
                    if let Some(file) = file {
                        graph.splits[split as usize] =
                            graph.read_file(&file, format, split)?.into();
                    }
                }
            }
        }
        Ok(graph)
    }

    fn read_file(
        &mut self,
        path: &Path,
        format: &Format,
        split: Split,
    ) -> Result<Vec<Triple>, Error> {
        let mut triples = Vec::new();
        let add = |labels: [&str; 3]| self.add(labels).map(|triple| triples.push(triple));
        let opening = table::read(path, &TRIPLES, format, add)?;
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
            _ => Ok(triples),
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
