//! The command line. Each command has a file with its flags, its work and its report.

mod bench;
mod data;
mod devices;
mod ensemble;
mod evaluate;
mod export;
mod flags;
mod messages;
mod predict;
mod report;
mod submission;
mod table;
mod train;

use crate::error::{Error, Result};
use crate::group::Peers;
use clap::{CommandFactory, Parser, Subcommand};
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
    Report(report::Args),
    #[command(subcommand)]
    Data(data::Command),
    Bench(bench::Args),
    Devices(devices::Args),
    /// Print a shell's completions for this command
    #[command(after_help = "Example:
  graphburn completions bash > ~/.local/share/bash-completion/completions/graphburn")]
    Completions {
        shell: clap_complete::Shell,
    },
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
        // Where the ranks cannot meet, each may still do what costs and changes nothing.
        let alone = Peers::alone();
        let peers = peers.or_else(|error| cli.command.only_lists().then_some(&alone).ok_or(error));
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
    fn only_lists(&self) -> bool {
        use data::Command::{Inspect, List};
        matches!(
            self,
            Self::Data(List | Inspect { .. }) | Self::Devices(_) | Self::Completions { .. }
        )
    }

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
            Self::Report(args) => args.run(output),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "graphburn", &mut script);
                let script = String::from_utf8_lossy(&script);
                output.print(&serde_json::json!({ "script": script }), || script.trim_end().into())
            }
        }
    }
}
