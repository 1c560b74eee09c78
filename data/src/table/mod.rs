//! The one reader of users' tables, as people and spreadsheets save them.

mod cells;
mod layout;
mod lines;
mod sheet;

pub use cells::Separator;
pub(crate) use sheet::{Sheet, is_missing};

use crate::Error;
use layout::Layout;
use lines::Lines;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::Path;

/// How many lines settle the layout.
const SAMPLE: usize = 200;
const ENDINGS: [&str; 5] = ["", "txt", "tsv", "csv", "tab"];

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
    /// Its place in `header`. `key` is the config's key that chose it.
    fn position(&self, key: &str, header: &[impl AsRef<str>]) -> Result<usize, String> {
        let find =
            |is_it: &dyn Fn(&str) -> bool| header.iter().position(|cell| is_it(cell.as_ref()));
        match self {
            Self::Number(number) => Ok(number.get() - 1),
            Self::Name(name) => find(&|cell| cell == name)
                .or_else(|| find(&|cell| plain(cell) == plain(name)))
                .ok_or_else(|| self.missing(key, header)),
        }
    }

    fn missing(&self, key: &str, header: &[impl AsRef<str>]) -> String {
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

/// The lower-case name without its endings, if the file could hold a table.
pub(crate) fn stem(file: &Path) -> Option<String> {
    let name = file.file_name()?.to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_about_data = ["readme", "license", "licence"].contains(&stem);
    (ENDINGS.contains(&ending) && !name.starts_with('.') && !is_about_data).then(|| stem.into())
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
    /// Whether any further columns are data too, whose cells may be empty.
    pub is_open: bool,
}

impl<const N: usize> Schema<N> {
    /// These fields, and any others.
    pub const fn open(fields: [&'static [&'static str]; N]) -> Self {
        Self { fields, required: N, is_open: true }
    }

    fn names(&self) -> String {
        self.fields.map(|names| names[0]).join(", ")
    }

    /// Whether these cells name its fields.
    pub(crate) fn is_header(&self, cells: &[String]) -> bool {
        self.recognise(cells).is_some()
    }

    /// The column of each field, if `cells` is a header. A name may end as in `head_id`.
    fn recognise(&self, cells: &[impl AsRef<str>]) -> Option<[Option<usize>; N]> {
        const ENDINGS: [&str; 7] = ["", "id", "name", "label", "entity", "node", "type"];
        let cells: Vec<_> = cells.iter().map(|cell| plain(cell.as_ref())).collect();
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
    numbered_rows(path, separator, |_, cells| each(cells)).map(drop)
}

/// The same, with the number of each row's line. It returns how many lines there are.
pub(crate) fn numbered_rows(
    path: &Path,
    separator: Separator,
    mut each: impl FnMut(u64, &[Cow<str>]) -> Result<(), String>,
) -> Result<u64, Error> {
    let mut lines = Lines::open(path)?;
    lines.try_for_each(|line| {
        let line = line?;
        match &separator.split(&line.text)[..] {
            [] => Ok(()),
            cells => {
                each(line.number, cells).map_err(|cause| Error::at_line(path, line.number, cause))
            }
        }
    })?;
    Ok(lines.number - 1)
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
    let mut first_line = None;
    let (_, header) =
        scan(path, schema, format, |layout, line, cells| {
            first_line.get_or_insert(line);
            each(layout.columns.map(|column| {
                column.and_then(|column| cells.get(column)).map_or("", AsRef::as_ref)
            }))
        })?;
    Ok(Opening { has_header: header.is_some(), first_line })
}

/// The first rows of a table, and whether a header above them names the schema's fields.
pub(crate) fn peek<const N: usize>(
    path: &Path,
    schema: &Schema<N>,
    format: &Format,
) -> (bool, Vec<Vec<String>>) {
    let (mut is_named, mut rows) = (false, Vec::new());
    let keep = |layout: &Layout<N>, _, cells: &[Cow<str>]| {
        is_named = layout.is_named;
        rows.push(cells.iter().map(|cell| cell.to_string()).collect());
        if rows.len() < SAMPLE { Ok(()) } else { Err(String::new()) }
    };
    scan(path, schema, format, keep).ok();
    (is_named, rows)
}

/// As [`read`], with each row's line and all its cells. It returns the layout and the header.
fn scan<const N: usize>(
    path: &Path,
    schema: &Schema<N>,
    format: &Format,
    mut each: impl FnMut(&Layout<N>, u64, &[Cow<str>]) -> Result<(), String>,
) -> Result<(Layout<N>, Option<Vec<String>>), Error> {
    // Published edge lists start with remarks.
    let is_remark =
        |text: &str| schema.is_open && matches!(text.split(' ').next(), Some("#" | "%"));
    let mut lines = Lines::open(path)?.skip_while(|line| {
        line.as_ref().is_ok_and(|line| line.number <= format.skip_rows || is_remark(&line.text))
    });
    let mut sample = lines.by_ref().take(SAMPLE).collect::<Result<Vec<_>, _>>()?;
    let layout = Layout::of(path, &sample, schema, format)?;
    let Layout { separator, header, width, .. } = layout;
    let header_line = header.and_then(|header| sample.drain(..=header).next_back());
    let header_cells = header_line.as_ref().map(|line| separator.split(&line.text));
    if let (Some(1..), Some(line)) = (header, &header_line) {
        tracing::info!(
            "{}: the header is line {}; the text above it is taken as a title",
            path.display(),
            line.number
        );
    }

    let mut is_first = true;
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
            let advice = if is_first { "; if this is a title, set data.skip_rows" } else { "" };
            Err(format!("expected {N} fields ({}), found {}{advice}", schema.names(), cells.len()))
        } else {
            each(&layout, line.number, &cells)
        };
        outcome.map_err(|cause| Error::at_line(path, line.number, cause))?;
        is_first = false;
    }
    Ok((layout, header_cells.map(|cells| cells.into_iter().map(Into::into).collect())))
}
