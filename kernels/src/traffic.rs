//! Counts what a process asks of its GPUs, which shows on any driver whether a step suits one.

/// What was launched during some work.
#[derive(Debug, Default)]
pub struct Traffic {
    /// How many times a kernel was launched.
    pub launches: u64,
    /// A hash of each distinct kernel. A device compiles a kernel when it first sees it.
    pub kernels: std::collections::HashSet<u128>,
}

/// Does `work`, and counts the launches of all threads meanwhile. The CPU backend has none.
#[cfg(feature = "cube")]
pub fn count<T>(work: impl FnOnce() -> T) -> (T, Traffic) {
    use cubecl::logging::{LaunchObservation, LaunchObserver};
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    struct Counter(AtomicU64);
    impl LaunchObserver for Counter {
        fn launched(&self, _: &'static str) {
            self.0.fetch_add(1, Relaxed);
        }
    }
    let counter = Arc::new(Counter(AtomicU64::new(0)));
    let _observation = LaunchObservation::new(counter.clone());
    let kernels = cubecl::launched::LaunchedKernels::new();
    let result = work();
    let kernels = kernels.finish().into_iter().collect();
    (result, Traffic { launches: counter.0.load(Relaxed), kernels })
}

/// Does `work`. This build has no GPU backend, and so nothing to count.
#[cfg(not(feature = "cube"))]
pub fn count<T>(work: impl FnOnce() -> T) -> (T, Traffic) {
    (work(), Traffic::default())
}
