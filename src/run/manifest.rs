//! `run.json`, which marks a folder as a run and says which files it has read.

use crate::config::Data;
use crate::error::{Error, Result};
use crate::files;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

pub const FILE: &str = "run.json";
const FORMAT: u32 = 2;

/// Another tool's `run.json` has other fields, which is how it is told from ours.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    format: u32,
    /// The files of the data, unless the run has format 1, which did not record them.
    pub data: Option<Vec<DataFile>>,
    /// The user's config files.
    #[serde(default)]
    pub configs: Vec<PathBuf>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct DataFile {
    /// The file's path from the data's folder, if it lies within that.
    pub name: PathBuf,
    /// If the config says how it is laid out: the hash by which a file with that layout is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_line: Option<u64>,
}

impl Manifest {
    /// The manifest of a run that reads `data` from `data_files`, and its settings from `configs`.
    pub fn new(data: &Data, data_files: &[PathBuf], configs: &[PathBuf]) -> Self {
        let location = data.location();

        let describe = |path: &PathBuf| DataFile {
            name: path.strip_prefix(location.folder()).unwrap_or(path).into(),
            first_line: (data.has_layout() && path.is_file())
                .then(|| data.format.first_line(path))
                .flatten(),
        };
        // JSON cannot hold a path that is not Unicode.
        let is_storable = |path: &&PathBuf| path.to_str().is_some();
        let has_all = data_files.iter().all(|path| is_storable(&path));
        Self {
            format: FORMAT,
            data: has_all.then(|| data_files.iter().map(describe).collect()),
            configs: configs.iter().filter(is_storable).cloned().collect(),
        }
    }

    /// Its data's files, if that is now at `data`.
    pub fn data_paths(&self, data: &Data) -> Option<Vec<PathBuf>> {
        let location = data.location();
        Some(self.data.as_ref()?.iter().map(|file| location.folder().join(&file.name)).collect())
    }

    pub fn read(run: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let path = run.join(FILE);
        let bytes = std::fs::read(&path).map_err(|error| Error::in_file(&path, error))?;
        let damaged = |error| Error::in_file(&path, format!("the file is damaged: {error}"));
        match serde_json::from_slice(&bytes).map_err(damaged)? {
            Version { format: 1..=FORMAT } => serde_json::from_slice(&bytes).map_err(damaged),
            Version { format } => Err(super::newer_format(run, format, FORMAT)),
        }
    }

    pub fn write(&self, run: &Path) -> Result<()> {
        files::replace(&run.join(FILE), |file| Ok(serde_json::to_writer(file, self)?))
    }
}
