//! The flags that several commands share.

use crate::api::{Destination, Engine, Opening, Trainer};
use crate::cluster::{Backend, Devices};
use crate::error::Result;
use crate::task::Purpose;
use std::path::{Path, PathBuf};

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
    /// `engine` on these devices.
    pub fn apply(self, engine: Engine) -> Engine {
        engine.on(Devices {
            backend: self.backend,
            count: self.devices.into(),
            ids: self.device_ids,
        })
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

/// Other data for a run with its layout, and names.
#[derive(clap::Args)]
pub struct OpeningFlags {
    /// Say how --data is laid out, such as data.header=true
    #[arg(long, value_name = "KEY=VALUE", requires = "data")]
    set: Vec<String>,
    #[command(flatten)]
    names: NamesFlag,
    #[command(flatten)]
    data: DataFlag,
}

impl OpeningFlags {
    pub fn opening(self, purpose: Purpose) -> Opening {
        Opening { set: self.set, purpose, ..self.names.add_to(self.data.opening()) }
    }
}

#[derive(clap::Args, Clone, Copy)]
pub struct ForceFlag {
    /// Also replace files that are no earlier output of this command; never an input or a run's file
    #[arg(long)]
    pub force: bool,
}

impl ForceFlag {
    pub fn destination(self, path: &Path) -> Destination {
        Destination { path: path.into(), force: self.force }
    }
}

/// What `train` and `tune` both take beside their config.
#[derive(clap::Args)]
pub struct TrainerFlags {
    /// A file of triples or edges, a folder, or a name from `data list`
    #[arg(long, value_name = "PATH|NAME")]
    data: Option<PathBuf>,
    /// Set a config key, such as model.dim=128
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Continue from where the run or the search has stopped
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    force: ForceFlag,
}

impl TrainerFlags {
    pub fn apply(self, trainer: Trainer) -> Result<Trainer> {
        let mut trainer = trainer.assign(&self.set)?;
        if let Some(data) = &self.data {
            trainer = trainer.data(data)?;
        }
        if self.resume {
            trainer = trainer.resume();
        }
        Ok(if self.force.force { trainer.force() } else { trainer })
    }
}
