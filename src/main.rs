//! Sets up the process, and hands over to the library.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;

use std::process::ExitCode;

fn main() -> ExitCode {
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
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    allocator::keep_freed_memory();
    // As a member of the pool, this thread works on each kernel and need not wake from waiting.
    let pool = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    if let Err(error) = pool {
        eprintln!("error: cannot start threads: {error}");
        return ExitCode::FAILURE;
    }
    graphburn::main()
}
