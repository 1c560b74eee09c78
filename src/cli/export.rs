use super::Output;
use super::flags::{Compute, DataFlag, ForceFlag};
use crate::display::Display;
use crate::error::Result;
use crate::eval::Purpose;
use crate::gnn::Spread;
use crate::group::Peers;
use crate::job::{AnyTrained, Opening};
use crate::run::output::Contents;
use crate::stop::Stop;
use crate::{gnn, link};
use serde_json::json;
use std::path::{Path, PathBuf};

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
    pub fn run(self, output: Output) -> Result<()> {
        let opening = Opening { purpose: Purpose::Predict, ..self.data.opening() };
        let trained = AnyTrained::open(&self.run, &opening, Spread::ALONE)?;
        let worker = self.compute.open(&Peers::alone())?.alone();
        // Only some models have the last file of embeddings, which is checked if it is written.
        let names = if trained.config().model.has_score() {
            &link::EXPORT_FILES[..6]
        } else {
            &gnn::EXPORT_FILES
        };
        let earlier = earlier_export(&self.out).iter().map(ToString::to_string).collect();
        let guard = self.force.guard(opening.inputs(std::slice::from_ref(&self.run))?);
        let folder = guard.folder(&self.out, Contents { earlier, ..Contents::of(names, false) })?;
        let stop = Stop::default();
        let watch = Display::watch("exporting", &stop);
        let files = folder.write(|stage| match &trained {
            AnyTrained::Triples(trained) => trained
                .model(&worker)
                .and_then(|(task, weights)| task.export(&weights, stage, watch)),
            AnyTrained::Graphs(trained) => trained
                .model(&worker)
                .and_then(|(task, weights)| task.export(&weights, stage, watch)),
            AnyTrained::Temporal(trained) => trained
                .model(&worker)
                .and_then(|(task, weights)| task.export(&weights, stage, watch)),
        })?;
        let out = self.out.to_string_lossy();
        output.print(&json!({ "out": out, "files": files }), || {
            format!("wrote {} to {out}", files.join(", "))
        })
    }
}

/// The files that the export in `folder` can have, if its description is one of ours.
fn earlier_export(folder: &Path) -> &'static [&'static str] {
    let bytes = std::fs::read(folder.join("model.json")).unwrap_or_default();
    let description: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let has = |keys: &[&str]| {
        ["format", "dim"].iter().chain(keys).all(|key| description.get(key).is_some())
    };
    if has(&["score", "reciprocal"]) {
        &link::EXPORT_FILES
    } else if has(&["layer", "encoding"]) || has(&["cell", "forecasts"]) {
        &gnn::EXPORT_FILES
    } else {
        &[]
    }
}
