use super::Output;
use super::flags::{Compute, DataFlag};
use crate::display::Display;
use crate::error::Result;
use crate::gnn::Spread;
use crate::group::Peers;
use crate::job::AnyTrained;
use crate::stop::Stop;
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
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, output: Output) -> Result<()> {
        let (trained, worker) = (
            AnyTrained::open(&self.run, &self.data.opening(), Spread::ALONE)?,
            self.compute.open(&Peers::alone())?.alone(),
        );
        let stop = Stop::default();
        let watch = Display::watch("exporting", &stop);
        let files = match &trained {
            AnyTrained::Triples(trained) => trained
                .model(&worker)
                .and_then(|(task, weights)| task.export(&weights, &self.out, watch)),
            AnyTrained::Graphs(trained) => trained
                .model(&worker)
                .and_then(|(task, weights)| task.export(&weights, &self.out, watch)),
            AnyTrained::Temporal(trained) => trained
                .model(&worker)
                .and_then(|(task, weights)| task.export(&weights, &self.out, watch)),
        }?;
        let out = self.out.to_string_lossy();
        output.print(&json!({ "out": out, "files": files }), || {
            format!("wrote {} to {out}", files.join(", "))
        })
    }
}
