//! Excel's workbooks. A sheet is laid out as a file of text would be.

use super::grid::{Grid, SAMPLE};
use super::guarded;
use crate::table::{Format, Schema, Table};
use crate::{Error, expansion::Expansion};
use calamine::{DataRef, Reader, SheetVisible, Xlsx};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

/// As many as Excel has.
const MAX_COLUMNS: usize = 16_384;

type Workbook = Xlsx<BufReader<File>>;

fn open(path: &Path) -> Result<Workbook, String> {
    let file = File::open(path).map_err(|error| error.to_string())?;
    Expansion::TABLE.check_archive(&file).map_err(|error| error.to_string())?;
    guarded(|| Xlsx::new(BufReader::new(file)))
}

/// The visible sheets that are not empty.
pub fn sheets(path: &Path) -> Result<Vec<String>, String> {
    let mut workbook = open(path)?;
    let visible =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
    let mut names = Vec::from_iter(visible.map(|sheet| sheet.name.clone()));
    names.retain(|name| rows(&mut workbook, name).is_ok_and(|mut rows| rows.next().is_some()));
    Ok(names)
}

pub fn read(
    path: &Path,
    sheet: Option<&str>,
    schema: &Schema,
    format: &Format,
) -> Result<Table, Error> {
    let fault = |cause: String| Error::in_file(path, cause);
    let mut workbook = open(path).map_err(fault)?;
    let all = workbook.sheet_names();
    let name = match sheet.or(format.sheet.as_deref()) {
        Some(name) => all
            .iter()
            .find(|own| own.to_lowercase() == name.to_lowercase())
            .cloned()
            .ok_or_else(|| {
                fault(format!("data.sheet names `{name}`, but the sheets are: {}", all.join(", ")))
            })?,
        None => match &sheets(path).map_err(fault)?[..] {
            [only] => only.clone(),
            [] => return Err(fault("every sheet is empty".into())),
            names => {
                return Err(fault(format!(
                    "name one of its sheets with data.sheet: {}",
                    names.join(", ")
                )));
            }
        },
    };
    let rows = rows(&mut workbook, &name).map_err(fault)?.map(|row| row.map_err(fault));
    let mut rows =
        rows.skip_while(|row| row.as_ref().is_ok_and(|(line, _)| *line <= format.skip_rows));
    let (lines, mut sample): (Vec<_>, Vec<_>) =
        rows.by_ref().take(SAMPLE).collect::<Result<_, _>>()?;
    // A table may start anywhere on its sheet.
    let margin =
        sample.iter().filter_map(|cells| cells.iter().position(|cell| !cell.is_empty())).min();
    let trimmed = |cells: &mut Vec<String>| {
        let blank =
            cells.iter().take(margin.unwrap_or(0)).take_while(|cell| cell.is_empty()).count();
        cells.drain(..blank);
    };
    sample.iter_mut().for_each(trimmed);
    let mut grid = Grid::new(path, schema, format, None, &lines, &sample)?;
    for (line, cells) in lines.iter().zip(&sample).skip(grid.first_row) {
        grid.push(*line, cells)?;
    }
    for row in rows.take(format.most_rows()) {
        let (line, mut cells) = row?;
        trimmed(&mut cells);
        grid.push(line, &cells)?;
    }
    grid.finish(format)
}

/// The number and the cells of each row that has any.
fn rows<'a>(
    workbook: &'a mut Workbook,
    sheet: &str,
) -> Result<impl Iterator<Item = Result<(u64, Vec<String>), String>> + use<'a>, String> {
    let mut reader = guarded(|| workbook.worksheet_cells_reader(sheet))?;
    let cells = std::iter::from_fn(move || {
        let next = || {
            reader
                .next_cell()
                .map(|cell| cell.map(|cell| (cell.get_position(), text(cell.get_value()))))
        };
        guarded(next).transpose()
    });
    let mut cells =
        cells.filter(|cell| !cell.as_ref().is_ok_and(|(_, text)| text.is_empty())).peekable();
    Ok(std::iter::from_fn(move || {
        let row = match cells.peek()? {
            Ok(((row, _), _)) => *row,
            Err(cause) => return Some(Err(cause.clone())),
        };
        let mut texts = Vec::new();
        while let Some(Ok(((_, column), text))) =
            cells.next_if(|cell| matches!(cell, Ok(((own, _), _)) if *own == row))
        {
            if column as usize >= MAX_COLUMNS {
                return Some(Err(format!("a cell is past the limit of {MAX_COLUMNS} columns")));
            }
            texts.resize(texts.len().max(column as usize + 1), String::new());
            texts[column as usize] = text;
        }
        Some(Ok((u64::from(row) + 1, texts)))
    }))
}

fn text(cell: &DataRef) -> String {
    match cell {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.trim().into()
        }
        DataRef::SharedString(text) => text.trim().into(),
        DataRef::Error(error) => error.to_string(),
        // Less than a day is a time of day.
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            (time.as_f64() * 86_400.0).round().to_string()
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
                .replace(".000", "")
                .replace(" 00:00:00", "")
        }
    }
}
