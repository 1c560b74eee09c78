//! What a user can say about a table.

use super::{DateOrder, Separator, plain};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;
use std::num::NonZeroUsize;

/// What the user says about a file's layout. Whatever is left unset is worked out from the file.
#[derive(Clone, Debug, Default)]
pub struct Format {
    /// What stands between cells.
    pub separator: Option<Separator>,
    /// Whether a row names the columns.
    pub header: Option<bool>,
    /// Lines to ignore at the top.
    pub skip_rows: u64,
    /// The column of each field.
    pub columns: Option<Vec<Column>>,
    /// Those of another file. Their names serve for this one too, if it has a header with them all.
    pub familiar_columns: Vec<Column>,
    /// How to read a date such as 01/02/2024.
    pub date_order: Option<DateOrder>,
}

impl Format {
    /// The first `count` familiar columns, if one of `rows` names them all.
    pub(super) fn familiar_among(&self, count: usize, rows: &[Vec<Cow<str>>]) -> Option<&[Column]> {
        let names = |row: &[Cow<str>], column: &Column| {
            matches!(column, Column::Name(_)) && column.position("", row).is_ok()
        };
        let columns = self.familiar_columns.get(..count)?;
        rows.iter().any(|row| columns.iter().all(|column| names(row, column))).then_some(columns)
    }
}

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a column's name, or its number from 1")]
pub enum Column {
    /// Its position, from 1.
    Number(NonZeroUsize),
    /// Its name in the header.
    Name(String),
}

impl Column {
    /// Its place in `header`. `key` is the config's key that chose it.
    pub(super) fn position(&self, key: &str, header: &[impl AsRef<str>]) -> Result<usize, String> {
        let find =
            |is_it: &dyn Fn(&str) -> bool| header.iter().position(|cell| is_it(cell.as_ref()));
        match self {
            Self::Number(number) => Ok(number.get() - 1),
            Self::Name(name) => find(&|cell| cell == name)
                .or_else(|| find(&|cell| plain(cell) == plain(name)))
                .ok_or_else(|| self.missing(key, header)),
        }
    }

    pub(super) fn missing(&self, key: &str, header: &[impl AsRef<str>]) -> String {
        let names: Vec<_> = header.iter().map(AsRef::as_ref).collect();
        format!("{key} names {self}, but the header has: {}", names.join(", "))
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "column {number}"),
            Self::Name(name) => write!(f, "`{name}`"),
        }
    }
}
