//! Prints results on stdout, as text or as JSON.

use crate::error::{Error, Result};
use serde::Serialize;
use serde_json::json;
use std::cell::Cell;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};

pub struct Output {
    pub is_json: bool,
    /// The name that this program was called by, for the commands that it suggests.
    pub program: String,
    /// The rank of this process. Of several, only rank 0 prints results.
    rank: usize,
    /// Under `--json`, stdout has one object and no more.
    has_printed: Cell<bool>,
}

impl Output {
    pub fn new(arguments: &[OsString], is_json: bool, rank: usize) -> Self {
        let program =
            arguments.first().map_or("graphburn".into(), |name| name.to_string_lossy().into());
        Self { is_json, program, rank, has_printed: Cell::new(false) }
    }

    /// Prints a result that has both forms itself.
    pub fn print(&self, result: &(impl Serialize + Display)) -> Result<()> {
        self.print_as(result, result)
    }

    /// Prints `fields` under `--json`, and else `text`.
    pub fn print_as(&self, fields: &impl Serialize, text: impl Display) -> Result<()> {
        if self.rank > 0 {
            return Ok(());
        }
        self.has_printed.set(true);
        let text = match self.is_json {
            true => serde_json::to_string(fields).map_err(io::Error::from),
            false => Ok(text.to_string()),
        };
        match text.and_then(|text| writeln!(io::stdout(), "{text}")) {
            // A reader such as `head` has seen enough.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::writing("stdout".as_ref(), error))
            }
            _ => Ok(()),
        }
    }

    /// Under `--json`, prints why the command has failed. Stderr has that too, so this cannot fail.
    pub fn print_failure(&self, error: &Error) {
        if self.is_json && !self.has_printed.get() {
            self.print_as(&json!({ "error": error }), "").ok();
        }
    }
}
