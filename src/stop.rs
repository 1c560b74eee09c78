//! A request to stop, which long loops poll.

use crate::error::{Error, Result};
use signal_hook::{consts, flag, low_level};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// By default it is never requested, and signals keep their usual effect.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// From now on, Ctrl-C, SIGTERM and SIGUSR1 make the request and no longer end the process. A
    /// second Ctrl-C does end it.
    pub fn on_signals() -> Result<Self> {
        let stop = Self::default();
        stop.listen().map_err(|error| Error::Failure(format!("cannot handle signals: {error}")))?;
        Ok(stop)
    }

    fn listen(&self) -> std::io::Result<()> {
        // `timeout` sends one signal twice: to its child, and to the child's group.
        const ECHO: Duration = Duration::from_millis(20);
        let (start, first_nanos) = (Instant::now(), AtomicU64::new(u64::MAX));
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

    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}
