use super::Output;
use super::flags::{Compute, DataFlag, ForceFlag};
use crate::api::{Engine, Opening};
use crate::error::Result;
use crate::task::Purpose;
use serde_json::json;
use std::path::PathBuf;

/// Write a run's embeddings and weights as NumPy and safetensors files
#[derive(clap::Args)]
#[command(after_help = "Example:
  graphburn export runs/drugs --out embeddings")]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        let opening = Opening { purpose: Purpose::Predict, ..self.data.opening() };
        let model = self.compute.apply(engine).open_with(self.run, &opening)?;
        let files = model.export(self.force.destination(&self.out))?;
        let out = self.out.to_string_lossy();
        output.print_as(
            &json!({ "out": out, "files": files }),
            format!("wrote {} to {out}", files.join(", ")),
        )
    }
}
