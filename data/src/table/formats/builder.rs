//! Gathers cells of text into columns.

use crate::Error;
use crate::expansion::Expansion;
use crate::table::dictionary::DictionaryBuilder;
use crate::table::places::Places;
use crate::table::{Table, TypedColumn};
use foldhash::HashMap;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

pub struct Builder {
    file: Arc<Path>,
    /// The size of the file, which bounds that of the table. A pipe has none.
    size: u64,
    names: Vec<String>,
    /// The column of each name, once a record has needed it.
    by_name: HashMap<String, usize>,
    columns: Vec<DictionaryBuilder>,
    places: Places,
}

impl Builder {
    pub fn new(file: &Path, names: Vec<String>) -> Self {
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file());
        Self {
            file: file.into(),
            size: metadata.map_or(u64::MAX, |metadata| metadata.len()),
            by_name: names.iter().cloned().zip(0..).collect(),
            columns: names.iter().map(|_| DictionaryBuilder::default()).collect(),
            names,
            places: Places::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn error(&self, line: u64, cause: impl Display) -> Error {
        Error::at_line(&self.file, line, cause)
    }

    /// Adds a row, whose last cells may be left out.
    pub fn push<'a>(
        &mut self,
        line: u64,
        cells: impl IntoIterator<Item = &'a str>,
    ) -> Result<(), Error> {
        let mut cells = cells.into_iter();
        let mut bytes = 0;
        for column in &mut self.columns {
            column.push(cells.next().unwrap_or_default());
            bytes += column.bytes();
        }
        self.places.push(&self.file, line);
        self.check(line, bytes)
    }

    /// Adds a row of names and their cells. A new name adds a column.
    pub fn push_record(
        &mut self,
        line: u64,
        record: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<(), Error> {
        let mut cells = vec![""; self.columns.len()];
        for (name, cell) in record {
            match self.by_name.get(name.as_ref()) {
                Some(&column) => cells[column] = cell.as_ref(),
                None => {
                    self.check(line, (cells.len() + 1) * self.len())?;
                    let mut column = DictionaryBuilder::default();
                    (0..self.len()).for_each(|_| column.push(""));
                    self.by_name.insert(name.as_ref().into(), cells.len());
                    self.names.push(name.as_ref().into());
                    self.columns.push(column);
                    cells.push(cell.as_ref());
                }
            }
        }
        self.push(line, cells)
    }

    /// Cells that a file leaves out, or spells short, must not fill the memory.
    fn check(&self, line: u64, bytes: usize) -> Result<(), Error> {
        Expansion::TABLE.check(self.size, bytes as u64).map_err(|error| self.error(line, error))
    }

    pub fn finish(self) -> Table {
        let columns = self.names.into_iter().zip(self.columns);
        let columns = columns.map(|(name, column)| TypedColumn::text(name, column.finish()));
        Table::new(&self.file, columns.collect(), self.places)
    }
}
