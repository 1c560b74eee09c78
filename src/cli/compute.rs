//! The flags that choose where a command computes.

use crate::error::{Error, Result};
use crate::group::{Peers, Workers};
use graphburn_kernels::device::{Backend, Processor, is_software};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Choice {
    /// CUDA, then a hardware WGPU adapter, then the CPU
    Auto,
    Cpu,
    Wgpu,
    Cuda,
}

impl Choice {
    /// The backend that was named, if one was.
    pub fn named(self) -> Option<Backend> {
        match self {
            Self::Auto => None,
            Self::Cpu => Some(Backend::Cpu),
            Self::Wgpu => Some(Backend::Wgpu),
            Self::Cuda => Some(Backend::Cuda),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Compute")]
pub struct Compute {
    /// Where to compute
    #[arg(long, value_enum, default_value_t = Choice::Auto)]
    backend: Choice,
    /// How many devices share the work; on the CPU, workers that share the cores
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "device_ids", value_parser = clap::value_parser!(u8).range(1..))]
    devices: u8,
    /// Which devices to use, as numbered by `graphburn devices`
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    device_ids: Vec<usize>,
}

impl Compute {
    /// Opens the devices, and says which they are.
    pub fn open(&self, peers: &Peers) -> Result<Workers> {
        let backend = self.backend.named().unwrap_or_else(best_backend);
        let devices = backend
            .devices()
            .map_err(|error| Error::Input(format!("cannot use {backend}: {error}")))?;
        let (count, mut ids) = (usize::from(self.devices), self.device_ids.clone());
        let real = devices.iter().filter(|device| !is_software(device)).count().max(1);
        if peers.group.size > 1 {
            if count > 1 {
                return Err(Error::Input(
                    "each rank takes one device; start more ranks instead".into(),
                ));
            }
            // The ranks of a machine take its devices in turn.
            ids = vec![if ids.is_empty() {
                peers.local[0] % real
            } else {
                ids[peers.local[0] % ids.len()]
            }];
        } else if ids.is_empty() {
            if backend == Backend::Wgpu && count > real {
                tracing::warn!(
                    "{count} workers share {real} of wgpu's adapters, which makes them no faster"
                );
            }
            ids.extend((0..count).map(|id| if backend == Backend::Cuda { id } else { id % real }));
        }
        let open = |&id: &usize| match devices.get(id) {
            Some(device) => Ok(Processor::open(backend, device.clone())),
            None => Err(Error::Input(format!(
                "{backend} has no device {id}; `graphburn devices` lists them"
            ))),
        };
        let processors = ids.iter().map(open).collect::<Result<Vec<_>>>()?;
        let mut names: Vec<_> =
            processors.iter().map(|processor| processor.name.as_str()).collect();
        names.dedup();
        let workers = match ids.len() * peers.group.size {
            1 => String::new(),
            count => format!(", {count} workers"),
        };
        tracing::info!("backend: {backend} ({}){workers}", names.join("; "));
        Ok(Workers { processors, peers: peers.clone() })
    }
}

fn best_backend() -> Backend {
    let has_hardware = |backend: &Backend| match backend.devices() {
        Ok(devices) => !is_software(&devices[0]),
        Err(graphburn_kernels::Error::Incomplete(advice)) => {
            tracing::warn!("not using {backend}: {advice}");
            false
        }
        Err(_) => false,
    };
    Backend::ALL.into_iter().find(has_hardware).unwrap_or(Backend::Cpu)
}
