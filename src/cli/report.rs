use super::Output;
use super::flags::{Compute, DataFlag, ForceFlag, NamesFlag};
use crate::error::Result;
use crate::group::Peers;
use crate::report;
use serde_json::json;
use std::io::Write;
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
    pub fn run(self, output: Output) -> Result<()> {
        let opening = self.names.add_to(self.data.opening());
        // A run can take minutes, so a mistyped folder must show first.
        let guard = self.force.guard(opening.inputs(&self.runs)?);
        guard.prepare_file(&self.out, report::is_report)?;
        let page =
            report::html(&self.runs, &opening, &self.compute.open(&Peers::alone())?.first())?;
        guard.write_file(&self.out, report::is_report, |file| file.write_all(page.as_bytes()))?;
        let out = self.out.to_string_lossy();
        output.print(&json!({ "out": out }), || format!("wrote {out}"))
    }
}
