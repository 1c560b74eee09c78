//! Rows as text, JSON or CSV.

use super::Output;
use crate::error::Result;
use crate::files;
use crate::job::{Cell, Table};
use std::borrow::Cow;
use std::path::Path;

/// Prints the table, or writes it to `out` and prints how much that was.
pub fn deliver(predictions: &Table, out: Option<&Path>, output: Output) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Report<'a> {
        predictions: &'a Table<'a>,
    }
    out.filter(|_| output.is_lead()).map_or(Ok(()), |out| write_csv(predictions, out))?;
    output.print(&Report { predictions }, || match out {
        Some(out) => format!("wrote {} predictions to {}", predictions.rows().len(), out.display()),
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

fn write_csv(table: &Table, path: &Path) -> Result<()> {
    files::replace(path, |file| {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(file);
        writer.serialize(Vec::from_iter(table.header.iter().map(|name| inert(name))))?;
        for cells in table.rows() {
            writer.serialize(Vec::from_iter(cells.iter().map(|cell| match cell {
                Cell::Text(text) => Cell::Text(inert(text)),
                other => other.clone(),
            })))?;
        }
        writer.flush()
    })
}

/// Whether the file is empty, or has a header such as [`deliver`] writes.
pub fn holds_answers(path: &Path) -> bool {
    let is_result =
        |name: &str| ["score", "cosine", "prediction"].contains(&name) || name.starts_with("p(");
    let header = csv::Reader::from_path(path).and_then(|mut reader| reader.headers().cloned());
    header.is_ok_and(|header| header.is_empty() || header.iter().any(is_result))
}

/// A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first.
fn inert(label: &str) -> Cow<'_, str> {
    let is_number = label.parse::<f64>().is_ok_and(f64::is_finite);
    if label.starts_with(['=', '+', '-', '@']) && !is_number {
        format!("'{label}").into()
    } else {
        label.into()
    }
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
