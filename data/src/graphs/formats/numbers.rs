//! Tables of nothing but numbers, as OGB and TU publish them, and arrays that stand for such tables.

use crate::graphs::Attribute;
use crate::table::{self, Separator, formats::Lines};
use crate::{Error, Labels};
use std::path::Path;

/// The width of the rows, and their values. A cell that is empty or `nan` is NaN.
///
/// A row of missing labels looks like an empty row, so where `rows` are expected and the others are
/// too few, each line counts.
pub fn floats(path: &Path, rows: usize) -> Result<(usize, Vec<f32>), Error> {
    let mut found = Vec::new();
    let mut values = Vec::new();
    let mut width = 1;
    let lines = table::numbered_rows(Lines::open(path)?, Separator::Comma, |line, cells| {
        for cell in cells {
            let value = if cell.is_empty() { Ok(f32::NAN) } else { cell.parse::<f32>() };
            values.push(
                value
                    .ok()
                    .filter(|value| !value.is_infinite())
                    .ok_or_else(|| format!("`{cell}` is not a finite number"))?,
            );
        }
        width = width.max(cells.len());
        found.push((line as usize - 1, cells.len()));
        Ok(())
    })?;
    let is_labels = crate::folder::name(path).contains("label");
    let has_gaps = is_labels && found.len() < rows && lines as usize == rows;
    if found.len() != rows && !has_gaps {
        return Err(Error::in_file(path, format!("expected {rows} rows, found {}", found.len())));
    } else if let Some((line, len)) = found.iter().find(|&&(_, len)| len < width && !is_labels) {
        return Err(Error::at_line(
            path,
            *line as u64 + 1,
            format!("expected {width} numbers, found {len}"),
        ));
    }
    let mut all = vec![f32::NAN; rows * width];
    let mut rest = &values[..];
    for (index, (line, len)) in found.into_iter().enumerate() {
        let row = if has_gaps { line } else { index };
        all[row * width..][..len].copy_from_slice(rest.split_off(..len).unwrap_or_default());
    }
    Ok((width, all))
}

/// Rows of `N` whole numbers, each of which `convert` may refuse, given the row's index.
pub fn integers<const N: usize, T>(
    path: &Path,
    mut convert: impl FnMut(usize, [u32; N]) -> Result<T, String>,
) -> Result<Vec<T>, Error> {
    let mut rows = Vec::new();
    table::rows(path, Separator::Comma, |cells| {
        let mut row = [0; N];
        if cells.len() != N {
            return Err(format!("expected {N} numbers, found {}", cells.len()));
        }
        for (number, cell) in row.iter_mut().zip(cells) {
            *number = cell.parse().map_err(|_| format!("`{cell}` is not a count or an id"))?;
        }
        convert(rows.len(), row).map(|row| rows.push(row))
    })?;
    Ok(rows)
}

/// The labels in a public layout, where one column of whole numbers from 0 up stands for classes,
/// however many.
pub fn labels(width: usize, values: Vec<f32>) -> Vec<Attribute> {
    let known = || values.iter().filter(|value| !value.is_nan());
    let mut distinct: Vec<_> = known().map(|&value| value as i64).collect();
    distinct.sort_unstable();
    distinct.dedup();
    let is_dense =
        distinct.last().is_some_and(|&last| distinct[0] == 0 && last < 2 * distinct.len() as i64);
    let are_classes = width == 1 && is_dense && known().all(|value| value.fract() == 0.0);
    let labels = Attribute::numbers("label", width, values);
    if are_classes { vec![labels.into_categories()] } else { labels.columns() }
}

/// Refuses a count that a few bytes claim, before anything of that size is made.
pub fn require_nodes(path: &Path, nodes: usize) -> Result<(), Error> {
    const LIMIT: usize = Labels::LIMIT / 8;
    match nodes {
        ..=LIMIT => Ok(()),
        _ => {
            Err(Error::in_file(path, format!("there are {nodes} nodes, and the limit is {LIMIT}")))
        }
    }
}
