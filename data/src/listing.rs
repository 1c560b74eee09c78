//! Reads a list of labels, such as the candidates for an answer.

use crate::Error;
use crate::table::{Format, Schema, Separator, Source, Table};
use std::path::Path;

const LIST: Schema = Schema::open(&[&["id", "candidate", "entity", "node", "item", "user"]]);

/// The rows among which a header or a first label is looked for.
const TOP_ROWS: usize = 10;

/// The id that `find` gives for each row of a table. They are in the column that a header names so, or
/// else in the first. Titles may stand above that header, and a first row that is no label is one too.
pub fn read_labels(
    path: &Path,
    find: impl Fn(&str) -> Result<u32, String>,
) -> Result<Vec<u32>, Error> {
    let read = |separator| {
        Source::at(path)
            .read(&LIST, &Format { header: Some(false), separator, ..Format::default() })
    };
    // Labels may hold spaces and commas, so lines that are labels as they stand are not split.
    let is_plain =
        |lines: &Table| (0..lines.len().min(TOP_ROWS)).any(|row| find(&lines.cell(row, 0)).is_ok());
    let table = read(Some(Separator::Tab)).ok().filter(is_plain).map_or_else(|| read(None), Ok)?;
    if table.len() == 0 {
        return Err(Error::in_file(path, "the file has no labels"));
    }
    let is_label = |row: usize| find(&table.cell(row, 0)).is_ok();
    // A data frame writes its index first, with no name. That holds the labels only if the next column does not.
    let top = usize::from(!table.has_header);
    let is_unnamed =
        if table.has_header { table.name(0).is_empty() } else { table.cell(0, 0).is_empty() };
    let follows_index = is_unnamed
        && table.columns.len() > 1
        && table.len() > top
        && (top..table.len().min(TOP_ROWS)).all(|row| find(&table.cell(row, 1)).is_ok());
    let usual = usize::from(follows_index);
    let header = |row: usize| {
        let cells = Vec::from_iter((0..table.columns.len()).map(|column| table.cell(row, column)));
        Some((row + 1, LIST.recognise(&cells)?[0]?))
    };
    let named = match table.has_header {
        true => Some((0, LIST.recognise(&table.names()).and_then(|it| it[0]).unwrap_or(usual))),
        false => (0..TOP_ROWS.min(table.len() - 1))
            .take_while(|&row| !is_label(row))
            .find_map(header)
            .or(follows_index.then_some((1, 1))),
    };
    let (first, column) = named.unwrap_or((usize::from(table.len() > 1 && !is_label(0)), 0));
    if named.is_none() && first > 0 {
        table.warn(format!("`{}` is no label, and is taken for a header", table.cell(0, 0)));
    }
    let ids = table.ids(column)?;
    let id = |row| find(ids.get(row)?).map_err(|cause| table.error(row, cause));
    (first..table.len()).map(id).collect()
}
