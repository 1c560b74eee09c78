//! The periods of a table of signals: which column is their time, and which of them have no row.

use crate::Error;
use crate::roles::{self, Role, TIMES, names};
use crate::table::{Ids, Schema, Table, spell_time};

/// What a first column counts, if it has such a name.
const UNITS: [&str; 9] =
    ["year", "quarter", "month", "week", "day", "hour", "minute", "period", "step"];
/// The most periods for each row.
const MAX_SPREAD: usize = 10;
/// How far off a whole number of steps two times may be. Months and summer time differ by less.
const TOLERANCE: f64 = 0.25;

pub struct Period {
    pub name: String,
    pub instant: f64,
    /// Its row, unless it falls in a gap.
    pub row: Option<usize>,
}

/// Gives its role to the column of times, if there is one. Unless it is named, it is the first,
/// provided that no edge names that and it runs as time does.
pub fn take_time(table: &mut Table, edges: &Table) -> Result<Option<usize>, Error> {
    if table.format.time.is_some() {
        return roles::take_time(table);
    }
    let named = Schema::open(&[TIMES]).named(table).and_then(|columns| columns[0]);
    let is_unit = |&column: &usize| UNITS.contains(&names::bare(table.name(column)).as_str());
    let named = named.or(table.free().first().copied().filter(is_unit));
    let Some(column) = named.or(table.free().first().copied()) else { return Ok(None) };
    let name = table.name(column);
    let is_node =
        || (0..edges.columns.len()).any(|end| Ids::of(edges, end).distinct().any(|id| id == name));
    let is_number = table.columns[column]
        .sample()
        .all(|cell| table.is_number(&cell) || table.format.is_missing(&cell));
    if named.is_none()
        && table.format.infers
        && is_number
        && (is_node() || !roles::is_calendar(table, column))
    {
        let mut times = table.times(column).unwrap_or_default();
        let is_ordered = times.is_sorted() || times.iter().rev().is_sorted();
        times.sort_by(f64::total_cmp);
        let steps = Vec::from_iter(times.array_windows().map(|[a, b]| b - a));
        let is_even = steps.iter().all(|step| (step / steps[0] - 1.0).abs() < 1e-6);
        if is_node() || times.is_empty() || steps.contains(&0.0) || !is_even && !is_ordered {
            tracing::info!(
                "{}",
                table.fault("no column is a time, so the rows are taken in their order")
            );
            return Ok(None);
        } else if !is_even {
            return Err(table.fault(format!(
                "`{name}` could be the time or a node; set data.time = {name:?} if it is the time, or else \"none\""
            )));
        }
    }
    table.assign(column, Role::Time);
    Ok(Some(column))
}

/// The periods in order, where the rows have these `instants` from the column `time`.
pub fn of(table: &Table, time: Option<usize>, instants: &[f64]) -> Result<Vec<Period>, Error> {
    let mut rows = Vec::from_iter(0..table.len());
    rows.sort_by(|&a, &b| instants[a].total_cmp(&instants[b]));
    if let Some(&[first, again]) = rows.array_windows().find(|&&[a, b]| instants[a] == instants[b])
    {
        return Err(table.error(again, format!("line {} has this time too", table.line(first))));
    }
    let period = |row: usize| Period {
        name: time.map_or(row.to_string(), |time| table.cell(row, time).into()),
        instant: instants[row],
        row: Some(row),
    };
    let spans = Vec::from_iter(rows.array_windows().map(|&[a, b]| instants[b] - instants[a]));
    let Some(time) =
        time.filter(|_| table.format.infers && table.format.fills_gaps && !spans.is_empty())
    else {
        return Ok(rows.into_iter().map(period).collect());
    };
    let steps = steps(&spans).map_err(|at| {
        table.error(rows[at + 1], format!(
            "`{}` follows `{}`, but the times have no common step that leaves most periods a row; \
             data.gaps = false takes the rows as equally far apart",
            table.cell(rows[at + 1], time),
            table.cell(rows[at], time),
        ))
    })?;
    let is_dated = roles::is_calendar(table, time);
    let mut periods = Vec::new();
    for (at, &row) in rows.iter().enumerate() {
        periods.push(period(row));
        for missing in 1..steps.get(at).copied().unwrap_or(0) {
            let instant = instants[row] + spans[at] * missing as f64 / steps[at] as f64;
            periods.push(Period {
                name: if is_dated { spell_time(instant) } else { instant.to_string() },
                instant,
                row: None,
            });
        }
    }
    if let Some(first) = periods.iter().find(|period| period.row.is_none()) {
        table.warn(format!(
            "{} of {} periods have no row, such as {}, and their values count as missing; data.gaps = false closes the gaps",
            periods.len() - rows.len(),
            periods.len(),
            first.name
        ));
    }
    Ok(periods)
}

/// How many of the shortest step each of `spans` is, or else the place of one that fits none.
fn steps(spans: &[f64]) -> Result<Vec<usize>, usize> {
    let least = spans.iter().copied().fold(f64::INFINITY, f64::min);
    let single = Vec::from_iter(spans.iter().copied().filter(|&span| span < 1.5 * least));
    let step = single.iter().sum::<f64>() / single.len() as f64;
    let steps = Vec::from_iter(spans.iter().map(|span| (span / step).round()));
    let is_off = |(span, steps): (&f64, &f64)| (span / step - steps).abs() > TOLERANCE;
    let is_sparse = 3 * single.len() < spans.len()
        || steps.iter().sum::<f64>() > (MAX_SPREAD * spans.len()) as f64;
    let widest =
        || (0..spans.len()).max_by(|&a, &b| spans[a].total_cmp(&spans[b])).filter(|_| is_sparse);
    match spans.iter().zip(&steps).position(is_off).or_else(widest) {
        Some(at) => Err(at),
        None => Ok(steps.into_iter().map(|steps| steps as usize).collect()),
    }
}
