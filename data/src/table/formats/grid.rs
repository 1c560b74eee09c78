//! Rows of cells as people lay them out: perhaps a title, perhaps a header, and then the data.

use super::Separator;
use super::builder::Builder;
use crate::Error;
use crate::roles::names;
use crate::table::{Column, Format, Schema, Table, is_date, number};
use std::path::Path;

/// How many rows settle the layout.
pub const SAMPLE: usize = 200;

/// Takes the rows below the header. Only empty ones, repeats of the header and a first row of counts
/// are passed over.
pub struct Grid<'a> {
    /// The index of the first row of data. Those above it are a title and the header.
    pub first_row: usize,
    builder: Builder,
    schema: &'a Schema,
    header: Option<Vec<String>>,
    separator: Option<Separator>,
    /// The most cells a row may have. More would mean a separator inside a label.
    width: usize,
    start: Start,
}

/// What is known of the first row.
enum Start {
    /// It is still to come, and may be counts.
    Awaited,
    /// It has only whole numbers, which may count the nodes and the rows. If it cannot be data, `refusal` says why.
    Numbers {
        numbers: Vec<u64>,
        refusal: Option<Error>,
    },
    Data,
}

impl<'a> Grid<'a> {
    /// Settles the layout by the first `rows`, which are on these `lines`.
    pub fn new(
        path: &Path,
        schema: &'a Schema,
        format: &Format,
        separator: Option<Separator>,
        lines: &[u64],
        rows: &[Vec<impl AsRef<str>>],
    ) -> Result<Self, Error> {
        let given = schema.given(format, rows);
        let widest = rows.iter().map(Vec::len).max().unwrap_or(0);
        let usual = usual_width(rows.iter().map(Vec::len)).0;
        let filled = |row: usize| rows[row].iter().filter(|cell| !cell.as_ref().is_empty()).count();

        // A title is narrower than the table, so the header is the first row that is not.
        let least = if schema.is_open { widest.min(2) } else { usual.min(schema.len()) };
        let first = (0..rows.len()).find(|&row| filled(row) >= least.max(schema.required));
        // A title may also be as wide, such as three words in a file that spaces separate.
        let recognised = rows.iter().take(10).position(|cells| schema.recognise(cells).is_some());
        let by_name = given.into_iter().flatten().any(|column| matches!(column, Column::Name(_)));
        let is_header =
            |&row: &usize| by_name || format.infers && starts_with_header(format, &rows[row..]);
        let header = match format.header {
            Some(false) => None,
            Some(true) => recognised.or(first),
            None => recognised.or(first.filter(is_header)),
        };
        let width = match (header, given) {
            (Some(header), _) => rows[header].len(),
            (None, Some(_)) => widest.max(schema.len()),
            (None, None) => usual.max(schema.len()),
        };
        if let (Some(header), Some(first)) = (header, first)
            && let Some(lost) = (first..header)
                .find(|&row| separator != Some(Separator::Space) && filled(row) >= width)
        {
            let cause = format!(
                "this looks like data, but line {} below it looks like a header; set data.skip_rows = {} if \
                 the lines above that are a title, or data.header = false if all are data",
                lines[header],
                lines[header] - 1,
            );
            return Err(Error::at_line(path, lines[lost], cause));
        }
        if let (Some(header @ 1..), false) = (header, format.is_glance) {
            let path = path.display();
            tracing::info!(
                "{path}: the header is line {}; the text above it is taken as a title",
                lines[header]
            );
        }
        let first_row = header.map_or(0, |header| header + 1);
        let header = header
            .map(|header| Vec::from_iter(rows[header].iter().map(|name| name.as_ref().into())));
        let numbered = || (1..=width).map(|number| format!("column {number}")).collect();
        Ok(Self {
            first_row,
            builder: Builder::new(path, header.clone().unwrap_or_else(numbered)),
            schema,
            start: if header.is_none() && format.infers { Start::Awaited } else { Start::Data },
            header,
            separator,
            width,
        })
    }

