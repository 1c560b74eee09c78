//! The command line. Each command has a file with its flags, its work and its report.

mod bench;
mod compute;
mod data;
mod devices;
mod ensemble;
mod evaluate;
mod export;
mod messages;
mod predict;
mod submission;
mod train;
mod trained;

use crate::error::{Error, Result};
use crate::group::Peers;
use clap::{Parser, Subcommand};
use serde::Serialize;
use std::io::{self, Write};
use std::process::ExitCode;

/// Graph learning from one TOML file, on CPU, WGPU or CUDA.
#[derive(Parser)]
#[command(
    name = "graphburn",
    version,
    after_help = "Start with: graphburn train --config transe.toml"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as one JSON object
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
    /// Print no progress and no warnings
    #[arg(long, global = true, help_heading = "Output")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    Train(train::Args),
    Evaluate(evaluate::Args),
    Predict(predict::Args),
    Ensemble(ensemble::Args),
    Export(export::Args),
    #[command(subcommand)]
    Data(data::Command),
    Bench(bench::Args),
    Devices(devices::Args),
}

/// Where results go: stdout, as text or as JSON.
#[derive(Clone, Copy)]
struct Output<'a> {
    json: bool,
    /// Of several processes, only the lead prints and writes files.
    peers: &'a Peers,
}

impl Output<'_> {
    fn is_lead(self) -> bool {
        self.peers.group.is_lead()
    }

    fn print(self, report: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if !self.is_lead() {
            return Ok(());
        }
        let text = if self.json {
            serde_json::to_string(report).map_err(io::Error::from)
        } else {
            Ok(text())
        };
        match text.and_then(|text| writeln!(io::stdout(), "{text}")) {
            // A reader such as `head` has seen enough.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::writing("stdout".as_ref(), error))
            }
            _ => Ok(()),
        }
    }
}

/// Runs the `graphburn` command with the arguments of this process.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    ExitCode::from(Peers::run(|peers| {
        let rank = peers.as_ref().map_or(0, |peers| peers.group.rank);
        messages::init(cli.quiet || rank > 0);
        let Err(error) = peers.and_then(|peers| cli.command.run(Output { json: cli.json, peers }))
        else {
            return 0;
        };
        match rank {
            0 => tracing::error!("{error}"),
            _ => tracing::error!("rank {rank}: {error}"),
        }
        error.exit_code()
    }))
}

impl Command {
    fn run(self, output: Output) -> Result<()> {
        match self {
            Self::Train(args) => args.run(output),
            Self::Evaluate(args) => args.run(output),
            Self::Predict(args) => args.run(output),
            Self::Ensemble(args) => args.run(output),
            Self::Bench(args) => args.run(output),
            // The rest is the work of one.
            _ if !output.is_lead() => Ok(()),
            Self::Export(args) => args.run(output),
            Self::Data(command) => command.run(output),
            Self::Devices(args) => args.run(output),
        }
    }
}

/// Rows of text, with their columns lined up.
fn aligned<Row: AsRef<[String]>>(rows: impl IntoIterator<Item = Row>) -> String {
    // Padding to one very long cell would make every row as long.
    const MAX_WIDTH: usize = 100;
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row.as_ref()[column].chars().count())
            .max()
            .unwrap_or(0)
            .min(MAX_WIDTH)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, |row| row.as_ref().len())).map(width).collect();
    let line = |row: &Row| {
        let cells = row.as_ref().iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
