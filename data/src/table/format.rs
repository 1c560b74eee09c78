//! What a user can say about a table.

use super::formats::{Kind, Lines};
use super::{DateOrder, Decimal, Separator, Source, TimeUnit, plain};
use crate::roles::names::without_type;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::num::NonZeroUsize;
use std::path::Path;

/// How programs write a missing value.
const MISSING: [&str; 6] = ["NA", "N/A", "NaN", "null", "?", "#N/A"];
const MISSING_IF_INFERRED: [&str; 4] = ["\\N", "None", "<NA>", "NaT"];

/// What the user says about the tables. Whatever is left unset is worked out from them.
#[derive(Clone, Debug)]
pub struct Format {
    /// What stands between cells.
    pub separator: Option<Separator>,
    /// Whether a row names the columns.
    pub header: Option<bool>,
    /// Lines to ignore at the top.
    pub skip_rows: u64,
    /// The one sheet of a workbook to read.
    pub sheet: Option<String>,
    /// The column of each field.
    pub columns: Option<Vec<Column>>,
    /// The columns of another file. Their names serve for this one too, if it has a header with them all.
    pub familiar_columns: Vec<Column>,
    /// Whether values have a say in what a column is. If not, only names and places do.
    pub infers: bool,
    /// The cells that mean "no value", in place of the usual ones.
    pub missing: Option<Vec<String>>,
    /// The mark before a number's fraction.
    pub decimal: Option<Decimal>,
    /// How to read a date such as 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// The column of a row's time, or [`Column::none`].
    pub time: Option<Column>,
    /// What a time counts that is a plain number.
    pub time_unit: Option<TimeUnit>,
    /// Whether a period with no row is one whose values are missing. If not, rows are equally far apart.
    pub fills_gaps: bool,
    /// The column of an edge's weight, or [`Column::none`].
    pub weight: Option<Column>,
    /// The column that says whether an edge is true, or [`Column::none`].
    pub truth: Option<Column>,
    /// Whether the two ends of an edge are different kinds of node.
    pub bipartite: Option<bool>,
    /// The column of a row's split, which of several masks in an archive to take, or [`Column::none`].
    pub split: Option<Column>,
    /// What is held out of data with no split.
    pub split_by: Option<SplitBy>,
    /// Whether RDF's literals are nodes. If not, the triples that end in one are left out.
    pub keeps_literals: bool,
    /// Whether only the first rows are read, in silence, to see what a table holds.
    pub is_glance: bool,
}

impl Default for Format {
    fn default() -> Self {
        Self {
            separator: None,
            header: None,
            skip_rows: 0,
            sheet: None,
            columns: None,
            familiar_columns: Vec::new(),
            infers: true,
            missing: None,
            decimal: None,
            date_order: None,
            time: None,
            time_unit: None,
            fills_gaps: true,
            weight: None,
            truth: None,
            bipartite: None,
            split: None,
            split_by: None,
            keeps_literals: false,
            is_glance: false,
        }
    }
}

/// What is held out of data with no split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SplitBy {
    /// What a hash of the seed chooses.
    Random,
    /// The latest.
    Time,
}

impl Format {
    /// Whether a cell stands for no value.
    pub(crate) fn is_missing(&self, cell: &str) -> bool {
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
        let is_number = |word: &str| word.parse::<f64>().is_ok_and(|own| cell.parse() == Ok(own));
        cell.is_empty()
            || match &self.missing {
                Some(words) => words.iter().any(|word| word == cell || is_number(word)),
                None => is_among(&MISSING) || self.infers && is_among(&MISSING_IF_INFERRED),
            }
    }

    /// The same, for a glance at a table.
    pub(crate) fn for_glance(&self) -> Self {
        Self { is_glance: true, ..self.clone() }
    }

    /// The most rows that are read.
    pub(super) fn most_rows(&self) -> usize {
        const GLANCE: usize = 2000;
        if self.is_glance { GLANCE } else { usize::MAX }
    }

    /// A hash of the first line that is not skipped, by which a file with the same layout is known.
    pub fn first_line(&self, path: &Path) -> Option<u64> {
        let text = match Kind::of(path) {
            Kind::Text => {
                let mut lines = Lines::open(path).ok()?.map_while(Result::ok);
                lines.find(|line| line.number > self.skip_rows)?.text
            }
            _ => Source::at(path).header(self)?.join("\t"),
        };
        Some(xxhash_rust::xxh3::xxh3_64(text.trim().as_bytes()))
    }

    /// Whether its `columns` mean the same in a table that starts otherwise than the one they were
    /// set for. Names do if the table has them, and numbers if no header stood over them.
    pub fn columns_suit(&self, path: &Path) -> bool {
        let columns = self.columns.as_deref().unwrap_or_default();
        if columns.iter().all(|column| matches!(column, Column::Number(_))) {
            return self.header != Some(true);
        }
        let detected = Self { separator: None, header: None, skip_rows: 0, ..self.clone() };
        let names = Source::at(path).header(&detected).unwrap_or_default();
        columns.iter().all(|column| column.position(&names).is_some())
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
    /// In place of a column that would be detected: there is none.
    pub fn none() -> Self {
        Self::Name("none".into())
    }

    /// Whether it is [`Self::none`].
    pub fn is_none(&self) -> bool {
        *self == Self::none()
    }

    /// Its place in `header`.
    pub(super) fn position(&self, header: &[impl AsRef<str>]) -> Option<usize> {
        let find =
            |is_it: &dyn Fn(&str) -> bool| header.iter().position(|cell| is_it(cell.as_ref()));
        match self {
            Self::Number(number) => Some(number.get() - 1).filter(|&place| place < header.len()),
            Self::Name(name) => find(&|cell| cell == name)
                .or_else(|| find(&|cell| plain(cell) == plain(name)))
                .or_else(|| find(&|cell| plain(without_type(cell)) == plain(name))),
        }
    }

    /// Says that `header` lacks it. `key` is the config's key that chose it.
    pub(crate) fn missing(&self, key: &str, header: &[impl AsRef<str>]) -> String {
        let names = Vec::from_iter(header.iter().map(AsRef::as_ref));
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
