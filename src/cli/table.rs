//! Rows as text, as JSON or in a file.

use super::Output;
use crate::error::{Error, Result};
use crate::job::{Cell, Table};
use crate::run::output::Guard;
use graphburn_data::table::Encoding;
use std::path::Path;

/// A file for a table of answers.
pub struct TableFile<'a> {
    path: &'a Path,
    encoding: Encoding,
    guard: Guard,
}

impl<'a> TableFile<'a> {
    /// Refuses what it can before the answers are computed.
    pub fn new(path: &'a Path, guard: Guard) -> Result<Self> {
        let encoding = Encoding::of(path);
        let header = |path: &Path| encoding?.header(path);
        guard.prepare_file(path, |path| {
            header(path).is_some_and(|header| Table::could_have(&header))
        })?;
        let unknown = || {
            Error::in_file(path, "a table is written as .csv, .tsv or .parquet; --json prints JSON")
        };
        Ok(Self { path, encoding: encoding.ok_or_else(unknown)?, guard })
    }

    fn write(&self, table: &Table) -> Result<()> {
        let is_earlier =
            |path: &Path| self.encoding.header(path).is_some_and(|header| header == table.header);
        self.guard.write_file(self.path, is_earlier, |file| {
            self.encoding.write(file, &table.header, &table.cells)
        })
    }
}

/// Prints the table, or writes it to `out` and prints how much that was.
pub fn deliver(predictions: &Table, out: Option<&TableFile>, output: Output) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Report<'a> {
        predictions: &'a Table<'a>,
    }
    out.filter(|_| output.is_lead()).map_or(Ok(()), |out| out.write(predictions))?;
    output.print(&Report { predictions }, || match out {
        Some(out) => {
            format!("wrote {} predictions to {}", predictions.rows().len(), out.path.display())
        }
        None => text(predictions),
    })
}

fn text(table: &Table) -> String {
    let text = |cell: &Cell| match cell {
        Cell::Text(text) => text.to_string(),
        Cell::Number(number) => format!("{number:.4}"),
        Cell::Count(count) => count.to_string(),
        Cell::Flag(flag) => flag.to_string(),
    };
    let header = Vec::from_iter(table.shown.iter().map(|&column| table.header[column].clone()));
    let rows =
        table.rows().map(|cells| table.shown.iter().map(|&column| text(&cells[column])).collect());
    aligned([header].into_iter().chain(rows))
}

/// Rows of text, with their columns lined up.
pub fn aligned<Row: AsRef<[String]>>(rows: impl IntoIterator<Item = Row>) -> String {
    // Padding to one very long cell would make every row as long.
    const MAX_WIDTH: usize = 100;
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row.as_ref()[column].chars().count())
            .max()
            .unwrap_or(0)
            .min(MAX_WIDTH)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, |row| row.as_ref().len())).map(width).collect();
    let line = |row: &Row| {
        let cells = row.as_ref().iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
