//! The flags that choose where a command computes.

use crate::error::{Error, Result};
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
    /// How many devices to use; only 1 is supported
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "device_ids")]
    devices: usize,
    /// Which device to use, as numbered by `graphburn devices`
    #[arg(long, value_name = "I", value_delimiter = ',', default_value = "0")]
    device_ids: Vec<usize>,
}

impl Compute {
    /// Opens the device, and says which it is.
    pub fn open(&self) -> Result<Processor> {
        let (1, &[id]) = (self.devices, self.device_ids.as_slice()) else {
            return Err(Error::Input("this version computes on exactly one device".into()));
        };
        let backend = self.backend.named().unwrap_or_else(best_backend);
        let devices = backend
            .devices()
            .map_err(|error| Error::Input(format!("cannot use {backend}: {error}")))?;
        let Some(device) = devices.get(id) else {
            return Err(Error::Input(format!(
                "{backend} has no device {id}; `graphburn devices` lists them"
            )));
        };
        let processor = Processor::open(backend, device.clone());
        tracing::info!("backend: {backend} ({})", processor.name);
        Ok(processor)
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
