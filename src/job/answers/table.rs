//! Predictions as rows.

use graphburn_data::Names;
pub use graphburn_data::table::Cell;
use serde::ser::{Serialize, Serializer};

/// The columns that hold labels.
const LABELLED: [&str; 7] = ["head", "relation", "tail", "entity", "id", "source", "target"];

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

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Cell<'a>]> {
        self.cells.chunks_exact(self.header.len())
    }

    /// Whether a file with this header could hold answers at all, which shows before any are computed.
    pub fn could_have(header: &[String]) -> bool {
        header.first().is_some_and(|first| first == "time" || LABELLED.contains(&first.as_str()))
    }

    /// With a further column for each of labels, which a terminal shows in its place.
    pub fn named(self, names: &Names) -> Self {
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

/// As a list of objects.
impl Serialize for Table<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Row<'a>(&'a [String], &'a [Cell<'a>]);
        impl Serialize for Row<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().zip(self.1))
            }
        }
        serializer.collect_seq(self.rows().map(|cells| Row(&self.header, cells)))
    }
}
