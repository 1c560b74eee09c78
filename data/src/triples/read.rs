//! Reads triples and queries from tables.

use super::files::Files;
use super::{Graph, Missing, Query, Split, Splitter, Triple, ogbl, wikikg};
use crate::table::{self, Format, Schema};
use crate::{Error, Features, Labels};
use std::path::Path;

pub(crate) const TRIPLES: Schema<3> = Schema { fields: FIELDS, required: 3, is_open: false };
const FIELDS: [&[&str]; 3] = [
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
        let opening = table::read(path, &TRIPLES, format, |labels| {
            if let Some(field) = labels.iter().position(|label| label.is_empty()) {
                return Err(format!("the {} is empty", FIELDS[field][0]));
            }
            if let Some(features) = &self.features {
                for label in [labels[0], labels[2]] {
                    self.entities.find("entity", label).map_err(|cause| features.lacks(&cause))?;
                }
            }
            triples.push(self.intern(labels));
            match self.entities.count().max(2 * self.relations.count()) > Labels::LIMIT {
                true => Err(format!("there are more labels than the limit of {}", Labels::LIMIT)),
                false => Ok(()),
            }
        })?;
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

    /// The query with these labels, of which either the head or the tail is `None`.
    pub fn query(
        &self,
        head: Option<&str>,
        relation: &str,
        tail: Option<&str>,
    ) -> Result<Query, String> {
        let (anchor, missing) = match (head, tail) {
            (Some(head), None) => (head, Missing::Tail),
            (None, Some(tail)) => (tail, Missing::Head),
            _ => {
                return Err("a query has a head or a tail, and `?` or nothing for the other".into());
            }
        };
        let anchor = self.entities.find("entity", anchor)?;
        Ok(Query { anchor, relation: self.relations.find("relation", relation)?, missing })
    }
}

/// Reads rows of head, relation and tail, where the end to predict is `?` or left out.
pub fn read_queries(path: &Path, graph: &Graph) -> Result<Vec<Query>, Error> {
    let mut queries = Vec::new();
    table::read(
        path,
        &Schema { fields: FIELDS, required: 2, is_open: false },
        &Format::default(),
        |[head, relation, tail]| {
            // Beside an empty cell, `?` can only be a label.
            let blank = if head.is_empty() || tail.is_empty() { "" } else { "?" };
            let [head, tail] = [head, tail].map(|label| (label != blank).then_some(label));
            queries.push(graph.query(head, relation, tail)?);
            Ok(())
        },
    )?;
    if queries.is_empty() {
        return Err(Error::in_file(path, "the file has no queries"));
    }
    Ok(queries)
}
