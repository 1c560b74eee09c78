//! A whole table in memory, for readers that must see a column before they know what it holds.

use super::{Column, Format, Schema, Separator, SplitColumns, plain, scan};
use crate::Error;
use std::borrow::Cow;
use std::fmt::Display;
use std::path::{Path, PathBuf};

/// Whether it is how programs write a missing value.
pub(crate) fn is_missing(cell: &str) -> bool {
    ["", "na", "n/a", "nan", "null", "?", "#n/a"].iter().any(|word| word.eq_ignore_ascii_case(cell))
}

pub(crate) struct Sheet {
    pub path: PathBuf,
    /// The header, or else `column 1` and so on.
    pub names: Vec<String>,
    pub has_header: bool,
    /// The column of each of the schema's fields.
    pub keys: Vec<usize>,
    has_semicolons: bool,
    /// All cells, one after another.
    text: String,
    /// Where each cell starts, and where the last ends.
    cells: Vec<usize>,
    /// Each row's line, and its range of cells.
    rows: Vec<(u64, std::ops::Range<usize>)>,
}

impl Sheet {
    pub fn read<const N: usize>(
        path: &Path,
        schema: &Schema<N>,
        format: &Format,
    ) -> Result<Self, Error> {
        let mut text = String::new();
        let mut cells = vec![0];
        let mut rows = Vec::new();
        let (layout, header) = scan(path, schema, format, |_, line, row| {
            rows.push((line, cells.len() - 1..cells.len() - 1 + row.len()));
            for cell in row {
                text += cell;
                cells.push(text.len());
            }
            Ok(())
        })?;

        let sheet = Self {
            path: path.into(),
            has_header: header.is_some(),
            names: layout.names,
            keys: layout.columns.into_iter().flatten().collect(),
            has_semicolons: layout.separator == Separator::Semicolon,
            text,
            cells,
            rows,
        };
        let mut names: Vec<_> = sheet.names.iter().filter(|name| !name.is_empty()).collect();
        names.sort_unstable();
        match names.array_windows().find(|[a, b]| a == b) {
            Some([name, _]) => Err(Error::in_file(path, format!("two columns are named `{name}`"))),
            None => Ok(sheet),
        }
    }

    /// Takes the first row for the header.
    pub fn promote_header(&mut self) {
        self.names = (0..self.names.len()).map(|column| self.cell(0, column).into()).collect();
        self.rows.remove(0);
        self.has_header = true;
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The text of one cell, which is empty if the row ends before it.
    pub fn cell(&self, row: usize, column: usize) -> &str {
        self.rows[row]
            .1
            .clone()
            .nth(column)
            .map_or("", |at| &self.text[self.cells[at]..self.cells[at + 1]])
    }

    /// A cell that must be filled, after that in the column `within` and a slash, if that is given.
    pub fn id(
        &self,
        row: usize,
        column: usize,
        within: Option<usize>,
    ) -> Result<Cow<'_, str>, Error> {
        match (self.cell(row, column), within) {
            ("", _) => Err(self.error(row, format!("the id in column {} is empty", column + 1))),
            (id, None) => Ok(id.into()),
            (id, Some(outer)) => Ok(format!("{}/{id}", self.id(row, outer, None)?).into()),
        }
    }

    pub fn position(&self, column: &Column) -> Result<usize, ()> {
        column.position("", &self.names).ok().filter(|&at| at < self.names.len()).ok_or(())
    }

    /// The column that the config's `key` has `chosen`, or else one with a `usual` name.
    pub fn column(
        &self,
        key: &str,
        chosen: Option<&Column>,
        usual: &[&str],
    ) -> Result<Option<usize>, Error> {
        let Some(chosen) = chosen else {
            return Ok(usual
                .iter()
                .find_map(|usual| self.names.iter().position(|name| plain(name) == *usual)));
        };
        self.position(chosen)
            .map(Some)
            .map_err(|()| Error::in_file(&self.path, chosen.missing(key, &self.names)))
    }

    /// The columns that say which split a row is in, if there are any.
    pub fn split_columns(&self, chosen: Option<&Column>) -> Result<Option<SplitColumns>, Error> {
        SplitColumns::find(&self.names, chosen).map_err(|cause| Error::in_file(&self.path, cause))
    }

    /// The positions among `rows` of those in each split.
    pub fn splits(
        &self,
        columns: &SplitColumns,
        rows: impl IntoIterator<Item = usize>,
    ) -> Result<[Vec<u32>; 3], Error> {
        let mut splits: [Vec<u32>; 3] = Default::default();
        for (position, row) in (0..).zip(rows) {
            let sides = columns.sides(|column| self.cell(row, column));
            for (split, is_in) in
                splits.iter_mut().zip(sides.map_err(|cause| self.error(row, cause))?)
            {
                split.extend(is_in.then_some(position));
            }
        }
        Ok(splits)
    }

    /// A comma before three digits could mark thousands, and so is a decimal comma only in a file
    /// that semicolons separate.
    pub fn number<T: std::str::FromStr>(&self, cell: &str) -> Option<T> {
        let is_decimal = |(whole, rest): (&str, &str)| {
            self.has_semicolons || rest.len() != 3 || whole.trim_start_matches('-') == "0"
        };
        match cell.split_once(',') {
            Some(parts) if is_decimal(parts) => cell.replacen(',', ".", 1).parse().ok(),
            _ => cell.parse().ok(),
        }
    }

    pub fn line(&self, row: usize) -> u64 {
        self.rows[row].0
    }

    pub fn error(&self, row: usize, cause: impl Display) -> Error {
        Error::at_line(&self.path, self.line(row), cause)
    }
}
