//! Matrix Market's coordinate format, as a table of edges from a row to a column.

use super::builder::Builder;
use super::lines::Lines;
use crate::Error;
use crate::table::{Format, Table};
use std::path::Path;

/// The most nodes beyond those that the entries could name.
const MAX_ISOLATED: usize = 10_000_000;

pub fn read(path: &Path, format: &Format) -> Result<Table, Error> {
    let mut lines = Lines::open(path)?;
    let banner = lines.next().transpose()?.map(|line| line.text.to_lowercase()).unwrap_or_default();
    let (has_values, is_symmetric) = match Vec::from_iter(banner.split_whitespace())[..] {
        [
            "%%matrixmarket" | "%matrixmarket",
            "matrix",
            "coordinate",
            field @ ("pattern" | "real" | "integer" | "double"),
            symmetry @ ("general" | "symmetric"),
        ] => (field != "pattern", symmetry == "symmetric"),
        _ => {
            let expected = "`%%MatrixMarket matrix coordinate`, then pattern, real or integer, then general or symmetric";
            return Err(Error::at_line(path, 1, format!("expected {expected}")));
        }
    };
    let mut lines =
        lines.filter(|line| !line.as_ref().is_ok_and(|line| line.text.starts_with('%')));
    let sizes = lines
        .next()
        .unwrap_or_else(|| Err(Error::in_file(path, "the line of sizes is missing")))?;
    let fault = |cause: String| Error::at_line(path, sizes.number, cause);
    let counts =
        Vec::from_iter(sizes.text.split_whitespace().map(|count| count.parse::<usize>().ok()));
    let [Some(rows), Some(columns), Some(entries)] = counts[..] else {
        return Err(fault("expected the counts of rows, columns and entries".into()));
    };
    if rows.max(columns).saturating_sub(entries.saturating_mul(2)) > MAX_ISOLATED {
        return Err(fault(format!("the nodes with no edge are past the limit of {MAX_ISOLATED}")));
    }

    let ends = if rows == columns { ["source", "target"] } else { ["row", "column"] };
    let names =
        Vec::from_iter(ends.into_iter().chain(has_values.then_some("weight")).map(Into::into));
    let width = names.len();
    let mut builder = Builder::new(path, names);
    for line in lines.take(format.most_rows()) {
        let line = line?;
        let cells = Vec::from_iter(line.text.split_whitespace());
        let is_within =
            |(cell, count): (&&str, usize)| cell.parse().is_ok_and(|id| (1..=count).contains(&id));
        if cells.len() != width || !cells.iter().zip([rows, columns]).all(is_within) {
            let value = if has_values { ", and a value" } else { "" };
            let cause =
                format!("expected a row from 1 to {rows}, a column from 1 to {columns}{value}");
            return Err(builder.error(line.number, cause));
        }
        builder.push(line.number, cells)?;
    }
    if builder.len() != entries.min(format.most_rows()) {
        return Err(fault(format!("this counts {entries} entries, but {} follow", builder.len())));
    }
    let mut table = builder.finish();
    table.stated.is_directed = (rows == columns).then_some(!is_symmetric);
    table.stated.is_bipartite = Some(rows != columns);
    table.stated.node_counts = Some([rows, columns]);
    Ok(table)
}
