//! Where a call writes what it was asked for.

use crate::run::output::Guard;
use std::path::{Path, PathBuf};

/// A file or a folder to write. Any path converts into one.
///
/// An earlier output of the same kind is replaced. An input or a file of a run never is.
#[derive(Clone, Debug)]
pub struct Destination {
    /// The file or the folder.
    pub path: PathBuf,
    /// Whether other files may be replaced too, as with `--force`.
    pub force: bool,
}

impl<P: AsRef<Path>> From<P> for Destination {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().into(), force: false }
    }
}

impl Destination {
    pub(super) fn guard(&self, inputs: Vec<PathBuf>) -> Guard {
        Guard { force: self.force, inputs }
    }
}
