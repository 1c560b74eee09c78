//! Chooses and opens the devices of a job.

use super::Peers;
use crate::error::{Error, Result};
use graphburn_kernels::device::{self, Class, Processor};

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
        let first = self.ids.first().copied().unwrap_or(0);
        let backend = self.backend.named().unwrap_or_else(|| best_backend(first));
        let unusable = |error| Error::input(format!("cannot use {backend}: {error}"));
        let devices = backend.devices().map_err(unusable)?;
        let count = self.count;
        let mut ids = self.ids.clone();
        if !(1..=MAX_DEVICES).contains(&count) {
            return Err(Error::input(format!(
                "the number of devices must be from 1 to {MAX_DEVICES}"
            )));
        }
        // A slower kind of device would hold up the others.
        let real =
            devices.iter().filter(|device| Class::of(device) == Class::of(&devices[0])).count();
        let mut local_ids = Vec::new();
        if peers.group.size > 1 {
            if count > 1 {
                return Err(Error::input("each rank takes one device; start more ranks instead"));
            }
            // The ranks of a machine take its devices in turn.
            let id = |rank: usize| if ids.is_empty() { rank % real } else { ids[rank % ids.len()] };
            local_ids.extend((0..peers.local_size).map(id));
            ids = vec![id(peers.local_rank)];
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
        let open = |&id: &usize| {
            let missing = format!("{backend} has no device {id}; `graphburn devices` lists them");
            let device = devices.get(id).ok_or_else(|| Error::input(missing))?;
            let processor = Processor::open(backend, device.clone()).map_err(unusable)?;
            let users =
                [&ids, &local_ids].map(|ids| ids.iter().filter(|&&other| other == id).count());
            let memory = processor.memory.map(|free| free / users[0].max(users[1]) as u64);
            Ok(Processor { memory, ..processor })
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

/// The first backend that has real hardware, and can run a kernel on its device `id`, or else its first.
fn best_backend(id: usize) -> device::Backend {
    let works = |&backend: &device::Backend| {
        let is_proven = |devices: Vec<_>| {
            let device = devices.get(id).unwrap_or(&devices[0]);
            let is_hardware = Class::of(&devices[0]) != Class::Software;
            if is_hardware {
                Processor::open(backend, device.clone()).map(|_| true)
            } else {
                Ok(false)
            }
        };
        backend.devices().and_then(is_proven).unwrap_or_else(|error| {
            if !matches!(error, graphburn_kernels::Error::Unavailable(_)) {
                tracing::warn!("not using {backend}: {error}");
            }
            false
        })
    };
    device::Backend::ALL.into_iter().find(works).unwrap_or(device::Backend::Cpu)
}
