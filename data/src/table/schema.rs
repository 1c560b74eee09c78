//! What a reader wants from a table, and the columns that names and places alone give it.

use super::{Column, Format, Table, plain};
use crate::Error;

/// What may follow a field's name in a header, as in `head_id`.
pub const ENDINGS: [&str; 7] = ["", "id", "name", "label", "entity", "node", "type"];

/// The fields that a reader wants from each row.
pub struct Schema {
    /// For each field, the names it may have in a header. Messages use the first.
    pub fields: &'static [&'static [&'static str]],
    /// How many of the fields a row needs.
    pub required: usize,
    /// Whether any further columns are data too, whose cells may be empty.
    pub is_open: bool,
}

impl Schema {
    /// The schema of a table with these fields, and any others.
    pub const fn open(fields: &'static [&'static [&'static str]]) -> Self {
        Self { fields, required: fields.len(), is_open: true }
    }

    pub fn len(&self) -> usize {
        self.fields.len()
    }

    pub fn names(&self) -> String {
        Vec::from_iter(self.fields.iter().map(|names| names[0])).join(", ")
    }

    /// Why a row of so many cells is refused, where `width` are expected.
    pub fn too_wide(&self, width: usize, found: usize) -> String {
        format!(
            "expected {width} fields, found {found}; put a label that holds the separator in quotes, \
             or pick the columns ({}) with data.columns",
            self.names()
        )
    }

    /// The column of each field, if `cells` is a header.
    pub fn recognise(&self, cells: &[impl AsRef<str>]) -> Option<Vec<Option<usize>>> {
        let cells = Vec::from_iter(cells.iter().map(|cell| plain(cell.as_ref())));
        let column = |names: &&[&str]| {
            let mut spellings =
                ENDINGS.iter().flat_map(|ending| names.iter().map(move |name| (name, ending)));
            spellings.find_map(|(name, ending)| {
                cells.iter().position(|cell| cell.strip_prefix(name) == Some(ending))
            })
        };
        let columns = Vec::from_iter(self.fields.iter().map(column));
        // A data frame's index has no name.
        let index = usize::from(!self.is_open && cells.first().is_some_and(String::is_empty));
        let least = self.required.max((cells.len() - index).min(self.len()));
        (columns.iter().flatten().count() >= least).then_some(columns)
    }

    /// The columns that the user has given for a table that starts with these rows.
    pub(super) fn given<'a>(
        &self,
        format: &'a Format,
        rows: &[Vec<impl AsRef<str>>],
    ) -> Option<&'a [Column]> {
        let names = |row: &[_], column: &Column| {
            matches!(column, Column::Name(_)) && column.position(row).is_some()
        };
        let familiar = format.familiar_columns.get(..self.len()).filter(|columns| {
            rows.iter().any(|row| columns.iter().all(|column| names(row, column)))
        });
        format.columns.as_deref().or(familiar)
    }

    /// The column of each field, if the user has said.
    pub fn chosen(&self, table: &Table) -> Result<Option<Vec<usize>>, Error> {
        let Some(given) = self.given(&table.format, &[table.names()]) else { return Ok(None) };
        let key = if self.len() == 1 { "data.id" } else { "data.columns" };
        if given.len() != self.len() {
            let needed = format!("{}: {}", self.len(), self.names());
            return Err(
                table.fault(format!("{key} has {} columns, but needs {needed}", given.len()))
            );
        }
        let columns = given.iter().map(|column| table.chosen(key, column));
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        match (1..columns.len()).find(|&field| columns[..field].contains(&columns[field])) {
            Some(field) => Err(table.fault(format!("{key} names {} twice", given[field]))),
            None => Ok(Some(columns)),
        }
    }

    /// The column of each field, if the header names them.
    pub fn named(&self, table: &Table) -> Option<Vec<Option<usize>>> {
        self.recognise(&table.names()).filter(|_| table.has_header)
    }

    /// The column of each field: as the user says, or else the header, or else in their order.
    pub fn columns(&self, table: &Table) -> Result<Vec<Option<usize>>, Error> {
        if let Some(chosen) = self.chosen(table)? {
            return Ok(chosen.into_iter().map(Some).collect());
        } else if let Some(named) = self.named(table) {
            return Ok(named);
        }
        let width = table.columns.len();
        if width < self.required {
            let cause = format!("expected {} fields ({}), found {width}", self.len(), self.names());
            return Err(table.fault(cause));
        }
        let is_extra = |&row: &usize| {
            !self.is_open
                && table.columns.iter().skip(self.len()).any(|column| !column.is_blank(row))
        };
        match (0..table.len()).find(is_extra) {
            Some(row) => Err(table.error(row, self.too_wide(self.len(), width))),
            None => Ok((0..self.len()).map(|field| (field < width).then_some(field)).collect()),
        }
    }
}
