//! A run's folder. `checkpoints/README.md` describes what it holds.

pub mod archive;
mod checkpoint;
mod checkpoints;
mod log;
mod manifest;
pub mod output;
mod progress;
mod results;
mod tensorboard;
pub mod tuning;

pub use checkpoint::Checkpoint;
pub use checkpoints::Checkpoints;
pub use log::{Log, Record};
pub use manifest::Manifest;
pub use progress::{Best, Progress};
pub use results::Results;
pub use tuning::{Trial, TrialStatus, Tuning};

use crate::config::{Data, FRAMES, Layers, Resolved};
use crate::error::{Error, Result};
use crate::files;
use graphburn_data::Lock;
use output::Guard;

use std::path::{Path, PathBuf};

/// Written last, so it marks the folder as complete. The manifest is written first.
const CONFIG: &str = "config.toml";
const CHECKPOINTS: &str = "checkpoints";
const LOG: &str = "metrics.jsonl";
const LOCK: &str = "lock";

/// Where a run keeps its labels as text. All else that it keeps of its data ends in `.bin`.
pub const LABEL_FILES: [&str; 2] = ["entities.txt", "relations.txt"];
/// What every run has, or may come to have.
const COMMON: [&str; 6] = [manifest::FILE, CONFIG, CHECKPOINTS, LOG, LOCK, results::FILE];

fn newer_format(path: &Path, found: u32, known: u32) -> Error {
    Error::in_file(
        path,
        format!("this has format {found}, and this graphburn reads up to {known}; upgrade it"),
    )
}

/// A run folder, to read.
#[derive(Clone)]
pub struct Run {
    folder: PathBuf,
    pub manifest: Manifest,
}

impl Run {
    /// Whether `folder` holds one, even if that is damaged or has a later format.
    pub fn exists(folder: &Path) -> bool {
        let has_checkpoints =
            folder.join(manifest::FILE).exists() && Checkpoints::of(folder).has_steps();
        has_checkpoints || folder.join(CONFIG).exists() && Manifest::read(folder).is_ok()
    }

    /// Whether a path with no link in it is a file that a run has, or would write.
    pub fn owns(path: &Path) -> bool {
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let Some(folder) = path.parent() else { return false };
        if [CHECKPOINTS, FRAMES, tensorboard::FOLDER].contains(&&*name(folder))
            && folder.parent().is_some_and(Self::exists)
        {
            return true;
        } else if [tuning::FILE, tuning::TABLE].contains(&&*name(path)) {
            return Tuning::exists(folder);
        }
        let is_data = name(path).ends_with(".bin") || LABEL_FILES.contains(&&*name(path));
        (COMMON.contains(&&*name(path)) || is_data && path.exists()) && Self::exists(folder)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        if !Self::exists(folder) {
            return Err(Error::in_file(
                folder,
                "there is no run here; give the folder that `train` printed",
            ));
        }
        Ok(Self { folder: folder.into(), manifest: Manifest::read(folder)? })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Makes the run in `from` that of `to`. If that is cut short, another call completes it.
    pub fn move_files(from: &Path, to: &Path) -> Result<()> {
        let entries = from.read_dir().into_iter().flatten().flatten();
        let mut names =
            Vec::from_iter(entries.map(|entry| entry.file_name()).filter(|name| name != LOCK));
        names.sort_by_key(|name| [manifest::FILE, CONFIG].iter().position(|last| name == last));
        for name in names {
            let path = to.join(&name);
            std::fs::rename(from.join(name), &path)
                .and_then(|()| files::sync_folder_of(&path))
                .map_err(|error| Error::writing(&path, error))?;
        }
        Ok(())
    }

    /// Its own files and folders.
    pub fn files(&self) -> Vec<PathBuf> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let real = files::resolved(&self.folder);
        entries.map(|entry| real.join(entry.file_name())).filter(|path| Self::owns(path)).collect()
    }

    /// The settings that it was last trained with.
    pub fn layers(&self) -> Result<Layers> {
        Layers::stored(&self.folder.join(CONFIG))
    }

    /// Has `data` pass over any other files, if those that the run has read are all there.
    pub fn recognise(&self, data: &mut Data) {
        data.known_files = self
            .manifest
            .data_paths(data)
            .filter(|files| !files.is_empty() && files.iter().all(|file| file.exists()));
    }

    pub fn checkpoints(&self) -> Checkpoints {
        Checkpoints::of(&self.folder)
    }
}

/// A run folder that this process alone may change, until it ends.
pub struct LockedRun {
    pub run: Run,
    _lock: Lock,
}

impl LockedRun {
    /// Refuses a `folder` where a new run, which stores its data in `data_files`, would replace something.
    pub fn check_free(folder: &Path, data_files: &[&str], guard: &Guard) -> Result<()> {
        // With a manifest, any files are ours, from a start that was cut short.
        let was_started = Manifest::read(folder).is_ok();
        COMMON
            .iter()
            .chain(data_files)
            .try_for_each(|name| guard.check(&folder.join(name), |_| was_started))
    }

    /// Starts a run in a `folder` that is [free](Self::check_free), where `store_data` writes its files.
    pub fn create(
        folder: &Path,
        config: &Resolved,
        manifest: Manifest,
        store_data: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        files::create_folder(folder)?;
        let locked = Self::lock(Run { folder: folder.into(), manifest })?;
        if Run::exists(folder) {
            return Err(Self::occupied(folder));
        }
        // One that `--force` lets go would mark the folder as complete too soon.
        for name in [CONFIG, results::FILE] {
            std::fs::remove_file(folder.join(name)).ok();
        }
        locked.run.manifest.write(folder)?;
        store_data()?;
        locked.store_config(config)?;
        Ok(locked)
    }

    /// Takes the config and the files of a resumed run, which brings one of format 1 up to date.
    pub fn update(&mut self, config: &Resolved, data: &Data, mut manifest: Manifest) -> Result<()> {
        let earlier = &self.run.manifest;
        let new = manifest.configs.iter().filter(|path| !earlier.configs.contains(path));
        manifest.configs = earlier.configs.iter().chain(new).cloned().collect();
        if !data.path.exists() && !data.is_sample() {
            manifest.data = earlier.data.clone();
        }
        if manifest != *earlier {
            manifest.write(&self.run.folder)?;
            self.run.manifest = manifest;
        }
        self.store_config(config)
    }

    pub fn occupied(folder: &Path) -> Error {
        Error::in_file(
            folder,
            "this folder already holds a run; pass --resume to continue it, or choose another --out",
        )
    }

    pub fn lock(run: Run) -> Result<Self> {
        Ok(Self { _lock: Self::lock_folder(&run.folder)?, run })
    }

    /// Keeps other processes from training in `folder`, until the lock is dropped.
    pub fn lock_folder(folder: &Path) -> Result<Lock> {
        let path = folder.join(LOCK);
        let lock = Lock::take(&path).map_err(|error| Error::writing(&path, error))?;
        let lock =
            lock.ok_or_else(|| Error::in_file(folder, "another process is training this run"))?;
        if let Some(error) = &lock.unsupported {
            tracing::warn!("cannot lock the run ({error}); train it from one process only");
        }
        Ok(lock)
    }

    fn store_config(&self, config: &Resolved) -> Result<()> {
        files::replace_with(&self.run.folder.join(CONFIG), config.to_toml())
    }

    /// The log as it was at `progress`.
    pub fn log(&self, progress: &Progress, has_events: bool) -> Result<Log> {
        Log::open(&self.run.folder, progress.log_bytes, has_events)
    }
}
