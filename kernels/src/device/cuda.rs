//! What CubeCL does not ask NVIDIA's driver: why it fails, what is free, and copies between cards.

use super::{Backend, Processor, cube_device, enumerate};
use crate::Error;
use crate::form::primitive;
use burn::backend::Cube;
use burn::tensor::{Device, DeviceType, Tensor};
use burn_cubecl::tensor::CubeTensor;
use cubecl::cuda::CudaRuntime;
use cubecl_runtime::runtime::Runtime;
use cudarc::driver::sys::{self, CUcontext, CUdevice_attribute, CUresult};
use cudarc::driver::{DriverError, result};

/// Whether the driver has a call, of which cudarc would take the absence for a reason to panic.
fn driver_has(call: &str) -> bool {
    // SAFETY: the symbol is only looked up.
    unsafe { sys::culib().get::<*const ()>(call.as_bytes()).is_ok() }
}

/// The name of an error, without asking a driver that may not have started.
fn named(error: DriverError) -> String {
    format!("{:?}", error.0)
}

pub fn devices() -> Result<Vec<Device>, Error> {
    // SAFETY: this only tries to load the driver's shared library.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::Unavailable("no NVIDIA driver was found".into()));
    }
    if let Err(error) = result::init()
        && error.0 != CUresult::CUDA_ERROR_NO_DEVICE
    {
        return Err(Error::Unusable(format!(
            "an NVIDIA driver is here, but fails to start with {}; `nvidia-smi` may tell more, and \
             after an update of the driver a restart often helps",
            named(error)
        )));
    }
    let devices = enumerate(DeviceType::Cuda);
    if devices.is_empty() {
        return Err(Error::Unavailable("the NVIDIA driver finds no GPU".into()));
    }
    // SAFETY: this only tries to load the NVRTC shared library.
    if !unsafe { cudarc::nvrtc::sys::is_culib_present() } {
        return Err(Error::Unusable(
            "an NVIDIA driver is here, but NVRTC, which compiles the kernels, is not; install the \
             CUDA 13 toolkit, and put the folder with libnvrtc on the library path (LD_LIBRARY_PATH)"
                .into(),
        ));
    }
    let root = cubecl::cuda::install::cuda_path();
    if !root.is_some_and(|root| root.join("include/cuda_runtime.h").exists()) {
        return Err(Error::Unusable(
            "NVRTC is here, but the CUDA headers are not; install the CUDA 13 toolkit, and set \
             CUDA_PATH to the folder with include/cuda_runtime.h"
                .into(),
        ));
    }
    Ok(devices)
}

/// A card, and the context that CubeCL has there too.
struct Card {
    handle: sys::CUdevice,
    context: CUcontext,
}

impl Card {
    fn of(device: &cubecl::Device) -> Result<Self, DriverError> {
        let cubecl::Device::Cuda(card) = device else { unreachable!("it is NVIDIA's") };
        let handle = result::device::get(card.index as i32)?;
        // SAFETY: the handle is the driver's own. As with CubeCL, the context lasts to the end of the process.
        Ok(Self { handle, context: unsafe { result::primary_ctx::retain(handle) }? })
    }

    /// Does `work` in this card's context, and leaves the thread with none.
    fn run<T>(&self, work: impl FnOnce() -> Result<T, DriverError>) -> Result<T, DriverError> {
        // SAFETY: the context is never released, and CubeCL calls the driver on threads of its own.
        unsafe { result::ctx::set_current(self.context) }?;
        let outcome = work();
        // SAFETY: a null context only unbinds the thread.
        unsafe { result::ctx::set_current(std::ptr::null_mut()) }.and(outcome)
    }

