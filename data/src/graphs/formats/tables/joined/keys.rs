//! Finds by their names the columns that identify rows, and those that refer to other tables.

use crate::folder::{EDGES, NODES};
use crate::roles::{ENDS, named_ends, names};
use crate::table::{Table, plain};

/// What a table's name says its rows are: `nodes_person` and `persons` both hold persons.
pub fn kind_name(table: &Table) -> String {
    let space = table
        .names()
        .into_iter()
        .filter_map(names::neo4j)
        .find(|name| name.field == "ID")
        .and_then(|name| name.space);
    let is_filler = |word: &&str| NODES.contains(word) || EDGES.contains(word);
    let words =
        Vec::from_iter(table.stem.split(['_', '-', '.', ' ']).filter(|word| !is_filler(word)));
    space
        .map(Into::into)
        .unwrap_or_else(|| if words.is_empty() { table.stem.clone() } else { words.join("_") })
}

fn noun(name: &str) -> String {
    names::singular(&plain(name))
}

/// The two columns that the header names as the ends of edges, with no word of what they join.
pub fn plain_ends(table: &Table) -> Option<[usize; 2]> {
    let ends = named_ends(table, &ENDS).ok()??;
    let is_plain = |&end: &usize| {
        let name = table.name(end);
        names::neo4j(name).is_some_and(|name| name.field.ends_with("_ID"))
            || names::nouns(&names::kind_of(name)).is_empty()
    };
    ends.iter().all(is_plain).then_some(ends)
}

/// The column that identifies a table's rows.
pub fn primary(table: &Table) -> Option<usize> {
    let own = noun(&kind_name(table));
    let columns = || 0..table.columns.len();
    let is_unique = |&column: &usize| table.columns[column].is_unique();
    let is_own = |&column: &usize| {
        let name = table.name(column);
        names::is_neo4j(name, "ID")
            || ["id", "nodeid", "key"].contains(&names::bare(name).as_str())
            || noun(&names::kind_of(name)) == own
    };
    // A first key of another name is the table's own only if the rows could not be edges.
    let keys =
        Vec::from_iter(columns().filter(|&column| names::key_stem(table.name(column)).is_some()));
    let first = keys.first().copied().filter(|_| keys.len() != 2).filter(is_unique);
    let named = Vec::from_iter(columns().filter(is_own));
    let keyed = named
        .iter()
        .copied()
        .find(|&it| is_unique(&it) || names::bare(table.name(it)).ends_with("id"));
    keyed.or(first).filter(|_| plain_ends(table).is_none())
}

/// The table whose rows a column's name refers to, among `tables` with their primary keys.
pub fn referred(tables: &[(Table, Option<usize>)], table: usize, column: usize) -> Option<usize> {
    let name = tables[table].0.name(column);
    let space = names::neo4j(name).and_then(|name| name.space);
    let stem = space.map(Into::into).unwrap_or_else(|| names::kind_of(name));
    let is_key = space.is_some() || names::key_stem(name).is_some();
    let last_word = names::words(&stem).pop().unwrap_or_default();
    let candidates = || {
        tables.iter().enumerate().filter_map(|(index, (other, id))| Some((index, other, (*id)?)))
    };
    let others = || candidates().filter(|&(index, _, id)| (index, id) != (table, column));
    let is_named = |other: &Table, word: &str| noun(&kind_name(other)) == noun(word);
    let has_same_key = |other: &Table, id: usize| is_key && plain(other.name(id)) == plain(name);
    // A table that only extends another has that one's key as its own.
    let is_extension = tables[table].1 == Some(column);
    let found = others()
        .find(|&(_, other, _)| is_named(other, &stem))
        .or_else(|| others().find(|&(_, other, id)| has_same_key(other, id) && !is_extension))
        .or_else(|| {
            others().find(|&(_, other, _)| is_key && !is_extension && is_named(other, &last_word))
        });
    found.map(|(index, ..)| index).filter(|&index| is_key || index != table)
}
