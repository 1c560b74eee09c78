//! Writes, finds and prunes a run's checkpoints.
//!
//! The best model is not a second kind of file, but an earlier checkpoint that is kept.

use super::{Progress, archive};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::files;
use crate::rows::blocks;
use crate::weights::{Layout, TableSpec, Weights};
use graphburn_kernels::device::Processor;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::{fs, io};

/// Values that leave a table at a time, so that saving needs little memory.
const BLOCK_VALUES: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
struct Header {
    progress: Progress,
    tables: Vec<Layout>,
}

/// A checkpoint that is whole.
pub struct Checkpoint {
    pub progress: Progress,
    path: PathBuf,
    tables: Vec<Layout>,
    reader: archive::Reader,
}

impl Checkpoint {
    pub fn weights(
        mut self,
        specs: &[TableSpec],
        config: &Config,
        processor: &Processor,
    ) -> Result<Weights> {
        if !specs.iter().map(|spec| Layout::of(spec, config.train.optimizer)).eq(self.tables) {
            return Err(Error::in_file(
                &self.path,
                "its tables do not have the shapes that the run's config gives",
            ));
        }
        Weights::filled(specs, config, processor, |_, stacked| self.reader.array(stacked))
    }
}

pub struct Checkpoints {
    folder: PathBuf,
}

impl Checkpoints {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Writes a checkpoint, unless a weight is not finite, and only then removes outdated ones.
    pub fn save(&self, progress: &Progress, weights: &Weights) -> Result<()> {
        files::create_folder(&self.folder)?;
        let tables = weights.tables().map(|(layout, _)| layout.clone()).collect();
        archive::write(
            &self.path(progress.step),
            &Header { progress: progress.clone(), tables },
            |writer| {
                for (layout, table) in weights.tables() {
                    for rows in blocks(layout.rows, BLOCK_VALUES.div_ceil(layout.stacked_width())) {
                        let values = table.stacked(rows).map_err(io::Error::other)?;
                        if !values.iter().fold(true, |finite, value| finite & value.is_finite()) {
                            let cause = format!(
                                "the {} hold NaN or infinity at step {}",
                                layout.name, progress.step
                            );
                            return Err(io::Error::other(Error::NotFinite(cause)));
                        }
                        writer.array(&values)?;
                    }
                }
                Ok(())
            },
        )?;
        self.prune(progress)
    }

    /// Removes the checkpoints that `progress` does not need, and the remains of writes.
    pub fn prune(&self, progress: &Progress) -> Result<()> {
        let outdated = self
            .steps("")?
            .into_iter()
            .filter(|&step| !progress.needs(step))
            .map(|step| self.path(step));
        let partial = self.steps(&format!(".{}", files::PARTIAL))?.into_iter();
        let partial = partial.map(|step| self.path(step).with_added_extension(files::PARTIAL));
        outdated.chain(partial).try_for_each(|path| {
            fs::remove_file(&path).map_err(|error| Error::writing(&path, error))
        })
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
            Error::Input(format!("{error}; `train --resume` can go back to an earlier one"))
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
            let mut checkpoint = match self.open(step) {
                Ok(checkpoint) => checkpoint,
                Err(error) => {
                    damaged.push((self.path(step), error));
                    continue;
                }
            };
            self.check_best(&mut checkpoint.progress)?;
            for (path, error) in damaged {
                tracing::error!("{error}; it is set aside, and the run goes on from step {step}");
                fs::rename(&path, path.with_added_extension("damaged"))
                    .map_err(|error| Error::writing(&path, error))?;
            }
            return Ok(Some(checkpoint));
        }
        match damaged.first() {
            Some((_, error)) => {
                Err(Error::Input(format!("{error}, and no earlier checkpoint is whole")))
            }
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
            (progress.best, progress.stale, progress.validated) = (None, 0, 0);
        } else if step != progress.step {
            let advice =
                "it holds the best model so far, so restore it, or delete it to go on without it";
            self.open(step).map_err(|error| Error::Input(format!("{error}; {advice}")))?;
        }
        Ok(())
    }

    fn open(&self, step: u64) -> Result<Checkpoint> {
        let path = self.path(step);
        let (Header { progress, tables }, reader) = archive::Reader::open(&path)?;
        if progress.step != step {
            return Err(Error::in_file(&path, format!("the file holds step {}", progress.step)));
        }
        Ok(Checkpoint { progress, path, tables, reader })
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
