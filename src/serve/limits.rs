//! What a client may ask for. `docs/serve.md` states each.

use std::time::Duration;

pub const BODY_BYTES: usize = 1 << 20;
pub const HEAD_BYTES: usize = 64 << 10;
/// The questions in a list.
pub const QUESTIONS: usize = 1000;
pub const TOP: usize = 1000;
/// The rows that the answers to one request can have.
pub const ROWS: usize = 100_000;
/// The requests that wait, are worked on or are being sent.
pub const REQUESTS: usize = 256;
/// A request counts as one for each of so many rows, which bounds the memory of answers.
pub const ROWS_PER_REQUEST: usize = 4000;
/// It leaves room under the usual limit of 1024 open files.
pub const CONNECTIONS: usize = 768;
/// The time to send a request's head, the time to send its body, and the longest pause in taking an answer.
pub const SLOW_CLIENT: Duration = Duration::from_secs(10);
