//! Tables of who reached whom, and when.

use super::Starts;
use crate::roles::{EdgeTable, Role, Shape, mark_bipartite};
use crate::table::{Format, Source, Table};
use crate::{Error, Labels, Roles};
use rayon::prelude::*;

/// Events in the order of time, and at one time in that of their nodes' ids. So the order of a
/// file's rows changes nothing.
pub struct Events {
    /// The ids of the nodes, in the order that they first occur.
    pub ids: Labels,
    /// The events, each as `[source, target]`.
    pub edges: Vec<[u32; 2]>,
    /// In seconds if they were dates or have a unit, and else as the file has them.
    pub times: Vec<f64>,
    /// The weight of each event, unless all have 1.
    pub weights: Option<Vec<f32>>,
    /// Whether the file says that they have a direction.
    pub is_directed: bool,
    /// The user's own split.
    pub starts: Option<Starts>,
    /// The roles of the columns that they were read from.
    pub columns: Roles,
}

/// An event before it is sorted.
pub(super) struct Event {
    pub time: f64,
    pub edge: [u32; 2],
    pub weight: f32,
}

impl Events {
    pub(super) fn read(source: &Source, format: &Format) -> Result<Self, Error> {
        let mut table = source.read(Shape::Events.schema(), format)?;
        if starts_with_header(&table) {
            table.promote_header();
        }
        let mut events = EdgeTable::new(table, Shape::Events)?;
        let Some(time) = events.table.with(Role::Time).filter(|_| events.table.len() > 0) else {
            return Err(events.table.fault("there are no events"));
        };
        let times = events.table.times(time)?;
        let starts = Starts::read(&mut events.table, &times)?;
        let mut ids = Labels::with_kinds(events.settle_kinds()?);
        let edges = events.intern(&mut ids)?;
        if format.infers && format.bipartite.is_none() {
            mark_bipartite(&mut ids, &edges, events.end_names());
        }
        let table = &events.table;
        for other in table.free() {
            let [name, time] = [other, time].map(|column| table.name(column));
            table.warn(format!("`{time}` is the time, and `{name}` is not used; data.columns and data.weight pick others"));
        }
        let weights = events.weights()?.unwrap_or_else(|| vec![1.0; edges.len()]);
        let all = times.into_iter().zip(edges).zip(weights).map(|((time, edge), weight)| Event {
            time,
            edge,
            weight,
        });
        let mut sorted = Self {
            starts,
            is_directed: table.stated.is_directed == Some(true) && format.infers,
            ..Self::sorted(&ids, all.collect())
        };
        sorted.columns.add(table);
        Ok(sorted)
    }

    pub(super) fn sorted(ids: &Labels, mut events: Vec<Event>) -> Self {
        let labels = |event: &Event| event.edge.map(|node| ids.label(node));
        events.par_sort_unstable_by(|a, b| {
            a.time
                .total_cmp(&b.time)
                .then_with(|| labels(a).cmp(&labels(b)))
                .then(a.weight.total_cmp(&b.weight))
        });
        let mut order = Vec::new();
        let mut numbers = vec![None; ids.count()];
        let mut number = |node: u32| {
            *numbers[node as usize].get_or_insert_with(|| {
                order.push(node);
                order.len() as u32 - 1
            })
        };
        let edges = events.iter().map(|event| event.edge.map(&mut number)).collect();
        let weights = || events.iter().map(|event| event.weight);
        Self {
            ids: ids.reordered(&order),
            edges,
            times: events.iter().map(|event| event.time).collect(),
            weights: weights().any(|weight| weight != 1.0).then(|| weights().collect()),
            is_directed: false,
            starts: None,
            columns: Roles::default(),
        }
    }
}

/// Whether the first row has no time and names no node, where the last row has a time.
fn starts_with_header(table: &Table) -> bool {
    let format = &table.format;
    if table.has_header || format.header.is_some() || format.columns.is_some() || table.len() == 0 {
        return false;
    }
    let cells = |row: usize| {
        table.columns.iter().map(move |column| column.cell(row)).filter(|cell| !cell.is_empty())
    };
    let has_time = |row: usize| cells(row).any(|cell| table.is_time(&cell));
    let first = Vec::from_iter(cells(0));
    !has_time(0)
        && has_time(table.len() - 1)
        && !(1..table.len()).flat_map(cells).any(|cell| first.contains(&cell))
}
