//! What a user can say about a table.

use super::{DateOrder, Separator, Source, plain};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::Path;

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
    /// The columns of another file. Their names serve for this one too, if it has a header with them all.
    pub familiar_columns: Vec<Column>,
    /// How to read a date such as 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// The column of a row's split, which of several masks in an archive to take, or [`Column::none`].
    pub split: Option<Column>,
}

impl Format {
    /// A hash of the first line that is not skipped, by which a file with the same layout is known.
    pub fn first_line(&self, path: &Path) -> Option<u64> {
        let source = Source::of(path);
        let skipped = source.format(self).skip_rows;
        let line =
            source.lines(path).ok()?.map_while(Result::ok).find(|line| line.number > skipped)?;
        Some(xxhash_rust::xxh3::xxh3_64(line.text.trim().as_bytes()))
    }

    /// Whether its `columns` mean the same in a table that starts otherwise than the one they were
    /// set for. Names do if the table has them, and numbers if no header stood over them.
    pub fn columns_suit(&self, path: &Path) -> bool {
        let columns = self.columns.as_deref().unwrap_or_default();
        if columns.iter().all(|column| matches!(column, Column::Number(_))) {
            return self.header != Some(true);
        }
        let Ok(lines) = Source::of(path).lines(path) else { return false };
        lines.map_while(Result::ok).take(10).any(|line| {
            use Separator::*;
            let rows =
                [Tab, Comma, Semicolon, Pipe, Space].map(|separator| separator.split(&line.text));
            rows.iter().any(|row| columns.iter().all(|column| column.position("", row).is_ok()))
        })
    }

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
    /// The column's position, from 1.
    Number(NonZeroUsize),
    /// The column's name in the header.
    Name(String),
}

impl Column {
    /// In place of the column of the split: whatever the files say of it is not used.
    pub fn none() -> Self {
        Self::Name("none".into())
    }

    /// Whether it is [`Self::none`].
    pub fn is_none(&self) -> bool {
        *self == Self::none()
    }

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