    fn capability(&self) -> Result<String, DriverError> {
        use CUdevice_attribute::*;
        // SAFETY: the handle is the driver's own.
        let part = |attribute| unsafe { result::device::get_attribute(self.handle, attribute) };
        let major = part(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok(format!("{major}.{}", part(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?))
    }
}

pub fn open(device: Device) -> Result<Processor, Error> {
    let refused = |error| {
        let advice = "another process may have filled or locked it";
        Error::Unusable(format!("the card does not open, with {}; {advice}", named(error)))
    };
    // CubeCL would panic where this fails.
    let card = Card::of(cube_device(&device)).map_err(refused)?;
    let total = cube_device(&device).client().properties().memory.max_memory();
    let free = || card.run(result::mem_get_info).map(|(free, _)| free as u64);
    let free = driver_has("cuMemGetInfo_v2").then(free).transpose().map_err(refused)?;
    let gpu = Processor::gpu(Backend::Cuda, device);
    // CUDA pads the rows of a tensor, to less than twice their length.
    let processor =
        Processor { memory: free.or(total), max_tensor_len: gpu.max_tensor_len / 2, ..gpu };
    let Err(error) = processor.prove() else { return Ok(processor) };
    let name = &processor.name;
    let cause = error.to_string();
    let [nvrtc, driver] = [nvrtc_version(), driver_version()];
    let text =
        |version: Option<[i32; 2]>| version.map_or(String::new(), |[a, b]| format!(" {a}.{b}"));
    Err(Error::Unusable(if cause.contains("--gpu-architecture") {
        format!(
            "NVRTC{} cannot compile for {name}, whose compute capability is {}; put an NVRTC that \
             knows this card on the library path (CUDA 13 needs 7.5 or more), or use --backend wgpu",
            text(nvrtc),
            card.capability().map_err(refused)?
        )
    } else if nvrtc > driver && !matches!(error, Error::OutOfMemory(_)) {
        format!(
            "NVRTC{} is newer than the driver, which loads kernels of up to CUDA{}; update the \
             driver, or put an NVRTC of that version on the library path",
            text(nvrtc),
            text(driver)
        )
    } else {
        format!("{name} cannot run a kernel: {cause}")
    }))
}

fn driver_version() -> Option<[i32; 2]> {
    let mut version = 0;
    // SAFETY: the call writes that one number.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().ok()?;
    Some([version / 1000, version % 1000 / 10])
}

fn nvrtc_version() -> Option<[i32; 2]> {
    use cudarc::nvrtc::sys::{culib, nvrtcVersion};
    let [mut major, mut minor] = [0; 2];
    // SAFETY: the symbol is looked up first, and the call writes those two numbers.
    unsafe {
        culib().get::<*const ()>(b"nvrtcVersion").ok()?;
        nvrtcVersion(&mut major, &mut minor).result().ok()?;
    }
    Some([major, minor])
}

pub fn copies_between_cards() -> bool {
    driver_has("cuMemcpyPeer")
}

/// Copies a matrix to another card, and waits for that. Cards that can reach each other's memory do so
/// directly. Unlike CubeCL's own copy, this needs no NCCL, and both buffers are idle while it runs.
pub fn fetch(matrix: Tensor<2>, device: &Device) -> Result<Tensor<2>, Error> {
    let source = primitive::<Cube>(matrix);
    let device = cube_device(device).clone();
    let client = device.client();
    let len = source.handle.size_in_used() as usize;
    let target = CubeTensor { handle: client.empty(len), client, device, ..source.clone() };
    let [from, to] = [&source, &target].map(|CubeTensor { client, handle, .. }| {
        cubecl::future::block_on(client.sync())?;
        client.get_resource::<<CudaRuntime as Runtime>::Server>(handle.clone())
    });
    let from = from.map_err(Error::of_device)?;
    let to = to.map_err(Error::of_device)?;
    let copy = || {
        let other = Card::of(&source.device)?;
        let own = Card::of(&target.device)?;
        // SAFETY: both buffers have `len` bytes, stay in place while they are held, and no kernel writes
        // to either. Enabling access fails harmlessly if it is on already, or if the cards lack it.
        own.run(|| unsafe {
            sys::cuCtxEnablePeerAccess(other.context, 0);
            let [from, to] = [&from, &to].map(|buffer| buffer.resource().ptr);
            sys::cuMemcpyPeer(to, own.context, from, other.context, len).result()?;
            result::ctx::synchronize()
        })
    };
    copy().map_err(|error| Error::Device(named(error)))?;
    Ok(Tensor::from_primitive::<Cube>(target))
}
