//! What a reader wants from a table, and how a header names that.

use super::plain;

/// The fields that a reader wants from each row.
pub struct Schema<const N: usize> {
    /// For each field, the names it may have in a header. Messages use the first.
    pub fields: [&'static [&'static str]; N],
    /// How many of the fields a row needs.
    pub required: usize,
    /// Whether any further columns are data too, whose cells may be empty.
    pub is_open: bool,
}

impl<const N: usize> Schema<N> {
    /// The schema of a table with these fields, and any others.
    pub const fn open(fields: [&'static [&'static str]; N]) -> Self {
        Self { fields, required: N, is_open: true }
    }

    pub(super) fn names(&self) -> String {
        self.fields.map(|names| names[0]).join(", ")
    }

    /// Whether these cells name its fields.
    pub(crate) fn is_header(&self, cells: &[String]) -> bool {
        self.recognise(cells).is_some()
    }

    /// The column of each field, if `cells` is a header. A name may end as in `head_id`.
    pub(super) fn recognise(&self, cells: &[impl AsRef<str>]) -> Option<[Option<usize>; N]> {
        const ENDINGS: [&str; 7] = ["", "id", "name", "label", "entity", "node", "type"];
        let cells: Vec<_> = cells.iter().map(|cell| plain(cell.as_ref())).collect();
        let columns = self.fields.map(|names| {
            let mut spellings =
                ENDINGS.iter().flat_map(|ending| names.iter().map(move |name| (name, ending)));
            spellings.find_map(|(name, ending)| {
                cells.iter().position(|cell| cell.strip_prefix(name) == Some(ending))
            })
        });
        (columns.iter().flatten().count() >= self.required.max(cells.len().min(N)))
            .then_some(columns)
    }
}
