//! Reads what a user asks of a model: queries to complete, and triples to score.

use super::{Graph, Metagraphs, Missing, Query, Triple};
use crate::Error;
use crate::roles::{EdgeTable, Role, Shape, TRIPLES};
use crate::table::{Column, Format, Ids, Schema, Source};
use std::path::Path;

/// A graph that is asked by its labels.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    /// The graph.
    pub graph: &'a Graph,
    /// What tells, of several kinds that have an id, which a relation means.
    pub metagraphs: Option<&'a Metagraphs>,
}

impl Asked<'_> {
    fn relation(&self, label: &str) -> Result<u32, String> {
        self.graph.relations.find_asked("relation", label, &Default::default())
    }

    /// The entity that stands at this `end` of `relation`.
    fn entity(&self, label: &str, relation: u32, end: Missing) -> Result<u32, String> {
        let likely = self.metagraphs.map(|all| all.at(relation, end)).unwrap_or_default();
        self.graph.entities.find_asked("entity", label, &likely)
    }

    /// The query with these labels, of which either the head or the tail is `None`.
    pub fn query(
        &self,
        head: Option<&str>,
        relation: &str,
        tail: Option<&str>,
    ) -> Result<Query, String> {
        let (anchor, end, missing) = match (head, tail) {
            (Some(head), None) => (head, Missing::Head, Missing::Tail),
            (None, Some(tail)) => (tail, Missing::Tail, Missing::Head),
            _ => {
                return Err("a query has a head or a tail, and `?` or nothing for the other".into());
            }
        };
        let relation = self.relation(relation)?;
        Ok(Query { anchor: self.entity(anchor, relation, end)?, relation, missing })
    }

    /// The triple with these labels.
    pub fn triple(&self, [head, relation, tail]: [&str; 3]) -> Result<Triple, String> {
        let relation = self.relation(relation)?;
        Ok([
            self.entity(head, relation, Missing::Head)?,
            relation,
            self.entity(tail, relation, Missing::Tail)?,
        ])
    }

    /// Reads rows of head, relation and tail, where the end to predict is `?` or left out.
    pub fn read_queries(&self, path: &Path, format: &Format) -> Result<Vec<Query>, Error> {
        read(path, &Schema { required: 2, ..TRIPLES }, format, |[head, relation, tail]| {
            // Beside an empty cell, `?` can only be a label.
            let blank = if head.is_empty() || tail.is_empty() { "" } else { "?" };
            let [head, tail] = [head, tail].map(|label| (label != blank).then_some(label));
            self.query(head, relation, tail)
        })
    }

    /// Reads triples of the graph's entities and relations.
    pub fn read_triples(&self, path: &Path, format: &Format) -> Result<Vec<Triple>, Error> {
        read(path, &TRIPLES, format, |labels| self.triple(labels))
    }
}

fn read<T>(
    path: &Path,
    schema: &Schema,
    format: &Format,
    of: impl Fn([&str; 3]) -> Result<T, String>,
) -> Result<Vec<T>, Error> {
    let mut table =
        Source::at(path).read(schema, &Format { truth: Some(Column::none()), ..format.clone() })?;
    if table.len() == 0 {
        return Err(Error::in_file(path, "the file has no queries"));
    }
    table.drop_index(schema.required);
    // A query lacks an end, so only the values of whole triples can tell their columns.
    let is_whole = schema.required == 3 && table.has_header
        || table.columns.len() > 3 && schema.named(&table).is_none();
    let columns = if is_whole {
        table = EdgeTable::new(table, Shape::Triples)?.table;
        [Role::Head, Role::Relation, Role::Tail].map(|role| table.with(role)).into()
    } else {
        schema.columns(&table)?
    };
    let ids = Vec::from_iter(columns.into_iter().map(|column| Some(Ids::of(&table, column?))));
    let labels = |row| [0, 1, 2].map(|field| ids[field].as_ref().map_or("", |ids| ids.cell(row)));
    (0..table.len()).map(|row| of(labels(row)).map_err(|cause| table.error(row, cause))).collect()
}