    pub fn push(&mut self, line: u64, cells: &[impl AsRef<str>]) -> Result<(), Error> {
        let texts = || cells.iter().map(AsRef::as_ref);
        // Files that were joined repeat their header.
        if cells.is_empty() || self.header.as_ref().is_some_and(|header| texts().eq(header)) {
            return Ok(());
        }
        let refusal = self.misfit(cells.len()).map(|cause| self.builder.error(line, cause));
        if let Start::Awaited = self.start {
            self.start = Start::Data;
            if let Ok(numbers) = texts().map(str::parse).collect() {
                let is_refused = refusal.is_some();
                self.start = Start::Numbers { numbers, refusal };
                return if is_refused { Ok(()) } else { self.builder.push(line, texts()) };
            }
        }
        refusal.map_or_else(|| self.builder.push(line, texts()), Err)
    }

    /// Why a row of so many cells is no data, if it is none.
    fn misfit(&self, cells: usize) -> Option<String> {
        let schema = self.schema;
        if cells > self.width {
            return Some(schema.too_wide(self.width, cells));
        }
        let is_first = self.header.is_none() && self.builder.len() == 0;
        let advice = if is_first { "; if this is a title, set data.skip_rows" } else { "" };
        (cells < schema.required).then(|| {
            format!("expected {} fields ({}), found {cells}{advice}", schema.len(), schema.names())
        })
    }

    pub fn finish(self, format: &Format) -> Result<Table, Error> {
        let mut table = self.builder.finish();
        table.has_header = self.header.is_some();
        table.stated.separator = self.separator;
        match self.start {
            Start::Numbers { numbers, refusal: Some(refusal) }
                if !numbers.contains(&(table.len() as u64)) && !format.is_glance =>
            {
                return Err(refusal);
            }
            Start::Numbers { numbers, refusal: None } if are_counts(&numbers, &table) => {
                if !format.is_glance {
                    tracing::info!(
                        "{}",
                        table
                            .error(0, "this row counts the nodes and the edges, and so is no edge")
                    );
                }
                table.select(1..table.len());
            }
            _ => {}
        }
        Ok(table)
    }
}

/// Whether the `numbers` in the first row of `table` count its nodes, and last its other rows.
fn are_counts(numbers: &[u64], table: &Table) -> bool {
    const ENOUGH: usize = 5;
    let rows = table.len() - 1;
    let ([nodes, .., edges], true) = (numbers, rows >= ENOUGH) else { return false };
    let ids = || (1..=rows).flat_map(|row| [0, 1].map(|end| table.cell(row, end)));
    let largest = || ids().filter_map(|id| id.parse::<u64>().ok()).max().unwrap_or(0);
    *edges == rows as u64
        && (nodes.checked_sub(largest()).is_some_and(|spare| spare <= 1)
            || *nodes == foldhash::HashSet::from_iter(ids()).len() as u64)
}

/// Whether the first of `rows` is a header, though no schema knows its names. No later row may have
/// any of them; and they are names such as programs give, or one stands over numbers or dates.
fn starts_with_header(format: &Format, rows: &[Vec<impl AsRef<str>>]) -> bool {
    let first = Vec::from_iter(rows[0].iter().map(AsRef::as_ref));
    let cells = |column: usize| {
        rows[1..]
            .iter()
            .filter_map(move |row| Some(row.get(column)?.as_ref()))
            .filter(|cell| !cell.is_empty())
    };
    let is_value = |cell: &str| number(cell).is_some() || is_date(cell);
    let mut later = rows[1..].iter().flatten().map(AsRef::as_ref);
    let heads_values = |(column, name): (usize, &&str)| {
        !format.is_missing(name) && cells(column).next().is_some() && cells(column).all(is_value)
    };
    !first.iter().any(|name| is_value(name))
        && !later.any(|cell| !cell.is_empty() && first.contains(&cell))
        && (names::is_header(&first) || first.iter().enumerate().any(heads_values))
}

/// The most common width, the wider of two as common, and how many rows have it.
pub fn usual_width(widths: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut widths: Vec<_> = widths.filter(|&width| width > 0).collect();
    widths.sort_unstable();
    let runs = widths.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()));
    runs.max_by_key(|&(_, rows)| rows).unwrap_or_default()
}
