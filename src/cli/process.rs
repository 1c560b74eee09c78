//! Sets up a process that the command has to itself.

use crate::error::{Error, Result};

/// Suits the environment, the allocator and the global threads to [`run_command`](crate::run_command).
///
/// # Safety
///
/// The process must have no other thread.
pub unsafe fn prepare_process() -> Result<()> {
    // Burn calls `Device::default()` itself, which otherwise means CUDA, with or without a driver.
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("BURN_DEVICE", "flex") };
    // Mesa's Vulkan drivers look for a Wayland display. With no folder to look in, as under cron or
    // in a container, libwayland complains on stderr, unless it is given a whole path.
    let is_whole_path = |name| std::env::var(name).is_ok_and(|path| path.starts_with('/'));
    if cfg!(target_os = "linux")
        && !is_whole_path("XDG_RUNTIME_DIR")
        && !is_whole_path("WAYLAND_DISPLAY")
    {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("WAYLAND_DISPLAY", "/dev/null") };
    }
    // Every step allocates the same large tensors. By default glibc returns them to the system, and
    // the next step pays a page fault for every 4 KiB.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `mallopt` only sets numbers.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 512 << 20);
    }
    // As a member of the pool, this thread works on each kernel and need not wake from waiting.
    let pool = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    pool.map_err(|error| Error::failure(format!("cannot start threads: {error}")))
}
