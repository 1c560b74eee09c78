//! The command line: flags in, a call of the library, and text or JSON out.

mod bench;
mod config;
mod data;
mod devices;
mod ensemble;
mod evaluate;
mod export;
mod flags;
mod messages;
mod output;
mod predict;
mod process;
mod report;
mod serve;
mod signals;
mod terminal;
mod train;
mod tune;

pub use process::prepare_process;

use crate::api::Engine;
use crate::cluster::Peers;
use crate::error::{Error, Result};
use clap::{CommandFactory, Parser, Subcommand};
use output::Output;
use std::ffi::OsString;
use std::process::ExitCode;
use terminal::Terminal;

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
    /// Print the result, or the failure, as one JSON object
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
    /// Print no progress and no warnings
    #[arg(long, global = true, help_heading = "Output")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    Train(train::Args),
    Tune(tune::Args),
    Evaluate(evaluate::Args),
    Predict(predict::Args),
    Serve(serve::Args),
    Ensemble(ensemble::Args),
    Export(export::Args),
    Report(report::Args),
    Config(config::Args),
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

/// Runs the `graphburn` command with the arguments of this process.
pub fn main() -> ExitCode {
    run_command(&Vec::from_iter(std::env::args_os())).into()
}

/// Runs the `graphburn` command with these `arguments`, of which the first is its own name, and returns its
/// exit code. It takes over the signals and the log of the process, so it is for one call.
pub fn run_command(arguments: &[OsString]) -> u8 {
    let cli = Cli::try_parse_from(arguments).unwrap_or_else(|error| refuse_usage(arguments, error));
    Peers::run(|peers| {
        let rank = peers.as_ref().map_or(0, |peers| peers.group.rank);
        messages::init(cli.quiet || rank > 0);
        let output = Output::new(arguments, cli.json, rank);
        // Where the ranks cannot meet, each may still do what costs and changes nothing.
        let peers = peers
            .cloned()
            .or_else(|error| cli.command.only_lists().then(Peers::alone).ok_or(error));
        let Err(error) = peers.and_then(|peers| cli.command.run(peers, &output)) else { return 0 };
        match rank {
            0 => tracing::error!("{error}"),
            _ => tracing::error!("rank {rank}: {error}"),
        }
        output.print_failure(&error);
        if error.is_bad_input() { 2 } else { 1 }
    })
}

/// Ends the process as clap does, but first tells a caller that has asked for JSON.
fn refuse_usage(arguments: &[OsString], error: clap::Error) -> ! {
    let mut flags = arguments.iter().skip(1).take_while(|argument| *argument != "--");
    if error.use_stderr() {
        let text = error.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        Output::new(arguments, flags.any(|flag| flag == "--json"), 0)
            .print_failure(&Error::input(cause));
    }
    error.exit()
}

impl Command {
    fn only_lists(&self) -> bool {
        use data::Command::{Inspect, List};
        matches!(
            self,
            Self::Data(List | Inspect { .. })
                | Self::Config(_)
                | Self::Devices(_)
                | Self::Completions { .. }
        )
    }

    fn run(self, peers: Peers, output: &Output) -> Result<()> {
        let is_lead = peers.group.is_lead();
        let engine = Engine::default().with_observer(Terminal::default());
        let shared = engine.clone().for_command(peers);
        let alone = engine.for_command(Peers::alone());
        match self {
            Self::Train(args) => args.run(shared, output),
            Self::Evaluate(args) => args.run(shared, output),
            Self::Predict(args) => args.run(shared, output),
            Self::Ensemble(args) => args.run(shared, output),
            Self::Bench(args) => args.run(shared, output),
            // The rest is the work of one.
            _ if !is_lead => Ok(()),
            Self::Tune(args) => args.run(alone, output),
            Self::Serve(args) => args.run(alone, output),
            Self::Export(args) => args.run(alone, output),
            Self::Report(args) => args.run(alone, output),
            Self::Config(args) => args.run(alone, output),
            Self::Data(command) => command.run(alone, output),
            Self::Devices(args) => args.run(alone, output),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "graphburn", &mut script);
                let script = String::from_utf8_lossy(&script);
                output.print_as(&serde_json::json!({ "script": script }), script.trim_end())
            }
        }
    }
}
