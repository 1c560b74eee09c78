//! The `graphburn` command.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;

use std::process::ExitCode;

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet.
    if let Err(error) = unsafe { graphburn::prepare_process() } {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    graphburn::main()
}
