//! Graphs over time: lists of events, and signals on nodes.

mod cutting;
mod events;
mod forecast;
mod history;
mod links;
mod sample;
mod signals;
mod split;

pub use cutting::{Cutting, Extent};
pub use events::Events;
pub use forecast::Forecast;
pub use history::History;
pub use links::{FutureLinks, Pool};
pub use signals::Signals;
pub use split::{Splits, Starts};

use crate::table::{self, Column, Format};
use crate::{Error, Labels, Location};
use serde::Serialize;
use std::fmt;
use std::path::{Path, PathBuf};

/// The most snapshots.
pub const MAX_SNAPSHOTS: usize = 1_000_000;

/// Data with times, as its files have it.
#[allow(missing_docs)]
pub enum Series {
    Events(Events),
    Signals(Signals),
}

enum Files {
    Events(PathBuf),
    Json(PathBuf),
    /// The table of signals and that of edges.
    Tables([PathBuf; 2]),
}

impl Files {
    fn find(data: &Location) -> Option<Self> {
        let is_json = |file: &Path| {
            file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"))
        };
        let mut files = data.files();
        files.retain(|file| {
            *file == data.path || file.is_file() && (is_json(file) || table::stem(file).is_some())
        });
        let named = |name: &str| {
            files.iter().find(|file| table::stem(file).is_some_and(|stem| stem == name)).cloned()
        };
        match (&files[..], named("signals").zip(named("edges"))) {
            (_, Some(tables)) => Some(Self::Tables(tables.into())),
            ([file], _) if is_json(file) => Some(Self::Json(file.into())),
            ([file], _) => Some(Self::Events(file.into())),
            _ => named("events").map(Self::Events),
        }
    }
}

impl Series {
    /// Whether it holds signals, or a table that looks like events more than like triples.
    pub fn is_at(data: &Location, format: &Format) -> bool {
        match Files::find(data) {
            Some(Files::Events(file)) => Events::are_in(&file, format),
            files => files.is_some(),
        }
    }

    /// Reads the file or the folder. The `ignored` columns of a table of signals are no nodes.
    pub fn read(data: &Location, format: &Format, ignored: &[Column]) -> Result<Self, Error> {
        data.require_whole()?;
        match Files::find(data) {
            Some(Files::Events(file)) => Events::read(&file, format).map(Self::Events),
            Some(Files::Json(file)) => Signals::read_json(&file).map(Self::Signals),
            Some(Files::Tables(files)) => {
                Signals::read_tables(&files, format, ignored).map(Self::Signals)
            }
            None => Err(Error::in_file(
                &data.path,
                "expected one table of events, one JSON file, or signals.csv and edges.csv",
            )),
        }
    }

    /// The files that [`Self::read`] reads.
    pub fn files(data: &Location) -> Vec<PathBuf> {
        match Files::find(data) {
            Some(Files::Events(file) | Files::Json(file)) => vec![file],
            Some(Files::Tables(files)) => files.into(),
            None => Vec::new(),
        }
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
        let (events, periods) = match self {
            Self::Events(events) => (events.edges.len(), None),
            Self::Signals(signals) => {
                (signals.graphs.iter().map(Vec::len).sum(), Some(signals.times.len()))
            }
        };
        Inspection { nodes: self.ids().count(), events, periods }
    }
}

/// What `data inspect` reports.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    nodes: usize,
    /// The number of events; or for signals, of the edges listed for all times.
    events: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    periods: Option<usize>,
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { nodes, events, periods } = self;
        match periods {
            Some(periods) => write!(
                f,
                "{nodes} nodes with a signal over {periods} periods, and {events} listed edges"
            ),
            None => write!(f, "{nodes} nodes, {events} events"),
        }
    }
}
