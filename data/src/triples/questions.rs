//! Reads what a user asks of a model: queries to complete, and triples to score.

use super::read::{FIELDS, TRIPLES};
use super::{Graph, Missing, Query, Triple};
use crate::Error;
use crate::table::{self, Format, Schema};
use std::path::Path;

impl Graph {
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
        let anchor = self.entities.find_asked("entity", anchor)?;
        Ok(Query { anchor, relation: self.relations.find_asked("relation", relation)?, missing })
    }

    /// The triple with these labels.
    pub fn triple(&self, [head, relation, tail]: [&str; 3]) -> Result<Triple, String> {
        let entity = |label| self.entities.find_asked("entity", label);
        Ok([entity(head)?, self.relations.find_asked("relation", relation)?, entity(tail)?])
    }

    /// Reads rows of head, relation and tail, where the end to predict is `?` or left out.
    pub fn read_queries(&self, path: &Path, format: &Format) -> Result<Vec<Query>, Error> {
        read(
            path,
            &Schema { fields: FIELDS, required: 2, is_open: false },
            format,
            |[head, relation, tail]| {
                // Beside an empty cell, `?` can only be a label.
                let blank = if head.is_empty() || tail.is_empty() { "" } else { "?" };
                let [head, tail] = [head, tail].map(|label| (label != blank).then_some(label));
                self.query(head, relation, tail)
            },
        )
    }

    /// Reads triples of this graph's entities and relations.
    pub fn read_triples(&self, path: &Path, format: &Format) -> Result<Vec<Triple>, Error> {
        read(path, &TRIPLES, format, |labels| self.triple(labels))
    }
}

fn read<T>(
    path: &Path,
    schema: &Schema<3>,
    format: &Format,
    of: impl Fn([&str; 3]) -> Result<T, String>,
) -> Result<Vec<T>, Error> {
    let mut all = Vec::new();
    table::read(path, schema, format, |labels| of(labels).map(|one| all.push(one)))?;
    if all.is_empty() { Err(Error::in_file(path, "the file has no queries")) } else { Ok(all) }
}
