//! The one reader of users' tables, as people and spreadsheets save them.

mod cells;
mod format;
mod layout;
mod lines;
mod ntriples;
mod parquet;
mod schema;
mod sheet;
mod source;
mod split;
mod times;
mod write;

pub use cells::Separator;
pub use format::{Column, Format};
pub use schema::Schema;
pub(crate) use sheet::{Sheet, is_missing};
pub(crate) use source::{stem, without_twins};
pub(crate) use split::SplitColumns;
pub use times::DateOrder;
pub(crate) use times::is_date;
pub(crate) use write::unguarded;
pub use write::{Cell, Encoding};

use crate::Error;
use layout::Layout;
use lines::{Line, Lines};
use source::Source;
use std::borrow::Cow;
use std::path::Path;

/// How many lines settle the layout.
const SAMPLE: usize = 200;
/// The most lines of a row whose cells have line breaks.
const MAX_ROW_LINES: usize = 200;

/// A column's name without letter case or punctuation.
fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// What the start of a table looked like.
#[derive(Clone, Copy, Debug, Default)]
pub struct Opening {
    /// Whether a row named the columns.
    pub has_header: bool,
    /// The line of the first row of data, if there was any.
    pub first_line: Option<u64>,
    /// Whether it has a mask for validation.
    pub declares_valid: bool,
}

/// Calls `each` with the cells of every row that is not empty, in a file whose layout is fixed.
pub(crate) fn rows(
    path: &Path,
    separator: Separator,
    mut each: impl FnMut(&[Cow<str>]) -> Result<(), String>,
) -> Result<(), Error> {
    numbered_rows(path, separator, |_, cells| each(cells)).map(drop)
}

/// Visits the rows of a table, each with the number of its line, and returns how many lines there are.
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
    let format = Format { split: Some(Column::none()), ..format.clone() };
    read_with_sides(path, schema, &format, |fields, _| each(fields))
}

/// Reads a table as [`read`] does, and also gives the splits that each row is in, if the table says.
pub(crate) fn read_with_sides<const N: usize>(
    path: &Path,
    schema: &Schema<N>,
    format: &Format,
    mut each: impl FnMut([&str; N], Option<[bool; 3]>) -> Result<(), String>,
) -> Result<Opening, Error> {
    let mut first_line = None;
    let mut split = None;
    let (_, header) = scan(path, schema, format, |layout, line, cells| {
        if first_line.is_none() {
            first_line = Some(line);
            split = SplitColumns::find(&layout.names, format.split.as_ref())?;
        }
        let cell = |column: usize| cells.get(column).map_or("", AsRef::as_ref);
        let sides = split.as_ref().map(|split| split.sides(cell)).transpose()?;
        each(layout.columns.map(|column| column.map_or("", cell)), sides)
    })?;
    let declares_valid = split.is_some_and(|split| split.declares_valid());
    Ok(Opening { has_header: header.is_some(), first_line, declares_valid })
}

/// The first rows of a table, and whether a header above them names the schema's fields.
pub(crate) fn peek<const N: usize>(
    path: &Path,
    schema: &Schema<N>,
    format: &Format,
) -> (bool, Vec<Vec<String>>) {
    let mut is_named = false;
    let mut rows = Vec::new();
    let keep = |layout: &Layout<N>, _, cells: &[Cow<str>]| {
        is_named = layout.is_named;
        rows.push(cells.iter().map(|cell| cell.to_string()).collect());
        if rows.len() < SAMPLE { Ok(()) } else { Err(String::new()) }
    };
    // N-Triples can be nothing else.
    if Source::of(path) != Source::NTriples {
        scan(path, schema, format, keep).ok();
    }
    (is_named, rows)
}

/// Reads a table as [`read`] does, with each row's line and all its cells. It returns the layout
/// and the header.
fn scan<const N: usize>(
    path: &Path,
    schema: &Schema<N>,
    format: &Format,
    mut each: impl FnMut(&Layout<N>, u64, &[Cow<str>]) -> Result<(), String>,
) -> Result<(Layout<N>, Option<Vec<String>>), Error> {
    let source = Source::of(path);
    let format = &source.format(format);
    // Published edge lists start with remarks.
    let is_remark =
        |text: &str| schema.is_open && matches!(text.split(' ').next(), Some("#" | "%"));
    let mut lines = source.lines(path)?.skip_while(|line| {
        let is_skipped = |line: &Line| (1..=format.skip_rows).contains(&line.number);
        line.as_ref().is_ok_and(|line| is_skipped(line) || is_remark(&line.text))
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

    let mut lines = sample.into_iter().map(Ok).chain(lines);
    let mut is_first = header.is_none();
    while let Some(line) = lines.next() {
        let line = line?;
        let joined = &mut String::new();
        let mut cells = separator.split(&line.text);
        if separator.leaves_quote_open(&line.text, &cells) {
            *joined = whole_row(path, &line, &mut lines)?;
            cells = separator.split(joined);
            if cells.iter().any(cells::opens_quote) {
                return Err(Error::at_line(path, line.number, OPEN_QUOTE));
            }
        }
        // Files that were joined repeat their header.
        if cells.is_empty() || Some(&cells) == header_cells.as_ref() {
            continue;
        }
        let outcome = if cells.len() > width {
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

const OPEN_QUOTE: &str = "a quote is opened on this line, and no cell ends with the next one";

/// The row that `first` starts, up to the line that closes its quotes. A line break becomes a space.
fn whole_row(
    path: &Path,
    first: &Line,
    rest: impl Iterator<Item = Result<Line, Error>>,
) -> Result<String, Error> {
    let mut row = first.text.clone();
    let mut quotes = 1;
    for line in rest.take(MAX_ROW_LINES) {
        let text = line?.text;
        row.extend([" ", &text]);
        quotes += text.matches('"').count();
        if quotes % 2 == 0 {
            return Ok(row);
        }
    }
    Err(Error::at_line(path, first.number, OPEN_QUOTE))
}
