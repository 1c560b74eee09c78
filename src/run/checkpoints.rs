//! Writes, finds and prunes a run's checkpoints.
//!
//! The best model is not a second kind of file, but an earlier checkpoint that is kept.

use super::checkpoint::{self, Checkpoint};
use super::{CHECKPOINTS, Progress};
use crate::error::{Error, Result};
use crate::files;
use crate::store::Weights;
use crate::store::{Layout, RowFile};
use fixedbitset::FixedBitSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

pub struct Checkpoints {
    pub folder: PathBuf,
}

impl Checkpoints {
    pub fn of(run: &Path) -> Self {
        Self { folder: run.join(CHECKPOINTS) }
    }

    /// Writes a checkpoint, unless a weight is not finite, and only then removes outdated ones.
    /// Every worker must call it, and it is there when they return.
    pub fn save(&self, progress: &Progress, weights: &mut Weights) -> Result<()> {
        files::create_folder(&self.folder)?;
        checkpoint::write(&self.path(progress.step), progress, weights)?;
        let outcome =
            if weights.group.is_lead() { self.release(progress, weights) } else { Ok(()) };
        weights.group.agree(outcome)
    }

    /// Frees the checkpoints and the slots that nothing needs any more.
    fn release(&self, progress: &Progress, weights: &mut Weights) -> Result<()> {
        self.prune(progress)?;
        for table in &mut weights.tables {
            let path = checkpoint::rows_path(&self.folder, table.layout());
            if path.exists() {
                match self.taken_slots(table.layout())? {
                    taken if table.is_filed() || !taken.is_clear() => table.spare(taken),
                    _ => fs::remove_file(&path).map_err(|error| Error::writing(&path, error))?,
                }
            }
        }
        Ok(())
    }

    /// Opens the file of a table to train in it.
    pub fn row_file(&self, layout: &Layout) -> Result<RowFile> {
        files::create_folder(&self.folder)?;
        let path = checkpoint::rows_path(&self.folder, layout);
        RowFile::open_to_write(&path, layout.row_bytes(), self.taken_slots(layout)?)
    }

    /// The slots that any whole checkpoint has in the file of a table.
    fn taken_slots(&self, layout: &Layout) -> Result<FixedBitSet> {
        let mut taken = FixedBitSet::new();
        for checkpoint in self.steps("")?.into_iter().flat_map(|step| self.open(step)) {
            checkpoint.slots(layout)?.iter().for_each(|&slot| taken.grow_and_insert(slot as usize));
        }
        Ok(taken)
    }

    /// Removes the remains of writes, and the checkpoints that neither `progress` nor another
    /// process needs.
    pub fn prune(&self, progress: &Progress) -> Result<()> {
        let mut outdated = self.steps("")?;
        outdated.retain(|&step| !progress.needs(step));
        // Until a scheduled checkpoint is there to go back to, the one before serves.
        if progress.restore_points.is_empty() {
            outdated.pop_if(|step| *step < progress.step);
        }
        let outdated = outdated.into_iter().map(|step| self.path(step));
        let partial = self.steps(&format!(".{}", files::PARTIAL))?.into_iter();
        let partial = partial.map(|step| self.path(step).with_added_extension(files::PARTIAL));
        // On NFS, an exclusive lock needs a file that is open for writing.
        let open =
            |path: &Path| File::options().write(true).open(path).or_else(|_| File::open(path));
        let remove = |path: &Path| match open(path).map(|file| (file.try_lock(), file)) {
            Ok((Err(TryLockError::WouldBlock), _)) => Ok(()),
            _ => fs::remove_file(path),
        };
        outdated
            .chain(partial)
            .try_for_each(|path| remove(&path).map_err(|error| Error::writing(&path, error)))
    }

    /// Whether there is any from after step 0.
    pub fn has_steps(&self) -> bool {
        self.newest_step() > Some(0)
    }

