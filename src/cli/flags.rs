//! The flags that several commands share.

use crate::error::{Error, Result};
use crate::group::{Peers, Workers};
use crate::job::{Backend, Devices, Opening};
use crate::run::output::Guard;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Compute")]
pub struct Compute {
    /// Where to compute
    #[arg(long, value_enum, default_value_t = Backend::Auto)]
    backend: Backend,
    /// How many devices share the work; on the CPU, workers that share the cores
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "device_ids", value_parser = clap::value_parser!(u8).range(1..))]
    devices: u8,
    /// Which devices to use, as numbered by `graphburn devices`
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    device_ids: Vec<usize>,
}

impl Compute {
    pub fn open(&self, peers: &Peers) -> Result<Workers> {
        let (count, ids) = (self.devices.into(), self.device_ids.clone());
        Devices { backend: self.backend, count, ids }.open(peers)
    }
}

#[derive(clap::Args)]
pub struct DataFlag {
    /// Where the run's data is now; or new graphs, or other triples, matched to the run by name
    #[arg(long, value_name = "PATH|NAME")]
    data: Option<PathBuf>,
}

impl DataFlag {
    pub fn opening(&self) -> Opening {
        Opening { data: self.data.clone(), ..Opening::default() }
    }
}

#[derive(clap::Args)]
pub struct NamesFlag {
    /// A table of labels and the names to show and to accept for them [default: data.names]
    #[arg(long, value_name = "FILE")]
    names: Option<PathBuf>,
}

impl NamesFlag {
    pub fn add_to(&self, opening: Opening) -> Opening {
        Opening { names: self.names.clone(), ..opening }
    }
}

#[derive(clap::Args, Clone, Copy)]
pub struct ForceFlag {
    /// Also replace files that are no earlier output of this command; never an input or a run's file
    #[arg(long)]
    pub force: bool,
}

impl ForceFlag {
    pub fn guard(self, inputs: Vec<PathBuf>) -> Guard {
        Guard { force: self.force, inputs }
    }
}

/// The flags `--set` that a command takes to read a table, if they are no others.
pub fn layout<'a>(command: &str, assignments: &'a [String]) -> Result<&'a [String]> {
    const KEYS: [&str; 4] = ["data.separator", "data.header", "data.skip_rows", "data.columns"];
    match assignments.iter().find(|set| !KEYS.iter().any(|key| set.trim().starts_with(key))) {
        Some(other) => {
            Err(Error::Input(format!("--set {other}: {command} takes only {}", KEYS.join(", "))))
        }
        None => Ok(assignments),
    }
}
