//! Works out a table's separator, header and columns from its first lines.

use super::lines::Line;
use super::{Column, Format, Schema, Separator};
use crate::Error;
use std::borrow::Cow;
use std::path::Path;

pub struct Layout<const N: usize> {
    pub separator: Separator,
    /// The index of the header among the first lines. Lines above it are a title.
    pub header: Option<usize>,
    /// The name of each column: as the header has it, or else `column 1` and so on.
    pub names: Vec<String>,
    /// Whether the header names the fields.
    pub is_named: bool,
    /// The column of each field.
    pub columns: [Option<usize>; N],
    /// The most cells a row may have. More would mean a separator inside a label.
    pub width: usize,
}

impl<const N: usize> Layout<N> {
    pub fn of(
        path: &Path,
        lines: &[Line],
        schema: &Schema<N>,
        format: &Format,
    ) -> Result<Self, Error> {
        if let Some(columns) = format.columns.as_ref().filter(|columns| columns.len() != N) {
            let cause = format!(
                "data.columns has {} columns, but needs {N}: {}",
                columns.len(),
                schema.names()
            );
            return Err(Error::in_file(path, cause));
        }
        let separator = match format.separator {
            Some(separator) => separator,
            None => guess_separator(lines, schema).map_err(|cause| Error::in_file(path, cause))?,
        };
        let rows: Vec<_> = lines.iter().map(|line| separator.split(&line.text)).collect();
        let chosen = format.columns.as_deref().or(format.familiar_among(N, &rows));
        let widest = rows.iter().map(Vec::len).max().unwrap_or(0);

        // A title is narrower than the table, so the header is the first row that is not.
        let usual = if schema.is_open {
            widest.min(2)
        } else {
            usual_width(rows.iter().map(Vec::len)).0.min(N)
        };
        let filled = |cells: &[Cow<str>]| cells.iter().filter(|cell| !cell.is_empty()).count();
        let first = rows.iter().position(|cells| filled(cells) >= usual.max(schema.required));
        // A title may also be as wide, such as three words in a file that spaces separate.
        let recognised = rows.iter().take(10).position(|cells| schema.recognise(cells).is_some());
        let by_name =
            chosen.is_some_and(|columns| columns.iter().any(|c| matches!(c, Column::Name(_))));
        let header = match format.header {
            Some(false) => None,
            Some(true) => recognised.or(first),
            None => recognised.or(first.filter(|_| by_name)),
        };
        let names = header.map_or(&[][..], |header| &rows[header]);

        let key = if N == 1 { "data.id" } else { "data.columns" };
        let mut columns = schema.recognise(names).unwrap_or(std::array::from_fn(Some));
        for (column, choice) in columns.iter_mut().zip(chosen.unwrap_or_default()) {
            *column =
                Some(choice.position(key, names).map_err(|cause| Error::in_file(path, cause))?);
        }
        let width = match (schema.recognise(names), chosen) {
            (None, None) if schema.is_open && header.is_none() => {
                usual_width(rows.iter().map(Vec::len)).0.max(N)
            }
            (None, None) if !schema.is_open => N,
            (None, Some(_)) if header.is_none() => widest,
            _ => names.len(),
        };
        if let (Some(header), Some(first)) = (header, first)
            && let Some(lost) = (first..header)
                .find(|&row| separator != Separator::Space && filled(&rows[row]) >= width)
        {
            let cause = format!(
                "this looks like data, but line {} below it looks like a header; set data.skip_rows = {} if \
                 the lines above that are a title, or data.header = false if all are data",
                lines[header].number,
                lines[header].number - 1,
            );
            return Err(Error::at_line(path, lines[lost].number, cause));
        }
        let is_named = schema.recognise(names).is_some();
        let names: Vec<String> = match header {
            Some(_) => names.iter().map(|name| name.to_string()).collect(),
            None => (1..=width).map(|number| format!("column {number}")).collect(),
        };
        let is_past =
            |choice: &&Column| matches!(choice, Column::Number(number) if number.get() > width);
        if let Some(choice) = chosen.into_iter().flatten().find(is_past).filter(|_| widest > 0) {
            return Err(Error::in_file(
                path,
                format!("{key} names {choice}, but the table has only {width}"),
            ));
        }
        Ok(Self { separator, header, names, is_named, columns, width })
    }
}

/// The most common width, the wider of two as common, and how many rows have it.
fn usual_width(widths: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut widths: Vec<_> = widths.filter(|&width| width > 0).collect();
    widths.sort_unstable();
    let runs = widths.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()));
    runs.max_by_key(|&(_, rows)| rows).unwrap_or_default()
}

/// A label may hold any separator, so the choice is the one that splits most rows evenly.
fn guess_separator<const N: usize>(
    lines: &[Line],
    schema: &Schema<N>,
) -> Result<Separator, String> {
    use Separator::*;
    // Where cells may be empty, those at the end count too.
    let required = schema.required.max(2);
    let end = if schema.is_open { "_" } else { "" };
    let width = |separator: Separator, line: &Line| match separator {
        Space => separator.split(&line.text).len(),
        _ => separator
            .split(&line.text)
            .len()
            .max(separator.split(&format!("{}{end}", line.text)).len()),
    };
    let widths = |separator| lines.iter().map(move |line| width(separator, line));
    let even_rows = |separator| usual_width(widths(separator).filter(|&width| width >= required)).1;
    let split_rows = |separator| widths(separator).filter(|&width| width > 1).count();

    // Labels often hold spaces and sometimes punctuation, but hardly ever tabs.
    if 2 * split_rows(Tab) >= lines.len() {
        return Ok(Tab);
    }
    let mut ranked = [Space, Pipe, Semicolon, Comma, Tab].map(|separator| {
        let even = even_rows(separator);
        let is_mark = separator != Space;
        ((is_mark && 2 * even > lines.len(), even, is_mark, split_rows(separator)), separator)
    });
    ranked.sort_by_key(|&(score, _)| score);
    let [.., (runner_up, second), (score, first)] = ranked;
    if score == runner_up && score.1 > 0 {
        let [first, second] = [first, second].map(Separator::character);
        return Err(format!(
            "both `{first}` and `{second}` could separate the cells; set data.separator"
        ));
    }
    Ok(first)
}
