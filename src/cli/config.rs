use super::Output;
use crate::api::Engine;
use crate::config::presets;
use crate::error::Result;
use std::path::PathBuf;

/// Print a preset with every key that its model uses, to start a file from
#[derive(clap::Args)]
#[command(after_help = "Example:
  graphburn config gcn.toml > mine.toml")]
pub struct Args {
    #[arg(help = help())]
    name: PathBuf,
    /// Set a key first, such as model.dim=128
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

/// The help of a flag that takes a config. It lists the presets that are not for one data set.
pub fn help() -> String {
    let general = presets::names().into_iter().filter(|name| !name.contains(['/', '\\']));
    format!("A TOML file, or a preset: {}", Vec::from_iter(general).join(", ").replace(".toml", ""))
}

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        output.print(&engine.config(self.name, &self.set)?)
    }
}
