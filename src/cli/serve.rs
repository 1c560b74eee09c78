use super::Output;
use super::flags::{Compute, OpeningFlags};
use super::signals::Signals;
use crate::api::Engine;
use crate::error::{Error, Result};
use crate::serve::{Options, Server, TOKEN_VARIABLE};
use crate::task::Purpose;
use serde_json::json;
use std::path::PathBuf;
use std::time::Duration;

/// Answer questions over HTTP, and in a page
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  graphburn serve runs/drugs
  curl localhost:8080/predict -d '{"head": "aspirin", "relation": "treats", "top": 5}'
  GRAPHBURN_TOKEN=$(cat token.txt) graphburn serve runs/drugs --host 0.0.0.0"#)]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// The address to listen on; any but loopback needs GRAPHBURN_TOKEN in the environment
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    host: String,
    /// The port to listen on; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 8080)]
    port: u16,
    /// The longest that a request waits for the model, and the longest that it is then worked on
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    #[command(flatten)]
    flags: OpeningFlags,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        let opening = self.flags.opening(Purpose::Predict);
        let options = Options {
            host: self.host,
            port: self.port,
            token: std::env::var_os(TOKEN_VARIABLE).map(|token| token.to_string_lossy().into()),
            timeout: Duration::from_secs(self.timeout.into()),
        };
        let server = Server::open(self.compute.apply(engine), &self.run, &opening, options)?;
        let signals = Signals::default();
        signals
            .listen()
            .map_err(|error| Error::failure(format!("cannot handle signals: {error}")))?;
        let address = server.address;
        output
            .print_as(&json!({ "address": address }), format!("listening on http://{address}"))?;
        server.run(|| signals.has_come())
    }
}
