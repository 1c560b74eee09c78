//! Finds the devices of each backend, without panicking when a driver is missing.

#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "wgpu")]
mod wgpu;

use crate::Error;
use burn::tensor::{Device, Tensor};
use serde::Serialize;
use std::fmt;

/// A way to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// NVIDIA's driver and NVRTC.
    Cuda,
    /// Vulkan, Metal or DirectX 12.
    Wgpu,
    /// SIMD on all cores.
    Cpu,
}

impl Backend {
    /// Every backend, the preferred one first.
    pub const ALL: [Self; 3] = [Self::Cuda, Self::Wgpu, Self::Cpu];

    /// Its devices, the fastest [`Class`] first. If it has none, the error says what is missing.
    pub fn devices(self) -> Result<Vec<Device>, Error> {
        match self {
            Self::Cpu => Ok(vec![Device::flex()]),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => wgpu::devices(),
            #[cfg(feature = "cuda")]
            Self::Cuda => cuda::devices(),
            #[allow(unreachable_patterns)]
            _ => Err(Error::Unavailable(format!(
                "this binary was built without the `{self}` feature"
            ))),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "cuda",
            Self::Wgpu => "wgpu",
            Self::Cpu => "cpu",
        })
    }
}

/// An open device, and what a job needs to know about it.
#[derive(Clone, Debug)]
pub struct Processor {
    /// The backend that drives it.
    pub backend: Backend,
    /// Burn's handle.
    pub device: Device,
    /// The name that the device gives itself.
    pub name: String,
    /// How many floats its largest tensor holds.
    pub max_tensor_len: usize,
    /// The bytes of the largest page of a table.
    pub max_page_bytes: usize,
    /// The most pages that a table may have, which a kernel must bind all at once.
    pub max_pages: usize,
    /// The bytes of a GPU's own memory that were free when it was opened, if its driver tells.
    pub memory: Option<u64>,
}

impl Processor {
    /// All cores.
    pub fn cpu() -> Self {
        let threads = rayon::current_num_threads();
        let lanes = crate::simd::lane_count();
        Self {
            backend: Backend::Cpu,
            device: Device::flex(),
            name: format!("{threads} threads, {}-bit SIMD", 32 * lanes),
            max_tensor_len: isize::MAX as usize / size_of::<f32>(),
            max_page_bytes: isize::MAX as usize,
            max_pages: usize::MAX,
            memory: None,
        }
    }

    /// Opens one of the [`Backend::devices`] of `backend`, and proves with a small kernel that it works.
    pub fn open(backend: Backend, device: Device) -> Result<Self, Error> {
        match backend {
            #[cfg(feature = "cuda")]
            Backend::Cuda => cuda::open(device),
            #[cfg(feature = "wgpu")]
            Backend::Wgpu => wgpu::open(device),
            _ => Ok(Self { device, ..Self::cpu() }),
        }
    }

    /// A GPU whose memory is not known.
    #[cfg(feature = "cube")]
    fn gpu(backend: Backend, device: Device) -> Self {
        /// The bindings that a kernel needs beside a table's pages.
        const OTHER_BINDINGS: usize = 6;
        let client = cube_device(&device).client();
        let properties = client.properties();
        // Kernels index with 32 bits.
        let max_page_bytes = properties.memory.max_page_size.min(4 << 31) as usize;
        Self {
            backend,
            name: properties.identity.name.clone(),
            max_tensor_len: max_page_bytes / size_of::<f32>(),
            max_page_bytes,
            max_pages: crate::cube::spare_bindings(&client).saturating_sub(OTHER_BINDINGS).max(1),
            memory: None,
            device,
        }
    }

    /// Compiles and runs one kernel.
    #[cfg(feature = "cube")]
    fn prove(&self) -> Result<(), Error> {
        let rows = Tensor::<2>::from_data([[1f32], [2.0]], &self.device);
        crate::gather_rows(vec![rows], [1]).try_into_scalar::<f32>()?;
        Ok(())
    }

    /// Whether [`Self::fetch`] copies from card to card, and not through the host.
    pub fn fetches_directly(&self) -> bool {
        #[cfg(feature = "cuda")]
        return self.backend == Backend::Cuda && cuda::copies_between_cards();
        #[cfg(not(feature = "cuda"))]
        false
    }

    /// A matrix of any device of this backend, on this one.
    pub fn fetch(&self, matrix: Tensor<2>) -> Result<Tensor<2>, Error> {
        if matrix.device() == self.device {
            return Ok(matrix);
        }
        #[cfg(feature = "cuda")]
        if self.fetches_directly() {
            return cuda::fetch(matrix, &self.device);
        }
        let shape = matrix.dims();
        let values = matrix.try_into_vec_as::<f32>()?;
        Ok(Tensor::from_data(burn::tensor::TensorData::new(values, shape), &self.device))
    }
}

/// How fast a kind of device is likely to be, the fastest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// A card of its own, or the CPU backend.
    Dedicated,
    /// A GPU within the processor, or one that its driver does not tell of.
    Integrated,
    /// It only emulates a GPU, which is slower than the CPU backend.
    Software,
}

impl Class {
    /// The class of `device`.
    pub fn of(device: &Device) -> Self {
        match device.as_dispatch() {
            #[cfg(feature = "wgpu")]
            burn::backend::DispatchDevice::Cube(cubecl::Device::Wgpu(adapter)) => {
                wgpu::class(adapter)
            }
            _ => Self::Dedicated,
        }
    }
}

/// CubeCL's handle of a GPU.
#[cfg(feature = "cube")]
pub(crate) fn cube_device(device: &Device) -> &cubecl::Device {
    let burn::backend::DispatchDevice::Cube(cube) = device.as_dispatch() else {
        unreachable!("it is a GPU")
    };
    cube
}

/// With a stream for each thread, which is the default, WGPU can return stale data for a tensor
/// that another thread wrote.
#[cfg(feature = "cube")]
fn enumerate(kind: burn::tensor::DeviceType) -> Vec<Device> {
    use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig};
    static ONE_STREAM: std::sync::Once = std::sync::Once::new();
    ONE_STREAM.call_once(|| {
        let mut config = CubeClRuntimeConfig::default().override_from_env();
        config.streaming.max_streams = 1;
        CubeClRuntimeConfig::set(config);
    });
    Device::enumerate(kind).into_vec()
}
