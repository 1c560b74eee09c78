//! What the server counts, for Prometheus.

use axum::http::StatusCode;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};
use std::sync::atomic::AtomicU64;
use std::time::Duration;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// No text of a client's is among these, so there are few of them.
#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct Labels {
    route: String,
    status: u16,
}

pub struct Metrics {
    registry: Registry,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
    batches: Histogram,
    load: Gauge<f64, AtomicU64>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut own = Self {
            registry: Registry::with_prefix("graphburn"),
            durations: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.0005, 2.0, 17))
            }),
            batches: Histogram::new(exponential_buckets(1.0, 2.0, 11)),
            load: Gauge::default(),
        };
        let about = "The time from a request's head to its reply";
        own.registry.register_with_unit(
            "request_duration",
            about,
            Unit::Seconds,
            own.durations.clone(),
        );
        own.registry.register(
            "batch_questions",
            "The questions that the model took at once",
            own.batches.clone(),
        );
        own.registry.register(
            "load_ratio",
            "The share of the capacity that is taken",
            own.load.clone(),
        );
        own
    }

    pub fn count_request(&self, route: &str, status: StatusCode, duration: Duration) {
        let labels = Labels { route: route.into(), status: status.as_u16() };
        self.durations.get_or_create(&labels).observe(duration.as_secs_f64());
    }

    pub fn count_batch(&self, questions: usize) {
        self.batches.observe(questions as f64);
    }

    pub fn text(&self, load: f64) -> String {
        self.load.set(load);
        let mut out = String::new();
        text::encode(&mut out, &self.registry).expect("writing to a string cannot fail");
        out
    }
}
