//! A folder with a table for each kind of node, and perhaps for each kind of edge. Keys join them,
//! which are found by their names and checked by their values.

mod graph;
mod keys;

pub use graph::read;

use super::{Files, are_nodes_and_edges, nodes};
use crate::Location;
use crate::folder::named;
use crate::table::{Format, Source, Table};

/// The tables of `sources` that keys join, if there are any.
pub fn find(data: &Location, sources: &[Source], format: &Format) -> Option<Vec<Source>> {
    let is_otherwise = are_nodes_and_edges(sources)
        || Files::split_edges(sources, format).is_some()
        || !named(sources, &["graphs", "signals"]).is_empty();
    if !format.infers || sources.len() < 2 || is_otherwise || format.columns.is_some() {
        return None;
    }
    let glance = &format.for_glance();
    let is_of_names =
        |source: &Source| data.names.as_deref() == Some(source.path()) && source.stem == "names";
    let mut kept = Vec::new();
    let mut tables = Vec::new();
    let mut damaged = Vec::new();
    for source in sources.iter().filter(|source| !is_of_names(source) && !source.kind().is_rdf()) {
        match nodes::open(source, glance, None) {
            Ok(table) => {
                kept.push(source);
                tables.push(with_key(table));
            }
            // Reading it will say what is wrong. Plain text may just be notes.
            Err(_) if source.path().extension().is_some_and(|ending| ending != "txt") => {
                damaged.push(source)
            }
            Err(_) => {}
        }
    }
    let has_plain_ends =
        Vec::from_iter(tables.iter().map(|(table, _)| keys::plain_ends(table).is_some()));
    let mut is_joined = vec![false; tables.len()];
    for (index, (table, id)) in tables.iter().enumerate() {
        for other in
            (0..table.columns.len()).filter_map(|column| keys::referred(&tables, index, column))
        {
            is_joined[index] = true;
            is_joined[other] = true;
        }
        // Only their values can tell which tables plain ends refer to.
        is_joined[index] |= has_plain_ends[index] || id.is_some() && has_plain_ends.contains(&true);
    }
    let joined = Vec::from_iter(
        kept.into_iter().zip(&is_joined).filter(|(_, is)| **is).map(|(source, _)| source),
    );
    (joined.len() > 1).then(|| joined.into_iter().chain(damaged).cloned().collect())
}

fn with_key(table: Table) -> (Table, Option<usize>) {
    let id = keys::primary(&table);
    (table, id)
}