    pub(super) fn newest_step(&self) -> Option<u64> {
        self.steps("").ok()?.pop()
    }

    /// The checkpoint that answers queries: the best so far, or the newest if none was validated.
    pub fn model(&self) -> Result<Checkpoint> {
        let Some(&newest) = self.steps("")?.last() else {
            return Err(Error::in_file(
                &self.folder,
                "the run has no checkpoint yet; continue it with `train --resume`",
            ));
        };
        let newest = self.open(newest).map_err(|error| {
            error.followed_by("; `train --resume` can go back to an earlier one")
        })?;
        match newest.progress.model_step() {
            step if step == newest.progress.step => Ok(newest),
            step => self.open(step),
        }
    }

    /// The newest whole checkpoint, or `None` if there are none at all. Damaged ones after it are
    /// renamed, never deleted; if this fails, nothing was touched.
    pub fn restore(&self) -> Result<Option<Checkpoint>> {
        let mut damaged = Vec::new();
        for step in self.steps("")?.into_iter().rev() {
            let mut checkpoint = match self.open_verified(step) {
                Ok(checkpoint) => checkpoint,
                Err(error) => {
                    damaged.push((self.path(step), error));
                    continue;
                }
            };
            self.check_best(&mut checkpoint.progress)?;
            for (path, error) in damaged {
                tracing::error!(
                    "{error}; {} is set aside, and the run goes on from step {step}",
                    path.display()
                );
                fs::rename(&path, path.with_added_extension("damaged"))
                    .map_err(|error| Error::writing(&path, error))?;
            }
            return Ok(Some(checkpoint));
        }
        match damaged.into_iter().next() {
            Some((_, error)) => Err(error.followed_by(", and no earlier checkpoint is whole")),
            None => Ok(None),
        }
    }

    /// A run must not train on for hours, only to find that its best model is gone.
    fn check_best(&self, progress: &mut Progress) -> Result<()> {
        let step = progress.model_step();
        if !self.path(step).exists() {
            tracing::error!(
                "the best model, of step {step}, is missing; the run goes on without it"
            );
            progress.best = None;
            progress.stale = 0;
            progress.validated = 0;
        } else if step != progress.step {
            let advice = format!(
                "it holds the best model so far, so restore it, or delete {} to go on without it",
                self.path(step).display()
            );
            self.open_verified(step).map_err(|error| error.followed_by(format!("; {advice}")))?;
        }
        Ok(())
    }

    /// A checkpoint whose rows are whole too, wherever they lie.
    fn open_verified(&self, step: u64) -> Result<Checkpoint> {
        let checkpoint = self.open(step)?;
        if !checkpoint.is_filed() {
            return Ok(checkpoint);
        }
        checkpoint.verify_rows().and_then(|()| self.open(step))
    }

    pub fn open(&self, step: u64) -> Result<Checkpoint> {
        let checkpoint = Checkpoint::open(&self.path(step))?;
        match checkpoint.progress.step {
            found if found == step => Ok(checkpoint),
            found => Err(Error::in_file(&self.path(step), format!("the file holds step {found}"))),
        }
    }

    fn path(&self, step: u64) -> PathBuf {
        self.folder.join(format!("step-{step:09}.ckpt"))
    }

    /// The steps of the checkpoint files with this further ending, in order.
    fn steps(&self, ending: &str) -> Result<Vec<u64>> {
        if !self.folder.exists() {
            return Ok(Vec::new());
        }
        let step = |name: &str| {
            name.strip_prefix("step-")?.strip_suffix(ending)?.strip_suffix(".ckpt")?.parse().ok()
        };
        let entries = self.folder.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries = entries.map_err(|error| Error::in_file(&self.folder, error))?;
        let mut steps: Vec<_> =
            entries.iter().filter_map(|entry| step(entry.file_name().to_str()?)).collect();
        steps.sort_unstable();
        Ok(steps)
    }
}
