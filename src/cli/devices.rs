use super::Output;
use crate::api::Engine;
use crate::cluster::{Backend, Devices};
use crate::error::Result;
use serde_json::json;

/// List the devices of each backend
#[derive(clap::Args)]
#[command(after_help = "Example:
  graphburn devices --check --backend cuda")]
pub struct Args {
    /// Run every kernel on every device against its formula, and print its error and rate
    #[arg(long)]
    check: bool,
    /// Only this backend; `auto` means all
    #[arg(long, value_enum, default_value_t = Backend::Auto)]
    backend: Backend,
}

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        let engine = engine.on(Devices { backend: self.backend, count: 1, ids: Vec::new() });
        let report = if self.check { engine.check_devices() } else { engine.list_devices() }?;
        let verdict = report.verdict();
        let mut fields = json!(report);
        if let Err(error) = &verdict {
            fields["error"] = json!(error);
        }
        output.print_as(&fields, report).and(verdict)
    }
}
