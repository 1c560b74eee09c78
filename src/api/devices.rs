//! Lists the devices, and holds their kernels to their formulas.

use super::Engine;
use crate::error::{Error, Result};
use crate::text::aligned;
use graphburn_kernels::check;
use graphburn_kernels::device::{Backend, Class, Processor};
use serde::Serialize;
use std::fmt;

/// The devices of a machine. Its text and its JSON are what `graphburn devices` prints.
#[derive(Default, Serialize)]
pub struct DeviceReport {
    devices: Vec<Found>,
    unavailable: Vec<Unavailable>,
}

#[derive(Serialize)]
struct Found {
    backend: Backend,
    id: usize,
    name: String,
    software: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<check::Report>,
}

#[derive(Serialize)]
struct Unavailable {
    backend: Backend,
    reason: String,
}

impl Engine {
    /// The devices of its backend, or of all backends if that is `Auto`.
    pub fn list_devices(&self) -> Result<DeviceReport> {
        self.examine_devices(|_, _| Ok(Vec::new()))
    }

    /// Lists the devices, and runs every kernel on each against its formula.
    pub fn check_devices(&self) -> Result<DeviceReport> {
        self.examine_devices(|id, Processor { backend, device, .. }| {
            tracing::info!("checking {backend} {id}");
            Ok(check::run(device).collect::<Result<_, _>>()?)
        })
    }

    fn examine_devices(
        &self,
        check: impl Fn(usize, &Processor) -> Result<Vec<check::Report>> + Send,
    ) -> Result<DeviceReport> {
        let named = self.devices.backend.named();
        self.run(move || {
            let mut report = DeviceReport::default();
            for backend in named.map_or(Backend::ALL.into(), |named| vec![named]) {
                let mut opened = Vec::new();
                match backend.devices() {
                    Ok(devices) => opened
                        .extend(devices.into_iter().map(|device| Processor::open(backend, device))),
                    Err(error) => opened.push(Err(error)),
                }
                let has_any = opened.iter().any(Result::is_ok);
                for (id, processor) in opened.into_iter().enumerate() {
                    let processor = match processor {
                        Ok(processor) => processor,
                        Err(error) if named.is_some() && !has_any => return Err(error.into()),
                        Err(error) => {
                            report
                                .unavailable
                                .push(Unavailable { backend, reason: error.to_string() });
                            continue;
                        }
                    };
                    let checks = check(id, &processor)?;
                    let software = Class::of(&processor.device) == Class::Software;
                    report.devices.push(Found {
                        backend,
                        id,
                        name: processor.name,
                        software,
                        checks,
                    });
                }
            }
            Ok(report)
        })
    }
}

impl DeviceReport {
    /// Fails if a kernel that was checked differs from its formula.
    pub fn verdict(&self) -> Result<()> {
        match self
            .devices
            .iter()
            .flat_map(|found| &found.checks)
            .filter(|check| !check.passed)
            .count()
        {
            0 => Ok(()),
            failed => Err(Error::failure(format!(
                "{failed} kernels differ from their formulas by more than {}",
                check::TOLERANCE
            ))),
        }
    }
}

impl fmt::Display for DeviceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        for Found { backend, id, name, software, checks } in &self.devices {
            let note = if *software { " (software; `auto` passes it over)" } else { "" };
            parts.push(format!("{backend} {id}: {name}{note}"));
            let rows = checks.iter().map(|check| {
                let verdict = if check.passed { "  ok" } else { "  FAILED" };
                let rate = format!("{:>9.1} M {}", check.rate / 1e6, check.unit);
                [verdict.into(), check.kernel.clone(), format!("error {:.1e}", check.error), rate]
            });
            parts.extend((!checks.is_empty()).then(|| aligned(rows)));
        }
        for Unavailable { backend, reason } in &self.unavailable {
            parts.push(format!("{backend}: unavailable: {reason}"));
        }
        f.write_str(&parts.join("\n"))
    }
}
