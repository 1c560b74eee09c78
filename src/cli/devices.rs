use super::{Output, table::aligned};
use crate::error::{Error, Result};
use crate::job;
use graphburn_kernels::check;
use graphburn_kernels::device::{Backend, Processor, is_software};
use serde::Serialize;

/// List the devices of each backend
#[derive(clap::Args)]
#[command(after_help = "Example:
  graphburn devices --check --backend cuda")]
pub struct Args {
    /// Run every kernel on every device against its formula, and print its error and rate
    #[arg(long)]
    check: bool,
    /// Only this backend; `auto` means all
    #[arg(long, value_enum, default_value_t = job::Backend::Auto)]
    backend: job::Backend,
}

#[derive(Default, Serialize)]
struct Report {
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

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let (mut report, named) = (Report::default(), self.backend.named());
        for backend in
            Backend::ALL.into_iter().filter(|&backend| named.is_none_or(|named| named == backend))
        {
            match backend.devices() {
                Ok(devices) => {
                    for (id, device) in devices.into_iter().enumerate() {
                        report.devices.push(self.examine(id, Processor::open(backend, device))?);
                    }
                }
                Err(error) if named.is_some() => return Err(error.into()),
                Err(error) => {
                    report.unavailable.push(Unavailable { backend, reason: error.to_string() })
                }
            }
        }
        output.print(&report, || report.text())?;
        match report
            .devices
            .iter()
            .flat_map(|found| &found.checks)
            .filter(|check| !check.passed)
            .count()
        {
            0 => Ok(()),
            failed => Err(Error::Failure(format!(
                "{failed} kernels differ from their formulas by more than {}",
                check::TOLERANCE
            ))),
        }
    }

    fn examine(
        &self,
        id: usize,
        Processor { backend, device, name, .. }: Processor,
    ) -> Result<Found> {
        let mut checks = Vec::new();
        if self.check {
            tracing::info!("checking {backend} {id}");
            checks = check::run(&device).collect::<Result<_, _>>()?;
        }
        Ok(Found { backend, id, name, software: is_software(&device), checks })
    }
}

impl Report {
    fn text(&self) -> String {
        let mut parts = Vec::new();
        for Found { backend, id, name, software, checks } in &self.devices {
            parts.push(format!(
                "{backend} {id}: {name}{}",
                if *software { " (software; `auto` passes it over)" } else { "" }
            ));
            let rows = checks.iter().map(|check| {
                let verdict = if check.passed { "  ok" } else { "  FAILED" };
                let rate = format!("{:>9.1} M {}", check.rate / 1e6, check.unit);
                [verdict.into(), check.kernel.clone(), format!("error {:.1e}", check.error), rate]
            });
            parts.extend((!checks.is_empty()).then(|| aligned(rows)));
        }
        parts.extend(
            self.unavailable
                .iter()
                .map(|Unavailable { backend, reason }| format!("{backend}: unavailable: {reason}")),
        );
        parts.join("\n")
    }
}
