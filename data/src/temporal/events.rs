//! Tables of who reached whom, and when.

use super::Starts;
use crate::graphs::ENDS;
use crate::table::{self, Format, Schema, Sheet, SplitColumns, is_date};
use crate::triples::TRIPLES;
use crate::{Error, Labels};
use rayon::prelude::*;
use std::path::Path;

pub(super) const TIMES: &[&str] =
    &["time", "timestamp", "date", "datetime", "ts", "t", "when", "unixts"];
const EVENTS: Schema<3> = Schema::open([ENDS.fields[0], ENDS.fields[1], TIMES]);

/// Events in the order of time, and at one time in that of their nodes' ids. So the order of a
/// file's rows changes nothing.
pub struct Events {
    /// The ids of the nodes, in the order that they first occur.
    pub ids: Labels,
    /// The events, each as `[source, target]`.
    pub edges: Vec<[u32; 2]>,
    /// In seconds if they were dates, and else in the file's own unit.
    pub times: Vec<f64>,
    /// The user's own split.
    pub starts: Option<Starts>,
}

impl Events {
    /// Whether a table holds events, by its first rows: a header that names a time and no relation;
    /// or else dates or large numbers in the last column, and a node at both ends, which a relation
    /// never is.
    pub(super) fn are_in(path: &Path, format: &Format) -> bool {
        const LEAST_TIME: f64 = 1e8;
        let is_time =
            |cell: &String| cell.parse().map_or(is_date(cell), |time: f64| time > LEAST_TIME);
        let (is_named, rows) = table::peek(path, &EVENTS, format);
        let looks_so = rows.iter().skip(1).all(|row| row.last().is_some_and(is_time))
            && rows.iter().any(|a| rows.iter().any(|b| a[0] == b[1]));
        (is_named || looks_so) && !table::peek(path, &TRIPLES, format).0
    }

    pub(super) fn read(path: &Path, format: &Format) -> Result<Self, Error> {
        let mut sheet = Sheet::read(path, &EVENTS, format)?;
        if sheet.len() == 0 {
            return Err(Error::in_file(path, "there are no events"));
        }
        let columns = columns(&mut sheet, format)?;
        let splitting = SplitColumns::all_among(&sheet.names, format.split.as_ref());
        for other in (0..sheet.names.len())
            .filter(|column| !columns.contains(column) && !splitting.contains(column))
        {
            let path = path.display();
            let [name, time] = [other, columns[2]].map(|column| &sheet.names[column]);
            tracing::warn!(
                "{path}: `{time}` is the time, and `{name}` is not used; data.columns picks others"
            );
        }
        let mut ids = Labels::default();
        let mut events = Vec::with_capacity(sheet.len());
        let times = sheet.times(columns[2], format.date_order)?;
        let starts = Starts::read(&sheet, format, &times)?;
        for (row, time) in times.into_iter().enumerate() {
            let [source, target] =
                [0, 1].map(|end| sheet.id(row, columns[end], None).map(|id| ids.intern(&id)));
            events.push((time, [source?, target?]));
        }
        Ok(Self { starts, ..Self::sorted(&ids, events) })
    }

    pub(super) fn sorted(ids: &Labels, mut events: Vec<(f64, [u32; 2])>) -> Self {
        let labels = |edge: [u32; 2]| edge.map(|node| ids.label(node));
        events.par_sort_unstable_by(|a, b| {
            a.0.total_cmp(&b.0).then_with(|| labels(a.1).cmp(&labels(b.1)))
        });
        let mut ordered = Labels::default();
        let mut numbers = vec![None; ids.count()];
        let mut number = |node: u32| {
            *numbers[node as usize].get_or_insert_with(|| ordered.intern(&ids.label(node)))
        };
        let (times, edges) =
            events.into_iter().map(|(time, edge)| (time, edge.map(&mut number))).unzip();
        Self { ids: ordered, edges, times, starts: None }
    }
}

/// The columns of source, target and time. Unless a header or the config says, the time is a column that is
/// named so, or else the one of dates, or else the last.
fn columns(sheet: &mut Sheet, format: &Format) -> Result<[usize; 3], Error> {
    let is_named = sheet.has_header && EVENTS.is_header(&sheet.names);
    if is_named || format.columns.is_some() {
        return Ok([0, 1, 2].map(|field| sheet.keys[field]));
    }
    let last = sheet.len() - 1;
    let all = 0..sheet.names.len();
    let has_time = |sheet: &Sheet, row: usize| {
        all.clone().any(|column| sheet.is_time(sheet.cell(row, column)))
    };
    // A first row with a bad time is still an event if it names a node.
    let names_node = |sheet: &Sheet| {
        let first = Vec::from_iter(
            all.clone().map(|column| sheet.cell(0, column)).filter(|cell| !cell.is_empty()),
        );
        (1..=last).any(|row| all.clone().any(|column| first.contains(&sheet.cell(row, column))))
    };
    if format.header.is_none()
        && !sheet.has_header
        && !has_time(sheet, 0)
        && has_time(sheet, last)
        && !names_node(sheet)
    {
        sheet.promote_header();
    }
    let has_date = |&column: &usize| {
        sheet.number::<f64>(sheet.cell(0, column)).is_none() && is_date(sheet.cell(0, column))
    };
    let splitting = SplitColumns::all_among(&sheet.names, format.split.as_ref());
    let when = sheet
        .column("data.columns", None, TIMES)?
        .or_else(|| all.clone().find(has_date))
        .or_else(|| all.clone().rfind(|column| !splitting.contains(column)))
        .unwrap_or(all.end - 1);
    let ends =
        [0, 1].map(|end| sheet.column("data.columns", None, ENDS.fields[end]).ok().flatten());
    let mut others = all.filter(|&column| column != when && !ends.contains(&Some(column)));
    let [source, target] = ends.map(|end| end.or_else(|| others.next()).unwrap_or(when));
    Ok([source, target, when])
}
