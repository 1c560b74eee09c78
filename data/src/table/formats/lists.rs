//! A recommender's lists: on each line a user, and then that user's items.

use super::builder::Builder;
use super::grid::SAMPLE;
use super::lines::Lines;
use crate::Error;
use crate::table::{Format, Table};
use foldhash::HashSet;
use std::path::Path;

/// Whether a file has lines of whole numbers that differ in length, each with its own first.
pub fn are_in(path: &Path) -> bool {
    let lines =
        Vec::from_iter(Lines::open(path).into_iter().flatten().map_while(Result::ok).take(SAMPLE));
    let rows =
        Vec::from_iter(lines.iter().map(|line| Vec::from_iter(line.text.split_whitespace())));
    let widths = HashSet::from_iter(rows.iter().skip(1).map(Vec::len));
    let is_long = |width: &usize| *width > 4;
    (widths.len() > 2 || !widths.is_empty() && widths.iter().all(is_long))
        && rows.iter().flatten().all(|cell| cell.parse::<u64>().is_ok())
        && HashSet::from_iter(rows.iter().map(|row| row[0])).len() == rows.len()
}

/// A table with a row for each item of each user.
pub fn read(path: &Path, format: &Format) -> Result<Table, Error> {
    let mut builder = Builder::new(path, vec!["user".into(), "item".into()]);
    let mut idle = 0;
    for line in Lines::open(path)?.take(format.most_rows()) {
        let line = line?;
        let mut ids = line.text.split_whitespace();
        if let Some(id) = ids.clone().find(|id| id.parse::<u64>().is_err()) {
            let cause = format!(
                "`{id}` is no whole number, as a user and its items are on the other lines"
            );
            return Err(builder.error(line.number, cause));
        }
        let user = ids.next().unwrap_or_default();
        idle += usize::from(ids.clone().next().is_none());
        ids.try_for_each(|item| builder.push(line.number, [user, item]))?;
    }
    if idle > 0 {
        tracing::info!("{}: {idle} of the users have no item here", path.display());
    }
    Ok(builder.finish())
}
