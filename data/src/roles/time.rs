//! Which column is a row's time.

use super::{Role, names};
use crate::Error;
use crate::table::{SplitBy, Table, is_date, number};

pub const TIMES: &[&str] = &["time", "timestamp", "date", "datetime", "ts", "t", "when", "unixts"];

/// Gives its role to the column that the user or the header names as the time, if there is one.
pub fn take_time(table: &mut Table) -> Result<Option<usize>, Error> {
    let holds_times = |table: &Table, column: usize| {
        !table.format.infers
            || table.columns[column].sample().take(10).any(|cell| table.is_time(&cell))
    };
    let detect =
        |table: &Table| table.free_named(TIMES).filter(|&column| holds_times(table, column));
    let chosen = table.format.time.clone();
    table
        .with(Role::Time)
        .map_or_else(|| table.take(Role::Time, "data.time", chosen, detect), |it| Ok(Some(it)))
}

/// Whether the values are dates, or seconds since 1970 or their parts.
pub fn is_calendar(table: &Table, column: usize) -> bool {
    const LEAST: f64 = 1e8;
    let own = &table.columns[column];
    own.holds_dates()
        || own.looks(|cell| number(cell).is_some_and(|time| time > LEAST))
        || own.looks(|cell| cell.len() == 8) && table.holds_dates(column)
}

/// The time of events that no name gives: the column of dates, or else the last that runs as time does.
pub fn by_values(table: &Table) -> Result<Option<usize>, Error> {
    const FEW: usize = 10;
    let free = table.free();
    let starts_with_date = |&column: &usize| {
        let cell = table.cell(0, column);
        !table.is_number(&cell) && is_date(&cell)
    };
    let dated = free.iter().copied().find(starts_with_date);
    if dated.is_some() || !table.format.infers {
        return Ok(dated.or(free.last().copied()));
    }
    let is_sorted = |&column: &usize| {
        let times = Vec::from_iter(table.columns[column].sample().map(|cell| number(&cell)));
        times.iter().all(Option::is_some) && times.is_sorted() && times.first() < times.last()
    };
    let is_named = |&column: &usize| {
        let is_of_time = |word: &String| {
            TIMES.contains(&word.as_str()) || ["year", "step", "day"].contains(&word.as_str())
        };
        names::words(table.name(column)).iter().any(is_of_time)
    };
    let last_first = || free.iter().rev().copied();
    // The first two may be ends, which are often sorted too.
    let spare =
        if table.with(Role::Source).is_some() { free.len() } else { free.len().saturating_sub(2) };
    let shown = last_first()
        .find(is_named)
        .or_else(|| last_first().find(|&column| is_calendar(table, column)))
        .or_else(|| last_first().take(spare).find(is_sorted));
    match (shown, free.last()) {
        (None, Some(&last)) if table.len() > 2 * FEW && table.columns[last].dictionary().distinct() <= FEW => {
            Err(table.fault(format!(
                "no column runs as time does: `{}` has few values, in no order; if it is the time, set data.time = {}",
                table.name(last),
                last + 1
            )))
        }
        (shown, last) => Ok(shown.or(last.copied())),
    }
}

/// The time of each row, if the latest are to be held out. NaN is missing.
pub fn split_times(table: &mut Table) -> Result<Option<Vec<f64>>, Error> {
    if table.format.split_by != Some(SplitBy::Time) {
        return Ok(None);
    }
    let column = match take_time(table)? {
        Some(column) => column,
        None => {
            let is_time =
                |&column: &usize| is_calendar(table, column) || table.columns[column].holds_years();
            let [column] = Vec::from_iter(table.free().into_iter().filter(is_time))[..] else {
                let names = table.names().join(", ");
                return Err(table.fault(format!(
                    "data.split_by needs a time; name its column with data.time, among: {names}"
                )));
            };
            column
        }
    };
    table.assign(column, Role::Time);
    table.times_with_gaps(column).map(Some)
}
