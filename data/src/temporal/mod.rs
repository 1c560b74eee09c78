//! Graphs over time: lists of events, and signals on nodes.

mod cutting;
mod events;
mod forecast;
mod history;
mod links;
mod sample;
mod signals;

pub use cutting::{Cutting, Extent};
pub use events::Events;
pub use forecast::Forecast;
pub use history::History;
pub use links::FutureLinks;
pub use signals::Signals;

use crate::table::{self, Column, Format};
use crate::{Error, Labels, folder::files_in};
use serde::Serialize;
use std::fmt;
use std::ops::Range;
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
    /// Of signals and of edges.
    Tables([PathBuf; 2]),
}

impl Files {
    fn find(path: &Path) -> Option<Self> {
        let is_json = |file: &Path| {
            file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"))
        };
        let mut files = if path.is_dir() { files_in(path) } else { vec![path.into()] };
        files.retain(|file| {
            file == path || file.is_file() && (is_json(file) || table::stem(file).is_some())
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
    /// Whether `path` holds signals, or a table that looks like events more than like triples.
    pub fn is_at(path: &Path, format: &Format) -> bool {
        match Files::find(path) {
            Some(Files::Events(file)) => Events::are_in(&file, format),
            files => files.is_some(),
        }
    }

    /// Reads the file or the folder. The `ignored` columns of a table of signals are no nodes.
    pub fn read(path: &Path, format: &Format, ignored: &[Column]) -> Result<Self, Error> {
        match Files::find(path) {
            Some(Files::Events(file)) => Events::read(&file, format).map(Self::Events),
            Some(Files::Json(file)) => Signals::read_json(&file).map(Self::Signals),
            Some(Files::Tables(files)) => {
                Signals::read_tables(&files, format, ignored).map(Self::Signals)
            }
            None => Err(Error::in_file(
                path,
                "expected one table of events, one JSON file, or signals.csv and edges.csv",
            )),
        }
    }

    /// Of the nodes.
    pub fn ids(&self) -> &Labels {
        match self {
            Self::Events(events) => &events.ids,
            Self::Signals(signals) => &signals.ids,
        }
    }

    /// Its counts.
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
    /// Or for signals, the edges listed for all times.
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

/// Train, valid and test, in the order of time, among so many snapshots that have a next.
fn split(count: usize, [valid, test]: [f64; 2]) -> Option<[Range<usize>; 3]> {
    let share = |fraction: f64| (fraction * count as f64 - 1e-9).ceil() as usize;
    let test = count.checked_sub(share(test))?;
    let valid = test.checked_sub(share(valid)).filter(|&start| start > 0)?;
    Some([0..valid, valid..test, test..count])
}
