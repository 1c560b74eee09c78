//! Graphs over time: lists of events, and signals on nodes.

mod cutting;
mod events;
mod forecast;
mod history;
mod links;
mod periods;
mod sample;
pub(crate) mod signals;
mod split;

pub use cutting::{Cutting, Extent};
pub use events::Events;
pub use forecast::Forecast;
pub use history::History;
pub use links::{FutureLinks, Pool};
pub use signals::Signals;
pub use split::{Splits, Starts};

use crate::graphs::distinct_pairs;
use crate::layouts::{Content, Layout, Reader};
use crate::table::{Column, Format, Source};
use crate::{Error, Labels, Location, Metagraph, Overview, folder};
use serde::Serialize;
use std::fmt;
use std::path::PathBuf;

/// The most snapshots.
pub const MAX_SNAPSHOTS: usize = 1_000_000;

/// Data with times, as its files have it.
#[allow(missing_docs)]
pub enum Series {
    Events(Events),
    Signals(Signals),
}

/// The only table, or else the one named `events`, or else the only one of edges.
fn events_table(data: &Location, format: &Format) -> Result<Source, Error> {
    let tables = data.tables(format);
    let named = tables.iter().find(|table| table.stem == "events");
    match (&tables[..], named, &folder::named(&tables, folder::EDGES)[..]) {
        ([table], ..) | (_, Some(table), _) | (_, _, &[table]) => Ok(table.clone()),
        _ => {
            let expected =
                "expected one table of events, one JSON file, or signals.csv and edges.csv";
            Err(Layout::explain(data, format, Error::in_file(&data.path, expected)))
        }
    }
}

impl Series {
    /// Reads the file or the folder. The `ignored` columns of a table of signals are no nodes.
    pub fn read(data: &Location, format: &Format, ignored: &[Column]) -> Result<Self, Error> {
        data.require_whole()?;
        let series = match Layout::find(data, format, Some(Content::Series)) {
            Some((Layout { reader: Reader::Series(read), .. }, _)) => read(data, format, ignored)?,
            _ => {
                let table = events_table(data, format)?;
                data.warn_of_unread(format, &[&table]);
                Self::Events(Events::read(&table, format)?)
            }
        };
        if let (_, Some(warning)) = Labels::count_lookalikes(&[series.ids()]) {
            tracing::warn!("{warning}");
        }
        Ok(series)
    }

    /// The files that [`Self::read`] reads.
    pub fn files(data: &Location, format: &Format) -> Vec<PathBuf> {
        let of_layout = Layout::find(data, format, Some(Content::Series)).map(|(_, files)| files);
        of_layout.or_else(|| Some(events_table(data, format).ok()?.paths)).unwrap_or_default()
    }

    /// The ids of the nodes.
    pub fn ids(&self) -> &Labels {
        match self {
            Self::Events(events) => &events.ids,
            Self::Signals(signals) => &signals.ids,
        }
    }

    /// Counts the series.
    pub fn inspect(&self) -> Inspection {
        let ids = self.ids();
        let (edges, periods, columns): (Vec<_>, _, _) = match self {
            Self::Events(events) => (events.edges.clone(), None, &events.columns),
            Self::Signals(signals) => {
                let edges = signals.graphs.iter().flatten().map(|&(edge, _)| edge);
                (edges.collect(), Some(signals.times.len()), &signals.columns)
            }
        };
        let edge_types = match ids.kinds() {
            Some(kinds) => Metagraph::of(kinds, edges.iter().copied()).counts(kinds),
            None => vec![("edge".into(), edges.len())],
        };
        Inspection {
            nodes: ids.count(),
            events: edges.len(),
            edges: distinct_pairs(&edges).len(),
            periods,
            overview: Overview::new(columns, ids, "node", edge_types),
        }
    }
}

/// What `data inspect` reports.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    nodes: usize,
    /// The number of events; or for signals, of the edges listed for all times.
    events: usize,
    /// Distinct pairs of nodes.
    edges: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    periods: Option<usize>,
    #[serde(flatten)]
    overview: Overview,
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { nodes, events, periods, overview, .. } = self;
        match periods {
            Some(periods) => write!(
                f,
                "{nodes} nodes with a signal over {periods} periods, and {events} listed edges{overview}"
            ),
            None => write!(f, "{nodes} nodes, {events} events{overview}"),
        }
    }
}
