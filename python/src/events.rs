//! Keeps what a job tells until Python asks, so that no working thread needs the GIL.

use graphburn::{Event, Observer};
use pyo3::prelude::*;
use std::fmt::Debug;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tracing::field::Field;
use tracing::{Level, Metadata, Subscriber, span};

/// A kind, a text, and for progress the fraction that is done.
pub type Entry = (&'static str, String, f64);

#[derive(Clone, Default)]
pub struct Events {
    entries: Arc<Mutex<Vec<Entry>>>,
    is_stopping: Arc<AtomicBool>,
}

impl Events {
    /// Runs a call of the library without the GIL, and takes in its notes and warnings.
    pub fn run<T: Send>(
        &self,
        py: Python,
        job: impl FnOnce() -> Result<T, graphburn::Error> + Send,
    ) -> PyResult<T> {
        py.detach(|| tracing::subscriber::with_default(self.clone(), job)).map_err(super::exception)
    }

    pub fn set_stopping(&self, is_stopping: bool) {
        self.is_stopping.store(is_stopping, Ordering::Relaxed);
    }

    pub fn take(&self) -> Vec<Entry> {
        std::mem::take(&mut self.entries())
    }

    fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Events {
    fn observe(&self, event: &Event) {
        let entry = match event {
            Event::Progress { job, fraction } => ("progress", job.to_string(), *fraction),
            Event::Ended(job) => ("ended", job.to_string(), 1.0),
            Event::Validation { summary, .. } => ("status", format!("valid {summary}"), 0.0),
            Event::Trial { summary, is_best: true } => ("note", summary.to_string(), 0.0),
            Event::Trial { summary, .. } => ("status", summary.to_string(), 0.0),
            _ => return,
        };
        let mut entries = self.entries();
        entries.pop_if(|(kind, text, _)| {
            *kind == "progress" && entry.0 == "progress" && *text == entry.1
        });
        entries.push(entry);
    }

    fn should_stop(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }
}

/// The library logs plain messages, and has no spans.
impl Subscriber for Events {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && *metadata.level() <= Level::INFO
    }

    fn event(&self, event: &tracing::Event) {
        let kind = if *event.metadata().level() == Level::INFO { "note" } else { "warning" };
        event.record(&mut |_: &Field, message: &dyn Debug| {
            self.entries().push((kind, format!("{message:?}"), 0.0))
        });
    }

    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
