//! The one reader of users' tables, as people and tools save them. Every format gives typed columns.

mod column;
mod dictionary;
mod format;
pub(crate) mod formats;
mod ids;
mod numbers;
mod places;
mod schema;
mod source;
mod split;
mod times;
mod write;

pub(crate) use column::{TypedColumn, Values, number};
pub(crate) use dictionary::Dictionary;
pub use format::{Column, Format, SplitBy};
pub use formats::Separator;
pub(crate) use formats::{numbered_rows, rows};
pub(crate) use ids::Ids;
pub use numbers::Decimal;
pub(crate) use schema::Schema;
pub(crate) use source::{Source, stem, without_twins};
pub(crate) use split::{SplitColumns, truth};
pub use times::{DateOrder, TimeUnit};
pub(crate) use times::{is_date, spell_time};
pub(crate) use write::unguarded;
pub use write::{Cell, Encoding};

use crate::Error;
use crate::roles::Role;
use places::Places;
use std::borrow::Cow;
use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A whole table in memory.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub path: PathBuf,
    /// What users call it: its file's name in lower case without the endings, or its sheet's.
    pub stem: String,
    pub columns: Vec<TypedColumn>,
    pub has_header: bool,
    /// What the user says about it.
    pub format: Format,
    pub stated: Stated,
    places: Places,
}

/// What a file says beside its cells.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stated {
    /// What stood between the cells, which tells how numbers are likely written.
    pub separator: Option<Separator>,
    /// Whether its edges have a direction.
    pub is_directed: Option<bool>,
    /// Whether the two ends of its edges are different kinds of node.
    pub is_bipartite: Option<bool>,
    /// How many nodes each end has, which are numbered from 1 and may have no edge.
    pub node_counts: Option<[usize; 2]>,
}

impl Table {
    /// A table with a header, whose rows are at `places`.
    fn new(path: &Path, columns: Vec<TypedColumn>, places: Places) -> Self {
        Self {
            path: path.into(),
            stem: String::new(),
            columns,
            has_header: true,
            format: Format::default(),
            stated: Stated::default(),
            places,
        }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    pub fn name(&self, column: usize) -> &str {
        &self.columns[column].name
    }

    pub fn cell(&self, row: usize, column: usize) -> Cow<'_, str> {
        self.columns[column].cell(row)
    }

    pub fn line(&self, row: usize) -> u64 {
        self.places.of(row).1
    }

    /// The file that a row is from, which may be one of many parts.
    pub fn file(&self, row: usize) -> &Path {
        self.places.of(row).0
    }

    /// A copy of its first rows, which says nothing.
    pub fn glimpse(&self) -> Self {
        let format = self.format.for_glance();
        let rows = Vec::from_iter((0..self.len().min(format.most_rows())).map(|row| (0, row)));
        Self { format, ..Self::gathered(&[self], &rows) }
    }

    /// An error about one row.
    pub fn error(&self, row: usize, cause: impl Display) -> Error {
        self.places.error(row, cause)
    }

    /// An error about the whole table.
    pub fn fault(&self, cause: impl Display) -> Error {
        Error::in_file(&self.path, cause)
    }

    pub fn warn(&self, cause: impl Display) {
        if !self.format.is_glance {
            tracing::warn!("{}", self.fault(cause));
        }
    }

    /// The place of a column that the user has named, perhaps after the table's name and a dot.
    pub fn position(&self, column: &Column) -> Option<usize> {
        let names = self.names();
        let qualified = || {
            let Column::Name(name) = column else { return None };
            let (table, own) = name.split_at_checked(self.stem.len())?;
            let own = own.strip_prefix('.').filter(|_| table.to_lowercase() == self.stem)?;
            Column::Name(own.into()).position(&names)
        };
        column.position(&names).or_else(qualified)
    }

    /// The place of the column that the config's `key` names.
    pub fn chosen(&self, key: &str, column: &Column) -> Result<usize, Error> {
        self.position(column).ok_or_else(|| match column {
            Column::Number(_) => self.fault(format!(
                "{key} names {column}, but the table has only {}",
                self.columns.len()
            )),
            Column::Name(_) => self.fault(column.missing(key, &self.names())),
        })
    }

    pub fn assign(&mut self, column: usize, role: Role) {
        self.columns[column].role = Some(role);
    }

    /// The first column that has this role.
    pub fn with(&self, role: Role) -> Option<usize> {
        self.columns.iter().position(|column| column.role == Some(role))
    }

    /// The columns that have no role yet.
    pub fn free(&self) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| self.columns[column].role.is_none()).collect()
    }

    /// Keeps these rows, in this order.
    pub fn select(&mut self, rows: impl IntoIterator<Item = usize>) {
        *self = Self::gathered(&[self], &Vec::from_iter(rows.into_iter().map(|row| (0, row))));
    }

    /// Takes the first row for the header.
    pub fn promote_header(&mut self) {
        for column in &mut self.columns {
            column.name = column.cell(0).into();
        }
        self.has_header = true;
        self.select(1..self.len());
    }

    /// The table of these rows, each given as a part and a row of it. The parts have the same columns.
    fn gathered(parts: &[&Self], rows: &[(usize, usize)]) -> Self {
        let first = parts[0];
        let column = |column: usize| {
            let parts = Vec::from_iter(parts.iter().map(|part| &part.columns[column]));
            TypedColumn::gathered(&parts, rows)
        };
        let mut places = Places::default();
        for &(part, row) in rows {
            let (file, line) = parts[part].places.of(row);
            places.push(file, line);
        }
        Self {
            stem: first.stem.clone(),
            has_header: first.has_header,
            format: first.format.clone(),
            stated: first.stated.clone(),
            ..Self::new(&first.path, (0..first.columns.len()).map(column).collect(), places)
        }
    }
}

/// A column's name without letter case or punctuation.
pub(crate) fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
