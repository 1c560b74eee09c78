//! The one reader of users' tables, as people and spreadsheets save them.

mod cells;
mod layout;
mod lines;

pub use cells::Separator;

use crate::Error;
use layout::Layout;
use lines::Lines;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::path::Path;

/// How many lines settle the layout.
const SAMPLE: usize = 200;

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
    fn position(&self, header: &[Cow<str>]) -> Result<usize, String> {
        match self {
            Self::Number(number) => Ok(number.get() - 1),
            Self::Name(name) => {
                header.iter().position(|cell| plain(cell) == plain(name)).ok_or_else(|| {
                    format!(
                        "data.columns names `{name}`, but the header has: {}",
                        header.join(", ")
                    )
                })
            }
        }
    }
}

/// A column's name without letter case or punctuation.
fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The fields that a reader wants from each row.
pub struct Schema<const N: usize> {
    /// For each field, the names it may have in a header. Messages use the first.
    pub fields: [&'static [&'static str]; N],
    /// How many of the fields a row needs.
    pub required: usize,
}

impl<const N: usize> Schema<N> {
    fn names(&self) -> String {
        self.fields.map(|names| names[0]).join(", ")
    }

    /// The column of each field, if `cells` is a header. A name may end as in `head_id`.
    fn recognise(&self, cells: &[Cow<str>]) -> Option<[Option<usize>; N]> {
        const ENDINGS: [&str; 7] = ["", "id", "name", "label", "entity", "node", "type"];
        let cells: Vec<_> = cells.iter().map(|cell| plain(cell)).collect();
        let columns = self.fields.map(|names| {
            let mut spellings =
                ENDINGS.iter().flat_map(|ending| names.iter().map(move |name| (name, ending)));
            spellings.find_map(|(name, ending)| {
                cells.iter().position(|cell| cell.strip_prefix(name) == Some(ending))
            })
        });
        (columns.iter().flatten().count() >= self.required.max(cells.len().min(N)))
            .then_some(columns)
    }
}

/// What the start of a table looked like.
#[derive(Clone, Copy, Debug, Default)]
pub struct Opening {
    /// Whether a row named the columns.
    pub has_header: bool,
    /// The line of the first row of data, if there was any.
    pub first_line: Option<u64>,
}

/// Calls `each` with the cells of every row that is not empty, in a file whose layout is fixed.
pub(crate) fn rows(
    path: &Path,
    separator: Separator,
    mut each: impl FnMut(&[Cow<str>]) -> Result<(), String>,
) -> Result<(), Error> {
    Lines::open(path)?.try_for_each(|line| {
        let line = line?;
        match &separator.split(&line.text)[..] {
            [] => Ok(()),
            cells => each(cells).map_err(|cause| Error::at_line(path, line.number, cause)),
        }
    })
}

/// Calls `each` with the fields of every row. A field that a row lacks is empty, and an error
/// from `each` is given the file and the line. Only empty rows, the header and a title above it
/// are passed over.
pub fn read<const N: usize>(
    path: &Path,
    schema: &Schema<N>,
    format: &Format,
    mut each: impl FnMut([&str; N]) -> Result<(), String>,
) -> Result<Opening, Error> {
    let mut lines = Lines::open(path)?
        .skip_while(|line| line.as_ref().is_ok_and(|line| line.number <= format.skip_rows));
    let mut sample = lines.by_ref().take(SAMPLE).collect::<Result<Vec<_>, _>>()?;
    let Layout { separator, header, columns, width } = Layout::of(path, &sample, schema, format)?;
    let header_line = header.and_then(|header| sample.drain(..=header).next_back());
    let header_cells = header_line.as_ref().map(|line| separator.split(&line.text));
    if let (Some(1..), Some(line)) = (header, &header_line) {
        tracing::info!(
            "{}: the header is line {}; the text above it is taken as a title",
            path.display(),
            line.number
        );
    }

    let mut first_line = None;
    for line in sample.into_iter().map(Ok).chain(lines) {
        let line = line?;
        let cells = separator.split(&line.text);
        // Files that were joined repeat their header.
        if cells.is_empty() || Some(&cells) == header_cells.as_ref() {
            continue;
        }
        let outcome = if separator.leaves_quote_open(&line.text, &cells) {
            Err("a quote is not closed on this line; a cell cannot hold a line break".into())
        } else if cells.len() > width {
            Err(format!(
                "expected {width} fields, found {}; put a label that holds the separator in quotes, \
                 or pick the columns ({}) with data.columns",
                cells.len(),
                schema.names(),
            ))
        } else if cells.len() < schema.required {
            let advice =
                if first_line.is_none() { "; if this is a title, set data.skip_rows" } else { "" };
            Err(format!("expected {N} fields ({}), found {}{advice}", schema.names(), cells.len()))
        } else {
            each(columns.map(|column| {
                column.and_then(|column| cells.get(column)).map_or("", AsRef::as_ref)
            }))
        };
        outcome.map_err(|cause| Error::at_line(path, line.number, cause))?;
        first_line.get_or_insert(line.number);
    }
    Ok(Opening { has_header: header.is_some(), first_line })
}
