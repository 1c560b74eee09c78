//! JSON Lines: an object on each line, whose keys are the columns.

use super::builder::Builder;
use super::lines::Lines;
use crate::Error;
use crate::table::{Format, Table};
use indexmap::IndexMap;
use serde_json::value::RawValue;
use std::path::Path;

/// Values stay as they are written, so that no id loses a digit.
type Record<'a> = IndexMap<String, &'a RawValue>;

/// Whether a file starts with two lines that are each an object.
pub fn are_in(path: &Path) -> bool {
    let lines = Lines::open(path).into_iter().flatten().map_while(Result::ok).take(2);
    lines.filter(|line| serde_json::from_str::<Record>(&line.text).is_ok()).count() == 2
}

pub fn read(path: &Path, format: &Format) -> Result<Table, Error> {
    let mut builder = Builder::new(path, Vec::new());
    for line in Lines::open(path)?.take(format.most_rows()) {
        let line = line?;
        let cells = cells(&line.text).map_err(|error| {
            let cause = error.to_string().replace(" line 1", "");
            builder.error(line.number, format!("expected one JSON object a line: {cause}"))
        })?;
        if cells.iter().any(|(_, cell)| !cell.is_empty()) {
            builder.push_record(line.number, &cells)?;
        }
    }
    Ok(builder.finish())
}

/// The names and the cells of one object.
pub fn cells(line: &str) -> serde_json::Result<Vec<(String, String)>> {
    let cell = |(name, value): (String, &RawValue)| match value.get() {
        "null" => Ok((name, String::new())),
        text if text.starts_with('"') => Ok((name, serde_json::from_str(text)?)),
        other => Ok((name, other.into())),
    };
    serde_json::from_str::<Record>(line)?.into_iter().map(cell).collect()
}
