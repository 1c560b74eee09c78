use super::Output;
use super::flags::{Compute, DataFlag, NamesFlag};
use crate::error::{Error, Result};
use crate::group::Peers;
use crate::{files, report};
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
    names: NamesFlag,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let is_page =
            self.out.extension().is_some_and(|ending| ending == "html" || ending == "htm");
        if self.out.exists() && !is_page {
            return Err(Error::in_file(
                &self.out,
                "this is no page, and would be overwritten; choose another --out",
            ));
        }
        let (workers, opening) =
            (self.compute.open(&Peers::alone())?.first(), self.names.add_to(self.data.opening()));
        files::replace_with(&self.out, report::html(&self.runs, &opening, &workers)?)?;
        let out = self.out.to_string_lossy();
        output.print(&json!({ "out": out }), || format!("wrote {out}"))
    }
}
