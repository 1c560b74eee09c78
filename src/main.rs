//! Sets up the process, and hands over to the library.

use std::process::ExitCode;

fn main() -> ExitCode {
    // Burn calls `Device::default()` itself, which otherwise means CUDA, with or without a driver.
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("BURN_DEVICE", "flex") };
    keep_freed_memory();
    // As a member of the pool, this thread works on each kernel and need not wake from waiting.
    let pool = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    if let Err(error) = pool {
        eprintln!("error: cannot start threads: {error}");
        return ExitCode::FAILURE;
    }
    graphburn::main()
}

/// Every step allocates the same large tensors. By default glibc returns them to the system, and
/// the next step pays a page fault for every 4 KiB.
fn keep_freed_memory() {
    // SAFETY: `mallopt` only sets numbers, and no other thread exists yet.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 512 << 20);
    }
}
