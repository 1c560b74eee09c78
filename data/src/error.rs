//! An error that says where.

use std::fmt;
use std::path::{Path, PathBuf};

/// What is wrong with an input, shown as `train.tsv:41: expected 3 fields, found 2`.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    path: PathBuf,
    line: Option<u64>,
    cause: String,
}

impl Error {
    /// A fault of a whole file or folder.
    pub fn in_file(path: &Path, cause: impl fmt::Display) -> Self {
        Self { path: path.into(), line: None, cause: cause.to_string() }
    }

    /// A fault in one line, counted from 1.
    pub fn at_line(path: &Path, line: u64, cause: impl fmt::Display) -> Self {
        Self { line: Some(line), ..Self::in_file(path, cause) }
    }

    /// The file or folder at fault.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.line
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path.display(), self.cause),
            None => write!(f, "{}: {}", self.path.display(), self.cause),
        }
    }
}
