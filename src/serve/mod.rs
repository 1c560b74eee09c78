//! Answers questions over HTTP.
//!
//! One thread has all connections, and hands questions to the caller's thread, which has the model:
//!
//! ```text
//! connections -> access -> routes -> queue -> Model::predict_all
//! ```

mod access;
mod connections;
mod failure;
mod limits;
mod metrics;
mod page;
mod queue;
mod request;
mod routes;

use crate::api::{Engine, Model, Opening};
use crate::error::{Error, Result};
use access::Access;
use metrics::Metrics;
use queue::Deadline;
use routes::App;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tracing::subscriber::{NoSubscriber, with_default};

pub use access::TOKEN_VARIABLE;

/// Where and how a [`Server`] listens.
pub struct Options {
    pub host: String,
    pub port: u16,
    /// What each request must present.
    pub token: Option<String>,
    /// The longest that a request waits for the model, and the longest that it is then worked on.
    pub timeout: Duration,
}

/// A model that is ready for questions, and its socket.
pub struct Server {
    model: Arc<Model>,
    name: String,
    listener: TcpListener,
    access: Access,
    deadline: Deadline,
    pub address: SocketAddr,
}

impl Server {
    /// Opens the run in `folder`. The address is taken first, since a large run takes minutes.
    pub fn open(
        engine: Engine,
        folder: &Path,
        opening: &Opening,
        options: Options,
    ) -> Result<Self> {
        let Options { host, port, token, timeout } = options;
        let refusal =
            |error| Error::input(format!("cannot listen on {host}, port {port}: {error}"));
        let addresses = Vec::from_iter(
            (host.trim_matches(['[', ']']), port).to_socket_addrs().map_err(refusal)?,
        );
        let access = Access::new(addresses.iter().map(SocketAddr::ip), token)?;
        let listener = TcpListener::bind(&addresses[..]).map_err(refusal)?;
        let address = listener.local_addr().map_err(refusal)?;
        let deadline = Deadline::new(timeout);
        let model = engine.with_observer(deadline.clone()).open_with(folder, opening)?;
        // The first question computes a network's results, and the second builds an index.
        let question = model.form().first_question();
        for _ in 0..2 {
            match with_default(NoSubscriber::new(), || model.predict(&question)) {
                Err(error) if !error.is_bad_input() => return Err(error),
                _ => {}
            }
        }
        let name =
            crate::files::resolved(folder).file_name().unwrap_or_default().display().to_string();
        Ok(Self { model: model.into(), name, listener, access, deadline, address })
    }

    /// Answers until `should_stop`, and then finishes the requests that have begun.
    pub fn run(self, should_stop: impl Fn() -> bool + Send) -> Result<()> {
        let Self { model, name, listener, access, deadline, .. } = self;
        let metrics = Arc::new(Metrics::new());
        let (queue, jobs) = queue::channel();
        let page = page::render(&name, &model).into_string().into();
        let app = App { model: model.clone(), page, queue, access, metrics: metrics.clone() };
        let patience = 2 * deadline.timeout + limits::SLOW_CLIENT;
        std::thread::scope(|scope| {
            let router = routes::router(app);
            let http =
                scope.spawn(move || connections::serve(listener, router, should_stop, patience));
            // Notes and warnings are for one who asks by command, and would fill a log with clients' text.
            with_default(NoSubscriber::new(), || queue::work(jobs, &model, &deadline, &metrics));
            let outcome = http.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            outcome.map_err(|error| Error::failure(format!("cannot serve: {error}")))
        })
    }
}
