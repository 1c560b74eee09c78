//! Accepts connections, and keeps slow or idle clients from holding them. `axum::serve` has no such limits.

use super::failure::Failure;
use super::limits;
use axum::Router;
use axum::http::header;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use std::io;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::time;
use tokio_io_timeout::TimeoutStream;

const POLL: Duration = Duration::from_millis(50);

/// Serves until `should_stop`, and then gives the requests that have begun this much `patience`.
pub fn serve(
    listener: std::net::TcpListener,
    router: Router,
    should_stop: impl Fn() -> bool,
    patience: Duration,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    // Completions run on the one further thread, and leave the cores to the model.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(1)
        .build()?;
    runtime.block_on(async {
        let listener = TcpListener::from_std(listener)?;
        let open = GracefulShutdown::new();
        let refusal =
            Router::new().fallback(async || ([(header::CONNECTION, "close")], Failure::busy()));
        while !should_stop() {
            let stream = match time::timeout(POLL, listener.accept()).await {
                Ok(Ok((stream, _))) => stream,
                // The client has gone, or the process has no file to spare just now.
                Ok(Err(_)) => {
                    time::sleep(POLL).await;
                    continue;
                }
                Err(_) => continue,
            };
            let (router, wait) = match open.count() < limits::CONNECTIONS {
                true => (router.clone(), limits::SLOW_CLIENT),
                false => (refusal.clone(), Duration::from_secs(1)),
            };
            stream.set_nodelay(true).ok();
            let mut stream = TimeoutStream::new(stream);
            stream.set_write_timeout(Some(wait));
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(wait)
                .max_header_size(limits::HEAD_BYTES)
                .serve_connection(TokioIo::new(Box::pin(stream)), TowerToHyperService::new(router));
            tokio::spawn(open.watch(connection));
        }
        drop(listener);
        time::timeout(patience, open.shutdown()).await.ok();
        Ok(())
    })
}
