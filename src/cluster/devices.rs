//! Chooses and opens the devices of a job.

use super::Peers;
use crate::error::{Error, Result};
use graphburn_kernels::device::{self, Processor, is_software};

const MAX_DEVICES: usize = 255;

/// Where to compute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Backend {
    /// CUDA, then a hardware WGPU adapter, then the CPU
    #[default]
    Auto,
    /// SIMD on all cores
    Cpu,
    /// Vulkan, Metal or DirectX 12
    Wgpu,
    /// NVIDIA's driver and NVRTC
    Cuda,
}

impl Backend {
    /// The backend that was named, if one was.
    pub(crate) fn named(self) -> Option<device::Backend> {
        match self {
            Self::Auto => None,
            Self::Cpu => Some(device::Backend::Cpu),
            Self::Wgpu => Some(device::Backend::Wgpu),
            Self::Cuda => Some(device::Backend::Cuda),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Devices {
    pub backend: Backend,
    /// How many to take, unless `ids` says which.
    pub count: usize,
    pub ids: Vec<usize>,
}

impl Devices {
    /// Opens the devices, and says which they are.
    pub fn open(&self, peers: &Peers) -> Result<Vec<Processor>> {
        let backend = self.backend.named().unwrap_or_else(best_backend);
        let devices = backend
            .devices()
            .map_err(|error| Error::input(format!("cannot use {backend}: {error}")))?;
        let count = self.count;
        let mut ids = self.ids.clone();
        if !(1..=MAX_DEVICES).contains(&count) {
            return Err(Error::input(format!(
                "the number of devices must be from 1 to {MAX_DEVICES}"
            )));
        }
        let real = devices.iter().filter(|device| !is_software(device)).count().max(1);
        if peers.group.size > 1 {
            if count > 1 {
                return Err(Error::input("each rank takes one device; start more ranks instead"));
            }
            // The ranks of a machine take its devices in turn.
            ids = vec![if ids.is_empty() {
                peers.local_rank % real
            } else {
                ids[peers.local_rank % ids.len()]
            }];
        } else if ids.is_empty() {
            if backend == device::Backend::Wgpu && count > real {
                tracing::warn!(
                    "{count} workers share {real} of wgpu's adapters, which makes them no faster"
                );
            }
            ids.extend(
                (0..count).map(|id| if backend == device::Backend::Cuda { id } else { id % real }),
            );
        }
        let open = |&id: &usize| match devices.get(id) {
            Some(device) => Ok(Processor::open(backend, device.clone())),
            None => Err(Error::input(format!(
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
        Ok(processors)
    }
}

fn best_backend() -> device::Backend {
    let has_hardware = |backend: &device::Backend| match backend.devices() {
        Ok(devices) => !is_software(&devices[0]),
        Err(graphburn_kernels::Error::Incomplete(advice)) => {
            tracing::warn!("not using {backend}: {advice}");
            false
        }
        Err(_) => false,
    };
    device::Backend::ALL.into_iter().find(has_hardware).unwrap_or(device::Backend::Cpu)
}
