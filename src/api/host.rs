//! Keeps the library's work apart from the program that calls it.

use crate::cluster::thread_pool;
use crate::error::{Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use tracing::dispatcher;

/// The threads that a call runs on. Kernels share their work best from a thread of their pool.
pub enum Host {
    /// The caller's, which is in the global pool, as the command's main thread is.
    Caller,
    Own(rayon::ThreadPool),
}

impl Host {
    pub fn own_threads() -> Result<Self> {
        thread_pool(rayon::current_num_threads()).map(Self::Own)
    }

    /// Runs `job`, and turns a panic in it into an error.
    pub fn run<T: Send>(&self, job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let Self::Own(pool) = self else { return job() };
            let subscriber = dispatcher::get_default(Clone::clone);
            let job = || pool.install(|| dispatcher::with_default(&subscriber, job));
            // A caller that is in a rayon pool would take up other tasks while it waited for this
            // pool, and one of those could wait for the model that it holds. A join takes up nothing.
            let joined = std::thread::scope(|scope| scope.spawn(job).join());
            joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        }));
        outcome.unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let cause =
                text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no cause was given");
            Err(Error::failure(format!("the work ended in a panic: {cause}")))
        })
    }
}
