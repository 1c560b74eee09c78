//! Predictions as rows.

use crate::text::aligned;
use graphburn_data::Names;
pub use graphburn_data::table::Cell;
use serde::ser::{Serialize, Serializer};
use std::fmt;

/// The columns that hold labels.
const LABELLED: [&str; 7] = ["head", "relation", "tail", "entity", "id", "source", "target"];

/// A model's answer to a [`Question`](super::Question), as a table. Its JSON is what
/// `graphburn predict --json` prints.
#[derive(Clone, Debug)]
pub struct Answer<'a> {
    pub(crate) header: Vec<String>,
    /// The cells, row by row.
    pub(crate) cells: Vec<Cell<'a>>,
    /// The columns that a terminal shows, in order.
    pub(crate) shown: Vec<usize>,
}

impl<'a> Answer<'a> {
    pub(crate) fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let header: Vec<_> = header.into_iter().map(Into::into).collect();
        Self { shown: (0..header.len()).collect(), header, cells: Vec::new() }
    }

    /// The names of the columns.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// The rows, each with a cell for each column.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Cell<'a>]> {
        self.cells.chunks_exact(self.header.len())
    }

    /// The cells of the column `name`, if there is one.
    pub fn column(&self, name: &str) -> Option<impl Iterator<Item = &Cell<'a>>> {
        let index = self.header.iter().position(|own| own == name)?;
        Some(self.rows().map(move |row| &row[index]))
    }

    /// Whether a file with this header could hold answers at all, which shows before any are computed.
    pub(crate) fn could_have(header: &[String]) -> bool {
        header.first().is_some_and(|first| first == "time" || LABELLED.contains(&first.as_str()))
    }

    /// Adds a column of names for each column of labels, which a terminal shows in its place.
    pub(crate) fn named(self, names: &Names) -> Self {
        let has_labels = |&column: &usize| LABELLED.contains(&self.header[column].as_str());
        // A class of the user's may have any name, but stands after the `id`.
        let last =
            self.header.iter().position(|name| name == "id").unwrap_or(self.header.len() - 1);
        let labelled = Vec::from_iter((0..=last).filter(has_labels));
        let name = |cell: &Cell<'a>| match cell {
            Cell::Text(label) => Cell::Text(names.of(label).to_owned().into()),
            other => other.clone(),
        };
        let cells = self.rows().flat_map(|row| {
            row.iter().cloned().chain(labelled.iter().map(|&column| name(&row[column])))
        });
        let shown = self.shown.iter().map(|column| {
            labelled
                .iter()
                .position(|own| own == column)
                .map_or(*column, |at| self.header.len() + at)
        });
        let added = labelled.iter().map(|&column| format!("{}_name", self.header[column]));
        let header = self.header.iter().cloned().chain(added).collect();
        Self { header, cells: cells.collect(), shown: shown.collect() }
    }
}

impl fmt::Display for Answer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |cell: &Cell| match cell {
            Cell::Text(text) => text.to_string(),
            Cell::Number(number) => format!("{number:.4}"),
            Cell::Count(count) => count.to_string(),
            Cell::Flag(flag) => flag.to_string(),
        };
        let header = Vec::from_iter(self.shown.iter().map(|&column| self.header[column].clone()));
        let row = |cells: &[Cell]| self.shown.iter().map(|&column| text(&cells[column])).collect();
        f.write_str(&aligned([header].into_iter().chain(self.rows().map(row))))
    }
}

impl Serialize for Answer<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Row<'a>(&'a [String], &'a [Cell<'a>]);
        impl Serialize for Row<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().zip(self.1))
            }
        }
        let rows = Vec::from_iter(self.rows().map(|cells| Row(&self.header, cells)));
        serializer.collect_map([("predictions", rows)])
    }
}
