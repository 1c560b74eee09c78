use super::Output;
use super::flags::{Compute, DataFlag, ForceFlag, NamesFlag};
use crate::api::Engine;
use crate::error::Result;
use serde_json::json;
use std::path::PathBuf;

/// Write one HTML page that compares runs
#[derive(clap::Args)]
#[command(after_help = "Example:
  graphburn report runs/transe runs/complex --out report.html")]
pub struct Args {
    /// The runs' folders
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// The page to write
    #[arg(long, value_name = "FILE", default_value = "report.html")]
    out: PathBuf,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    names: NamesFlag,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        let opening = self.names.add_to(self.data.opening());
        self.compute.apply(engine).report(
            &self.runs,
            &opening,
            self.force.destination(&self.out),
        )?;
        let out = self.out.to_string_lossy();
        output.print_as(&json!({ "out": out }), format!("wrote {out}"))
    }
}
