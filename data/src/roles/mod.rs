//! Gives each column of a table its role. Names propose one, and the values must bear it out.
//!
//! Where the values allow two readings, the error names the key that settles it. With
//! [`Format::infers`](crate::table::Format::infers) off, names and places alone decide.

mod edges;
mod ends;
mod kinds;
pub(crate) mod names;
mod relation;
mod report;
mod time;
mod verity;

pub(crate) use edges::{EdgeTable, Shape};
pub(crate) use ends::{ENDS, named as named_ends, overlap};
pub(crate) use kinds::{look_like_one_kind, mark_bipartite};
pub(crate) use relation::{TRIPLES, named as named_relations};
pub use report::{Overview, Roles};
pub(crate) use time::{TIMES, is_calendar, split_times, take_time};

use crate::table::Table;
use std::fmt;

/// What a column is taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Head,
    Relation,
    Tail,
    Source,
    Target,
    Id,
    /// The id of a row in another table.
    Key,
    /// The kind of a node.
    Kind,
    Graph,
    Time,
    Weight,
    Direction,
    /// Whether its row is true.
    Truth,
    Label,
    Feature,
    Signal,
    Split,
    RowNumber,
    Unused,
}

impl Role {
    pub fn is_of_triples(self) -> bool {
        matches!(self, Self::Head | Self::Relation | Self::Tail)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RowNumber => f.write_str("row number"),
            Self::Kind => f.write_str("type"),
            other => f.write_str(&format!("{other:?}").to_lowercase()),
        }
    }
}

impl Table {
    /// The first free column with the first of these names that any has.
    pub fn free_named(&self, wanted: &[&str]) -> Option<usize> {
        let is_named = |column: usize, name: &str| match self.format.infers {
            true => names::bare(self.name(column)) == name,
            false => crate::table::plain(self.name(column)) == name,
        };
        let free = self.free();
        wanted.iter().find_map(|name| free.iter().copied().find(|&column| is_named(column, name)))
    }

    /// Gives `role` to the column that `key` has `chosen`, or else to the one that `detect` finds.
    pub fn take(
        &mut self,
        role: Role,
        key: &str,
        chosen: Option<crate::table::Column>,
        detect: impl FnOnce(&Self) -> Option<usize>,
    ) -> Result<Option<usize>, crate::Error> {
        let column = match chosen {
            Some(chosen) if chosen.is_none() => None,
            Some(chosen) => Some(self.chosen(key, &chosen)?),
            None => detect(self),
        };
        match column.and_then(|column| self.columns[column].role.map(|own| (column, own))) {
            Some((column, own)) if ![role, Role::Unused, Role::RowNumber].contains(&own) => {
                Err(self.fault(format!("{key} names `{}`, which is the {own}", self.name(column))))
            }
            _ => Ok(column.inspect(|&column| self.assign(column, role))),
        }
    }

    /// Whether a column only numbers the rows, as a data frame's index does.
    pub fn is_row_number(&self, column: usize) -> bool {
        let own = &self.columns[column];
        self.format.infers
            && (own.counts_rows()
                || names::is_index(&own.name) && own.is_numeric() && !own.has_fractions())
    }

    /// Drops a first column with no name that only numbers the rows, if so many others are `needed` and there.
    pub fn drop_index(&mut self, needed: usize) {
        let is_spare =
            self.has_header && self.format.columns.is_none() && self.columns.len() > needed;
        if is_spare && self.name(0).is_empty() && self.is_row_number(0) {
            self.columns.remove(0);
        }
    }
}
