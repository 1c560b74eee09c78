//! Sets up the process, and hands over to the library.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;

use std::process::ExitCode;

fn main() -> ExitCode {
    // Burn calls `Device::default()` itself, which otherwise means CUDA, with or without a driver.
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("BURN_DEVICE", "flex") };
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
