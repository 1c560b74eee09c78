//! Turns signals into a request to stop, which long loops poll.

use signal_hook::{consts, flag, low_level};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// Until it listens, signals keep their usual effect.
#[derive(Default)]
pub struct Signals(Arc<AtomicBool>);

impl Signals {
    /// From now on, Ctrl-C, SIGTERM and SIGUSR1 are noted and no longer end the process. A second
    /// Ctrl-C does end it.
    pub fn listen(&self) -> std::io::Result<()> {
        // `timeout` sends one signal twice: to its child, and to the child's group.
        const ECHO: Duration = Duration::from_millis(20);
        let start = Instant::now();
        let first_nanos = AtomicU64::new(u64::MAX);
        let end_at_second = move || {
            let now = start.elapsed().as_nanos() as u64;
            let first = first_nanos.fetch_min(now, Ordering::Relaxed);
            if Duration::from_nanos(now.saturating_sub(first)) > ECHO {
                low_level::exit(1);
            }
        };
        // SAFETY: reading the clock, an atomic update and `_exit` are all safe within a handler.
        unsafe { low_level::register(consts::SIGINT, end_at_second) }?;
        flag::register(consts::SIGINT, self.0.clone())?;
        flag::register(consts::SIGTERM, self.0.clone())?;
        #[cfg(unix)]
        {
            flag::register(consts::SIGUSR1, self.0.clone())?;
            // Caught, a limit on file sizes fails the write as a full disk does.
            flag::register(consts::SIGXFSZ, Arc::default())?;
        }
        Ok(())
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
