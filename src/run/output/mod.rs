//! The one way that a command writes what the user asked for.
//!
//! An output replaces an earlier one of its kind, and anything else only with `--force`. It never
//! replaces an input, or a file of any run.

mod folder;

pub use folder::{Contents, Folder};

use super::Run;
use crate::error::{Error, Result};
use crate::files;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

/// Decides what a command may replace.
#[derive(Clone, Default)]
pub struct Guard {
    /// Whether what is no earlier output may go.
    pub force: bool,
    /// The files and folders that the command reads, and that its runs have read.
    pub inputs: Vec<PathBuf>,
}

impl Guard {
    /// Fails unless `path` is free, or may be replaced. `is_earlier` knows an earlier output.
    pub fn check(&self, path: &Path, is_earlier: impl FnOnce(&Path) -> bool) -> Result<()> {
        let real = files::resolved(path);
        let is_empty =
            || real.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == 0);
        let cause = if Run::owns(&real) {
            "this would overwrite the run that it belongs to; choose another --out"
        } else if !real.exists() {
            return Ok(());
        } else if self.inputs.iter().any(|input| overlaps(&real, input)) {
            "this would overwrite the data, or another input; choose another --out"
        } else if !real.is_file() && !real.is_dir() {
            "this is not a plain file, so it cannot be replaced"
        } else if self.force || is_empty() || is_earlier(&real) {
            return Ok(());
        } else {
            return Err(Error::input(format!(
                "{} would be overwritten, and is no earlier output of this command; choose another --out, or add --force",
                path.display()
            )));
        };
        Err(Error::in_file(path, cause))
    }

    /// Checks `path` before the work that the file is to hold, and makes the file's folder.
    pub fn prepare_file(&self, path: &Path, is_earlier: impl FnOnce(&Path) -> bool) -> Result<()> {
        if path.is_dir() {
            return Err(Error::in_file(path, "this is not a plain file, so it cannot be replaced"));
        }
        self.check(path, is_earlier)?;
        files::resolved(path)
            .parent()
            .filter(|folder| !folder.is_dir())
            .map_or(Ok(()), files::create_folder)
    }

    /// Writes one file, which appears whole or not at all.
    pub fn write_file(
        &self,
        path: &Path,
        is_earlier: impl FnOnce(&Path) -> bool,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<()> {
        self.prepare_file(path, is_earlier)?;
        files::replace_through(path, |path| hidden_beside(path, files::PARTIAL), fill)
    }
}

/// A name that no reader takes for data, and that is none of the user's.
fn hidden_beside(path: &Path, ending: &str) -> PathBuf {
    let parts = [
        ".".as_ref(),
        path.file_name().unwrap_or_default(),
        ".graphburn-".as_ref(),
        ending.as_ref(),
    ];
    path.with_file_name(OsString::from_iter(parts))
}

/// Whether replacing `real`, a path with no link in it, would touch `input` under any of its names.
fn overlaps(real: &Path, input: &Path) -> bool {
    let input = files::resolved(input);
    match input.read_dir() {
        _ if input.starts_with(real) => true,
        Ok(entries) => entries.flatten().any(|entry| {
            // A link to a folder could lead in a circle.
            let path = entry.path();
            !(path.is_symlink() && path.is_dir()) && overlaps(real, &path)
        }),
        Err(_) => {
            real.is_file()
                && input.is_file()
                && same_file::is_same_file(real, input).unwrap_or(false)
        }
    }
}
