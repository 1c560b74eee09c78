use super::trained::{DataFlag, Trained};
use super::{Output, compute::Compute};
use crate::display::Display;
use crate::error::Result;
use crate::stop::Stop;
use serde_json::json;
use std::path::PathBuf;

/// Write a run's embeddings as NumPy and safetensors files
#[derive(clap::Args)]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let (trained, processor) = (Trained::open(&self.run, &self.data)?, self.compute.open()?);
        let (task, weights) = trained.model(&processor)?;
        let files =
            task.export(&weights, &self.out, Display::watch("exporting", &Stop::default()))?;
        let out = self.out.to_string_lossy();
        output.print(&json!({ "out": out, "files": files }), || {
            format!("wrote {} to {out}", files.join(", "))
        })
    }
}
