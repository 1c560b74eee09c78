//! A table with a row for each node or graph.

use crate::roles::{EdgeTable, Role, names};
use crate::table::{Column, Format, Ids, Schema, Source, Table};
use crate::{Error, Labels, Namespace};
use foldhash::HashSet;

pub const NODES: Schema = Schema::open(&[&["id", "node", "vertex"]]);
pub const GRAPHS: Schema = Schema::open(&[&["id", "graph"]]);

/// Reads a table that has a header, and whose ids are in the column `id` if that is given.
pub fn open(source: &Source, format: &Format, id: Option<&Column>) -> Result<Table, Error> {
    let columns = id.map(|id| vec![id.clone()]);
    source.read(&NODES, &Format { header: Some(true), columns, ..format.clone() })
}

/// Gives its role to the column of ids: the one that is set or named, or else the first. Unless it is
/// set, another is taken if only that has the ids that `edges` name.
pub fn take_id(
    table: &mut Table,
    schema: &Schema,
    edges: Option<&EdgeTable>,
) -> Result<usize, Error> {
    let mut id = schema.columns(table)?[0].unwrap_or(0);
    if table.format.infers && table.format.columns.is_none() {
        let of_neo4j = table.names().iter().position(|name| names::is_neo4j(name, "ID"));
        id = of_neo4j.unwrap_or(id);
        let ends = edges.iter().flat_map(|edges| edges.ends.map(|end| Ids::of(&edges.table, end)));
        // A header that is still among the rows names no node.
        let named = Vec::from_iter(
            ends.flat_map(|ids| ids.distinct().skip(1).take(1000).collect::<Vec<_>>()),
        );
        let has_most = |&column: &usize| {
            let own = HashSet::from_iter(Ids::of(table, column).distinct());
            10 * named.iter().filter(|id| own.contains(*id)).count() >= 9 * named.len()
        };
        let is_index =
            |column: usize| names::is_index(table.name(column)) && table.columns.len() > 1;
        if !named.is_empty() && (!has_most(&id) || is_index(id)) {
            let unique =
                table.free().into_iter().filter(|&column| table.columns[column].is_unique());
            let others = Vec::from_iter(unique.filter(|&column| column != id).filter(has_most));
            // Beside an index that the edges could name too, only a column that is called an id is one.
            id = match others[..] {
                [only] if !has_most(&id) || names::key_stem(table.name(only)).is_some() => only,
                _ => id,
            };
        }
    }
    table.assign(id, Role::Id);
    Ok(id)
}

/// Gives its role to the column of kinds. Unless one is `chosen`, names that could as well be a
/// feature's count only if the table `is_plain`, with no labels.
pub fn take_kind(
    table: &mut Table,
    chosen: Option<&Column>,
    is_plain: bool,
) -> Result<Option<usize>, Error> {
    let detect = |table: &Table| {
        let of_neo4j =
            table.free().into_iter().find(|&column| names::is_neo4j(table.name(column), "LABEL"));
        let of_kgx = table
            .free_named(&["category"])
            .filter(|&it| table.columns[it].looks(|cell| cell.contains("biolink:")));
        let named = table.free_named(&["nodetype", "nodekind", "entitytype"]);
        let likely = || {
            table
                .free_named(&["kind", "type"])
                .filter(|&it| is_plain && !table.columns[it].is_numeric())
        };
        let is_sound = |&column: &usize| {
            let own = &table.columns[column];
            table.format.infers
                && !own.hardly_repeats()
                && (0..table.len()).all(|row| !own.is_blank(row))
        };
        of_neo4j.or(of_kgx).or(named).or_else(likely).filter(is_sound)
    };
    table.take(Role::Kind, "data.types", chosen.cloned(), detect)
}

/// The kind in a cell. Of several, as Neo4j and KGX list them, that is the first.
pub fn first_kind(cell: &str) -> &str {
    cell.split([';', '|']).next().unwrap_or(cell).trim_matches(['[', ']', '"', '\'', ' '])
}

/// The nodes of a table, with their kinds if it has a column of those.
pub fn labels(table: &Table, id: usize) -> Result<Labels, Error> {
    let Some(kind) = table.with(Role::Kind) else {
        let mut labels = Labels::default();
        return add(&mut labels, table, id, |_| Ok(None), "").map(|()| labels);
    };
    let is_shared = table.columns[id].is_unique();
    let mut labels =
        Labels::with_kinds(Some(if is_shared { Namespace::Shared } else { Namespace::PerKind }));
    let kinds = table.ids(kind)?;
    let kind_of = |row: usize| match first_kind(kinds.cell(row)) {
        "" => Err(table.error(row, format!("`{}` gives this node no kind", table.name(kind)))),
        name => Ok(Some(name)),
    };
    add(&mut labels, table, id, kind_of, "").map(|()| labels)
}

/// Adds a label for each row, which must be new. Without kinds, what `scope` gives comes before the id, with the `joint` between.
pub fn add<'a>(
    labels: &mut Labels,
    table: &Table,
    id: usize,
    scope: impl Fn(usize) -> Result<Option<&'a str>, Error>,
    joint: &str,
) -> Result<(), Error> {
    let ids = table.ids(id)?;
    let first = labels.count();
    for row in 0..table.len() {
        let own = ids.get(row)?;
        let number = match (scope(row)?, labels.kinds()) {
            (Some(outer), None) => labels.intern_of(None, &format!("{outer}{joint}{own}")),
            (kind, _) => labels.intern_of(kind, own),
        };
        let number = number.map_err(|cause| table.error(row, cause))?;
        if number as usize != first + row {
            let place = (number as usize)
                .checked_sub(first)
                .map_or("in another table".into(), |row| format!("on line {}", table.line(row)));
            let cause = format!(
                "the id `{}` is also {place}; data.id names the column of ids",
                labels.written(number)
            );
            return Err(table.error(row, cause));
        }
    }
    Ok(())
}

/// A spreadsheet's last row of sums or remarks would be one more example. A real one `is_used` by
/// another table.
pub fn check_last_row(table: &Table, is_used: bool) -> Result<(), Error> {
    const WORDS: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];
    let (Some(row), Some(id), false) = (table.len().checked_sub(1), table.with(Role::Id), is_used)
    else {
        return Ok(());
    };
    let id = table.cell(row, id);
    if WORDS.contains(&id.to_lowercase().trim_end_matches(':')) {
        let advice = "delete it, or if it is data, move it up";
        return Err(table.error(row, format!("`{id}` looks like a row of totals; {advice}")));
    }
    let filled = table.columns.iter().filter(|column| !column.is_blank(row));
    if table.columns.len() > 1 && filled.count() == 1 {
        let cause = format!(
            "`{id}` has no values and no other table names it; if it is a remark, delete it"
        );
        tracing::warn!("{}", table.error(row, cause));
    }
    Ok(())
}
