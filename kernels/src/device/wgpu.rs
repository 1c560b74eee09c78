//! WGPU's adapters, and their memory, which WGPU itself does not tell.

use super::{Backend, Class, Processor, enumerate};
use crate::Error;
use ash::vk;
use burn::tensor::{Device, DeviceType};
use cubecl::wgpu::{WgpuDevice, WgpuDeviceKind};

pub fn class(adapter: &WgpuDevice) -> Class {
    match adapter.kind {
        WgpuDeviceKind::DiscreteGpu(_) => Class::Dedicated,
        WgpuDeviceKind::Cpu => Class::Software,
        _ => Class::Integrated,
    }
}

pub fn devices() -> Result<Vec<Device>, Error> {
    let mut devices = enumerate(DeviceType::Wgpu);
    // A laptop's driver may list the GPU within the processor before the faster card.
    devices.sort_by_key(Class::of);
    if devices.is_empty() {
        let advice =
            "no WGPU adapter was found; install your GPU's Vulkan, Metal or DirectX 12 driver";
        return Err(Error::Unavailable(advice.into()));
    }
    Ok(devices)
}

pub fn open(device: Device) -> Result<Processor, Error> {
    let processor = Processor::gpu(Backend::Wgpu, device);
    let name = &processor.name;
    let unusable = |error| Error::Unusable(format!("{name} cannot run a kernel: {error}"));
    processor.prove().map_err(unusable)?;
    Ok(Processor { memory: free_memory(name), ..processor })
}

/// The bytes that Vulkan has left for this process on the adapter `name`, or of several with that name on
/// the fullest.
fn free_memory(name: &str) -> Option<u64> {
    // SAFETY: the loader is the system's, and each handle is used only while its instance lives.
    unsafe {
        let entry = ash::Entry::load().ok()?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
        let settings = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = entry.create_instance(&settings, None).ok()?;
        let is_named = |&adapter: &vk::PhysicalDevice| {
            let properties = instance.get_physical_device_properties(adapter);
            properties.device_name_as_c_str().is_ok_and(|own| own.to_bytes() == name.as_bytes())
        };
        let free = |adapter| {
            let extensions = instance.enumerate_device_extension_properties(adapter).ok()?;
            let has_budget = extensions.iter().any(|extension| {
                extension.extension_name_as_c_str() == Ok(vk::EXT_MEMORY_BUDGET_NAME)
            });
            let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
            let mut properties = vk::PhysicalDeviceMemoryProperties2::default();
            if has_budget {
                properties = properties.push_next(&mut budget);
            }
            instance.get_physical_device_memory_properties2(adapter, &mut properties);
            let memory = properties.memory_properties;
            let heaps = memory.memory_heaps_as_slice().iter().enumerate();
            let local =
                heaps.filter(|(_, heap)| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
            let left = |at: usize| budget.heap_budget[at].saturating_sub(budget.heap_usage[at]);
            local.map(|(at, heap)| if has_budget { left(at) } else { heap.size }).max()
        };
        let adapters = instance.enumerate_physical_devices().unwrap_or_default();
        let least = adapters.into_iter().filter(is_named).filter_map(free).min();
        instance.destroy_instance(None);
        least
    }
}
