//! What a folder holds, as users see it.

use crate::{Error, table};
use std::path::{Path, PathBuf};

/// Lies in a folder while a command replaces its files one by one.
pub const UNFINISHED: &str = ".graphburn-unfinished";

/// Where a data set is.
#[derive(Clone, Debug)]
pub struct Location {
    /// The data's file or folder.
    pub path: PathBuf,
    /// The only files that count, if they are known. Others have come since, and are passed over.
    pub known: Option<Vec<PathBuf>>,
}

impl<P: AsRef<Path>> From<P> for Location {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().into(), known: None }
    }
}

impl Location {
    /// The folder that it is, or lies in.
    pub fn folder(&self) -> &Path {
        if self.path.is_dir() { &self.path } else { self.path.parent().unwrap_or(&self.path) }
    }

    /// The file that it is, or the files in the folder that it is.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        if self.path.is_dir() { self.files_in(&self.path) } else { vec![self.path.clone()] }
    }

    /// The files that count in `folder`. A table that lies there as text too counts only in that form.
    pub(crate) fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        let mut files = files_in(folder);
        files.retain(|file| self.known.as_ref().is_none_or(|known| known.contains(file)));
        table::without_twins(files)
    }

    /// Refuses a folder that cannot be listed, or that a command was stopped in the middle of filling.
    pub(crate) fn require_whole(&self) -> Result<(), Error> {
        if self.path.is_dir() {
            self.path.read_dir().map_err(|error| Error::in_file(&self.path, error))?;
        }
        let cause = "a command was stopped while it wrote this folder; repeat that command";
        if self.path.join(UNFINISHED).exists() {
            Err(Error::in_file(&self.path, cause))
        } else {
            Ok(())
        }
    }
}

/// In order, without hidden files and the lock files of office programs.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = entries.filter(|path| !name(path).starts_with(['.', '~'])).collect();
    files.sort();
    files
}

/// The file name of `path`, in lower case.
pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
