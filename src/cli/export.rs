use super::{Output, compute::Compute, trained::Trained};
use crate::error::Result;
use crate::link::export::FILES;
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
    compute: Compute,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let trained = Trained::open(&self.run, &self.compute)?;
        let (task, weights) = trained.model()?;
        task.export(&weights, &self.out)?;
        let out = self.out.to_string_lossy();
        output.print(&json!({ "out": out, "files": FILES }), || {
            format!("wrote {} to {out}", FILES.join(", "))
        })
    }
}
