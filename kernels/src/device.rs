//! Finds the devices of each backend, without panicking when a driver is missing.

use crate::Error;
use burn::tensor::Device;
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

    /// Its devices, software adapters last. If it has none, the error says what is missing.
    pub fn devices(self) -> Result<Vec<Device>, Error> {
        match self {
            Self::Cpu => Ok(vec![Device::flex()]),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => wgpu_devices(),
            #[cfg(feature = "cuda")]
            Self::Cuda => cuda_devices(),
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
    /// The bytes of a GPU's own memory, if its driver tells.
    pub memory: Option<u64>,
}

impl Processor {
    fn cpu() -> Self {
        let threads = rayon::current_num_threads();
        let lanes = crate::simd::lane_count();
        Self {
            backend: Backend::Cpu,
            device: Device::flex(),
            name: format!("{threads} threads, {}-bit SIMD", 32 * lanes),
            max_tensor_len: isize::MAX as usize / size_of::<f32>(),
            memory: None,
        }
    }

    /// Opens one of the [`Backend::devices`] of `backend`.
    pub fn open(backend: Backend, device: Device) -> Self {
        #[cfg(feature = "cube")]
        if let burn::backend::DispatchDevice::Cube(cube) = device.as_dispatch() {
            let client = cube.client();
            let properties = client.properties();
            // Kernels index with 32 bits, and CUDA's padded rows need room within that.
            let max_tensor_len = (properties.memory.max_page_size / 4).min(1 << 31) as usize;
            return Self {
                backend,
                name: properties.identity.name.clone(),
                max_tensor_len,
                memory: properties.memory.max_memory(),
                device,
            };
        }
        Self { backend, device, ..Self::cpu() }
    }
}

/// Whether `device` only emulates a GPU, which is slower than the CPU backend.
#[cfg_attr(not(feature = "wgpu"), expect(unused_variables))]
pub fn is_software(device: &Device) -> bool {
    #[cfg(feature = "wgpu")]
    return *device == Device::wgpu(burn::tensor::DeviceKind::Cpu);
    #[cfg(not(feature = "wgpu"))]
    false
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

#[cfg(feature = "wgpu")]
fn wgpu_devices() -> Result<Vec<Device>, Error> {
    let mut devices = enumerate(burn::tensor::DeviceType::Wgpu);
    devices.sort_by_key(is_software);
    if devices.is_empty() {
        let advice =
            "no WGPU adapter was found; install your GPU's Vulkan, Metal or DirectX 12 driver";
        return Err(Error::Unavailable(advice.into()));
    }
    Ok(devices)
}

#[cfg(feature = "cuda")]
fn cuda_devices() -> Result<Vec<Device>, Error> {
    let devices = enumerate(burn::tensor::DeviceType::Cuda);
    if devices.is_empty() {
        return Err(Error::Unavailable("no NVIDIA driver or GPU was found".into()));
    }
    // SAFETY: this only tries to load the NVRTC shared library.
    if !unsafe { cudarc::nvrtc::sys::is_culib_present() } {
        return Err(Error::Incomplete(
            "an NVIDIA driver is here, but NVRTC, which compiles the kernels, is not; install the \
             CUDA 13 toolkit, and put the folder with libnvrtc on the library path (LD_LIBRARY_PATH)",
        ));
    }
    let root = cubecl::cuda::install::cuda_path();
    if !root.is_some_and(|root| root.join("include/cuda_runtime.h").exists()) {
        return Err(Error::Incomplete(
            "NVRTC is here, but the CUDA headers are not; install the CUDA 13 toolkit, and set \
             CUDA_PATH to the folder with include/cuda_runtime.h",
        ));
    }
    Ok(devices)
}
