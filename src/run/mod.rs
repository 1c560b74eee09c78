//! A run's folder. `checkpoints/README.md` describes what it holds.

pub mod archive;
mod checkpoint;
mod checkpoints;
mod log;
mod progress;
mod tensorboard;

pub use checkpoint::Checkpoint;
pub use checkpoints::Checkpoints;
pub use log::{Log, Record};
pub use progress::{Best, Progress};

use crate::config::{Config, Layers};
use crate::error::{Error, Result};
use crate::files;
use serde::{Deserialize, Serialize};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;
/// Written first, so it marks the folder as ours.
const MANIFEST: &str = "run.json";
/// Written last, so it marks the folder as complete.
const CONFIG: &str = "config.toml";
const CHECKPOINTS: &str = "checkpoints";
const LOG: &str = "metrics.jsonl";
const LOCK: &str = "lock";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
}

fn newer_format(path: &Path, found: u32, known: u32) -> Error {
    Error::in_file(
        path,
        format!("this has format {found}, and this graphburn reads up to {known}; upgrade it"),
    )
}

/// A run folder, to read.
pub struct Run {
    folder: PathBuf,
}

impl Run {
    pub fn exists(folder: &Path) -> bool {
        let has_checkpoints = folder.join(CHECKPOINTS).exists();
        folder.join(MANIFEST).exists() && (folder.join(CONFIG).exists() || has_checkpoints)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        if !Self::exists(folder) {
            return Err(Error::in_file(
                folder,
                "there is no run here; give the folder that `train` printed",
            ));
        }
        let path = folder.join(MANIFEST);
        let bytes = fs::read(&path).map_err(|error| Error::in_file(&path, error))?;
        match serde_json::from_slice(&bytes).map_err(|error| Error::in_file(&path, error))? {
            Manifest { format: FORMAT } => Ok(Self { folder: folder.into() }),
            Manifest { format } => Err(newer_format(folder, format, FORMAT)),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The settings that it was last trained with.
    pub fn layers(&self) -> Result<Layers> {
        let (mut layers, path) = (Layers::default(), self.folder.join(CONFIG));
        fs::metadata(&path).map_err(|error| Error::in_file(&path, error))?;
        layers.file_or_preset(&path)?;
        Ok(layers)
    }

    pub fn checkpoints(&self) -> Checkpoints {
        Checkpoints::of(&self.folder)
    }
}

/// A run folder that this process alone may change, until it ends.
pub struct LockedRun {
    pub run: Run,
    _lock: File,
}

impl LockedRun {
    /// Starts a run in `folder`, where `store_data` writes the files `data_files`.
    pub fn create(
        folder: &Path,
        config: &Config,
        data_files: &[&str],
        store_data: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        files::create_folder(folder)?;
        // With a manifest, any files are ours, from a start that was cut short.
        if !folder.join(MANIFEST).exists() {
            files::refuse_to_overwrite(
                folder,
                &[&[CONFIG, CHECKPOINTS, LOG], data_files].concat(),
            )?;
        }
        let locked = Self::lock(Run { folder: folder.into() })?;
        if Run::exists(folder) {
            return Err(Self::occupied(folder));
        }
        files::replace(&folder.join(MANIFEST), |file| {
            Ok(serde_json::to_writer(file, &Manifest { format: FORMAT })?)
        })?;
        store_data()?;
        locked.store_config(config)?;
        Ok(locked)
    }

    pub fn occupied(folder: &Path) -> Error {
        Error::in_file(
            folder,
            "this folder already holds a run; pass --resume to continue it, or choose another --out",
        )
    }

    pub fn lock(run: Run) -> Result<Self> {
        let path = run.folder.join(LOCK);
        let lock = File::create(&path).map_err(|error| Error::writing(&path, error))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return Err(Error::in_file(&run.folder, "another process is training this run"));
            }
            // Some cluster file systems have no locks.
            Err(TryLockError::Error(error)) => {
                tracing::warn!("cannot lock the run ({error}); train it from one process only")
            }
        }
        Ok(Self { run, _lock: lock })
    }

    pub fn store_config(&self, config: &Config) -> Result<()> {
        let path = self.run.folder.join(CONFIG);
        files::replace_with(&path, config.to_toml().map_err(|error| Error::writing(&path, error))?)
    }

    /// The log as it was at `progress`.
    pub fn log(&self, progress: &Progress, has_events: bool) -> Result<Log> {
        Log::open(&self.run.folder, progress.log_bytes, has_events)
    }
}
