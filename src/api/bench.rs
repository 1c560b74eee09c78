//! Times a task's fixed workloads.

use super::Engine;
use crate::config::{Layers, Source};
use crate::error::{Error, Result};
use crate::run::Checkpoints;
use crate::task::Summary;
use crate::task::bench::{Bench, Figure, Measurement, Workload};
use serde_json::json;
use std::path::Path;

impl Engine {
    /// The names that [`Self::bench`] takes.
    pub fn workloads(&self) -> Vec<&'static str> {
        self.all_workloads().map(|workload| workload.name).collect()
    }

    fn all_workloads(&self) -> impl Iterator<Item = &Workload> {
        self.tasks.iter().flat_map(|task| task.workloads)
    }

    /// Times the workload `name`, as `graphburn bench` does: on `data` or else the generated sample,
    /// and with `KEY=VALUE` settings over its own.
    pub fn bench(&self, name: &str, data: Option<&Path>, set: &[String]) -> Result<Summary> {
        let unknown = || {
            Error::input(format!(
                "unknown workload `{name}`; there are {}",
                self.workloads().join(", ")
            ))
        };
        let workload =
            self.all_workloads().find(|workload| workload.name == name).ok_or_else(unknown)?;
        let texts = workload.keys.iter().chain(data.map(|_| &workload.keys_for_data));
        let keys = Vec::from_iter(texts.flat_map(|keys| keys.split_whitespace()));
        self.run(|| {
            let mut layers = Layers::default();
            layers
                .assignments(&keys, Source::Preset)?
                .assignments(set, Source::User)?
                .data(data)?;
            let spec = self.spec(&layers)?;
            spec.keys.require_usable()?;
            let workers = &self.workers()?;
            self.ensure_present(&spec.config().data)?;
            let scratch = tempfile::tempdir()
                .map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
            let bench =
                Bench { config: spec.config(), workers, files: Checkpoints::of(scratch.path()) };
            let Measurement { cost, figure, details } = spec.task.bench(&bench, name)?;
            let (value, unit) = match figure {
                Figure::Rate { items, unit } => (items / cost.seconds, unit),
                Figure::Time { items, unit } => (1e3 * cost.seconds / items, unit),
            };
            let value: f64 = format!("{value:.3e}").parse().expect("it is a number");
            let mut fields = json!({
                "backend": workers.first().processor.backend,
                "name": name,
                "value": value,
                "unit": unit,
                "launches": cost.launches,
                "compiled": cost.compiled,
            });
            details.into_iter().for_each(|(name, value)| fields[name] = value);
            Ok(Summary::new(fields, format!("{name}: {value} {unit}")))
        })
    }
}
