//! Predictions as rows, which become JSON, CSV or text.

use crate::cli::{Output, aligned};
use crate::error::Result;
use crate::files;
use serde::ser::{Serialize, Serializer};
use std::borrow::Cow;
use std::path::Path;

#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Cell<'a> {
    Text(Cow<'a, str>),
    Number(f32),
    Count(usize),
}

pub struct Table<'a> {
    pub header: Vec<String>,
    /// Row by row.
    pub cells: Vec<Cell<'a>>,
    /// The columns that a terminal shows, in order.
    pub shown: Vec<usize>,
}

impl<'a> Table<'a> {
    pub fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let header: Vec<_> = header.into_iter().map(Into::into).collect();
        Self { shown: (0..header.len()).collect(), header, cells: Vec::new() }
    }

    fn rows(&self) -> impl ExactSizeIterator<Item = &[Cell<'a>]> {
        self.cells.chunks_exact(self.header.len())
    }

    /// Prints it, or writes it to `out` and prints how much that was.
    pub fn deliver(&self, out: Option<&Path>, output: Output) -> Result<()> {
        #[derive(serde::Serialize)]
        struct Report<'a> {
            predictions: Vec<Row<'a>>,
        }
        out.filter(|_| output.is_lead()).map_or(Ok(()), |out| self.write_csv(out))?;
        let predictions = self.rows().map(|cells| Row(&self.header, cells)).collect();
        output.print(&Report { predictions }, || match out {
            Some(out) => format!("wrote {} predictions to {}", self.rows().len(), out.display()),
            None => self.text(),
        })
    }

    fn text(&self) -> String {
        let text = |cell: &Cell| match cell {
            Cell::Text(text) => text.to_string(),
            Cell::Number(number) => format!("{number:.4}"),
            Cell::Count(count) => count.to_string(),
        };
        let header = Vec::from_iter(self.shown.iter().map(|&column| self.header[column].clone()));
        let rows = self
            .rows()
            .map(|cells| self.shown.iter().map(|&column| text(&cells[column])).collect());
        aligned([header].into_iter().chain(rows))
    }

    fn write_csv(&self, path: &Path) -> Result<()> {
        files::replace(path, |file| {
            let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(file);
            writer.serialize(Vec::from_iter(self.header.iter().map(|name| inert(name))))?;
            for cells in self.rows() {
                writer.serialize(Vec::from_iter(cells.iter().map(|cell| match *cell {
                    Cell::Text(ref text) => Cell::Text(inert(text)),
                    Cell::Number(number) => Cell::Number(number),
                    Cell::Count(count) => Cell::Count(count),
                })))?;
            }
            writer.flush()
        })
    }
}

struct Row<'a>(&'a [String], &'a [Cell<'a>]);

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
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
