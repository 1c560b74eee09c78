//! Tables of text, whose cells a separator parts.

use super::cells::{self, Separator};
use super::grid::{Grid, SAMPLE, usual_width};
use super::lines::{Line, Lines};
use crate::Error;
use crate::table::{Format, Schema, Table};
use std::borrow::Cow;
use std::path::Path;

/// The most lines of a row whose cells have line breaks.
const MAX_ROW_LINES: usize = 200;
const OPEN_QUOTE: &str = "a quote is opened on this line, and no cell ends with the next one";

pub fn read(path: &Path, schema: &Schema, format: &Format) -> Result<Table, Error> {
    // Published edge lists start with remarks.
    let is_remark =
        |text: &str| schema.is_open && matches!(text.split(' ').next(), Some("#" | "%"));
    let mut lines = Lines::open(path)?.skip_while(|line| {
        line.as_ref().is_ok_and(|line| line.number <= format.skip_rows || is_remark(&line.text))
    });
    let sample = lines.by_ref().take(SAMPLE).collect::<Result<Vec<_>, _>>()?;
    let separator = match format.separator {
        Some(separator) => separator,
        None => guess_separator(&sample, schema).map_err(|cause| Error::in_file(path, cause))?,
    };
    let rows = Vec::from_iter(sample.iter().map(|line| separator.split(&line.text)));
    let numbers = Vec::from_iter(sample.iter().map(|line| line.number));
    let mut grid = Grid::new(path, schema, format, Some(separator), &numbers, &rows)?;

    let mut lines =
        sample.into_iter().skip(grid.first_row).map(Ok).chain(lines).take(format.most_rows());
    while let Some(line) = lines.next() {
        let line = line?;
        let joined = &mut String::new();
        let mut cells = separator.split(&line.text);
        if separator.leaves_quote_open(&line.text, &cells) {
            match whole_row(path, &line, &mut lines) {
                Err(_) if format.is_glance => break,
                row => *joined = row?,
            }
            cells = separator.split(joined);
            if cells.iter().any(cells::opens_quote) {
                return Err(Error::at_line(path, line.number, OPEN_QUOTE));
            }
        }
        grid.push(line.number, &cells)?;
    }
    grid.finish(format)
}

/// The row that `first` starts, up to the line that closes its quotes. A line break becomes a space.
fn whole_row(
    path: &Path,
    first: &Line,
    rest: impl Iterator<Item = Result<Line, Error>>,
) -> Result<String, Error> {
    let mut row = first.text.clone();
    let mut quotes = 1;
    for line in rest.take(MAX_ROW_LINES) {
        let text = line?.text;
        row.extend([" ", &text]);
        quotes += text.matches('"').count();
        if quotes % 2 == 0 {
            return Ok(row);
        }
    }
    Err(Error::at_line(path, first.number, OPEN_QUOTE))
}

/// A label may hold any separator, so the choice is the one that splits most rows evenly.
fn guess_separator(lines: &[Line], schema: &Schema) -> Result<Separator, String> {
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

/// Calls `each` with the cells of every row that is not empty, in a file whose layout is fixed.
pub fn rows(
    path: &Path,
    separator: Separator,
    mut each: impl FnMut(&[Cow<str>]) -> Result<(), String>,
) -> Result<(), Error> {
    numbered_rows(Lines::open(path)?, separator, |_, cells| each(cells)).map(drop)
}

/// Visits the rows of `lines`, each with the number of its line, and returns how many lines there are.
pub fn numbered_rows(
    mut lines: Lines,
    separator: Separator,
    mut each: impl FnMut(u64, &[Cow<str>]) -> Result<(), String>,
) -> Result<u64, Error> {
    let path = lines.path;
    lines.try_for_each(|line| {
        let line = line?;
        match &separator.split(&line.text)[..] {
            [] => Ok(()),
            cells => {
                each(line.number, cells).map_err(|cause| Error::at_line(path, line.number, cause))
            }
        }
    })?;
    Ok(lines.number - 1)
}
