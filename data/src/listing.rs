//! Reads a list of labels, such as the candidates for an answer.

use crate::Error;
use crate::table::{Format, Schema, Separator, Source, Table};
use std::path::Path;

const LIST: Schema = Schema::open(&[&["id", "candidate", "entity", "node", "item", "user"]]);

/// The id that `find` gives for each row of a table. They are in the column that a header names so, or
/// else in the first. A first row that is no label is a header.
pub fn read_labels(
    path: &Path,
    find: impl Fn(&str) -> Result<u32, String>,
) -> Result<Vec<u32>, Error> {
    let read = |separator| {
        Source::at(path).read(&LIST, &Format { header: Some(false), separator, ..Format::default() })
    };
    // Labels may hold spaces and commas, so lines that are labels as they stand are not split.
    let is_plain = |lines: &Table| (0..lines.len().min(3)).any(|row| find(&lines.cell(row, 0)).is_ok());
    let table = read(Some(Separator::Tab)).ok().filter(is_plain).map_or_else(|| read(None), Ok)?;
if table.len() == 0 {
        return Err(Error::in_file(path, "the file has no labels"));
    }
    let first = Vec::from_iter((0..table.columns.len()).map(|column| table.cell(0, column)));
    let names =
        if table.has_header { table.names().into_iter().map(Into::into).collect() } else { first };
    let named = LIST.recognise(&names).and_then(|columns| columns[0]);
    let ids = table.ids(named.unwrap_or(0))?;
    let id = |row| find(ids.get(row)?).map_err(|cause| table.error(row, cause));
    match id(0) {
        Err(_) if !table.has_header && table.len() > 1 => {
            if named.is_none() {
                table.warn(format!("`{}` is no label, and is taken for a header", ids.cell(0)));
            }
            (1..table.len()).map(id).collect()
        }
        _ => (0..table.len()).map(id).collect(),
    }
}
