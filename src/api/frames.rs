//! Tables from memory. They are written as Arrow's streams, so that every command reads them as any other data.

use super::Opening;
use crate::config::FRAMES;
use crate::error::{Error, Result};
use crate::files;
use crate::run::{LockedRun, Run, Tuning, output::Guard};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::SchemaRef;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const ENDING: &str = "arrows";
/// The table that gives labels their names, and is no part of the data.
const NAMES: &str = "names";

/// Arrow's tables by name, such as `nodes` and `edges`, or `train`, `valid` and `test`. They stand for
/// a folder of files with those names, and a single one for one file. One called `names` is `data.names`.
#[derive(Clone, Default)]
pub struct Frames(BTreeMap<String, Frame>);

#[derive(Clone)]
struct Frame {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Frame {
    fn write(&self, out: impl Write) -> io::Result<()> {
        let write = || {
            let mut writer = StreamWriter::try_new(out, &self.schema)?;
            self.batches.iter().try_for_each(|batch| writer.write(batch))?;
            writer.finish()
        };
        write().map_err(io::Error::other)
    }
}

impl Frames {
    /// Adds the table `name`.
    pub fn with(mut self, name: &str, table: impl RecordBatchReader) -> Result<Self> {
        let is_plain = |letter: char| letter.is_alphanumeric() || " _-".contains(letter);
        if !(name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain)) {
            return Err(Error::input(format!(
                "a table's name has letters, digits, `_`, `-` and spaces, and `{name}` has not"
            )));
        } else if self.0.keys().any(|own| own.to_lowercase() == name.to_lowercase()) {
            return Err(Error::input(format!("two tables are named `{name}`")));
        }
        let schema = table.schema();
        let batches = table.collect::<Result<_, _>>();
        let batches = batches
            .map_err(|error| Error::input(format!("cannot read the table `{name}`: {error}")))?;
        self.0.insert(name.into(), Frame { schema, batches });
        Ok(self)
    }

    /// Writes them into a `folder` of their own, and returns the way to open a run on them.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Opening> {
        let folder = folder.as_ref();
        files::create_folder(folder)?;
        for (name, frame) in &self.0 {
            Guard::default().write_file(
                &path(folder, name),
                |_| false,
                |file| frame.write(file),
            )?;
        }
        Ok(self.opening(folder))
    }

    fn opening(&self, folder: &Path) -> Opening {
        let data = match &Vec::from_iter(self.0.keys().filter(|name| *name != NAMES))[..] {
            [] => None,
            [only] => Some(path(folder, only)),
            _ => Some(folder.into()),
        };
        Opening {
            data,
            names: self.0.contains_key(NAMES).then(|| path(folder, NAMES)),
            ..Opening::default()
        }
    }

    /// Gives a new run its copy. One that resumes must have the same already.
    pub(super) fn copy_to_run(&self, run: &Path, resume: bool) -> Result<RunCopy> {
        let folder = run.join(FRAMES);
        let found = folder.read_dir().map_or(0, Iterator::count);
        let is_same = |(name, frame): (&String, &Frame)| {
            let mut bytes = Vec::new();
            frame.write(&mut bytes).is_ok()
                && std::fs::read(path(&folder, name)).is_ok_and(|own| own == bytes)
        };
        if is_started(run) && !resume {
            return Err(LockedRun::occupied(run));
        } else if found == self.0.len() && self.0.iter().all(is_same) {
            return Ok(RunCopy { opening: self.opening(&folder), new_in: None });
        } else if is_started(run) {
            let cause = "cannot resume: these are not the tables that it began with. To start a new run, choose another --out";
            return Err(Error::in_file(run, cause));
        } else if found > 0 {
            return Err(Error::in_file(
                &folder,
                "this holds other tables; delete it, or choose another --out",
            ));
        }
        let copy = RunCopy { opening: self.opening(&folder), new_in: Some(run.into()) };
        self.write(&folder).map(|_| copy)
    }
}

fn path(folder: &Path, name: &str) -> PathBuf {
    folder.join(name).with_added_extension(ENDING)
}

fn is_started(run: &Path) -> bool {
    Run::exists(run) || Tuning::exists(run)
}

/// A run's copy of its frames, which goes again if the run is refused before it starts.
pub(super) struct RunCopy {
    pub opening: Opening,
    /// The run's folder, if the copy was made just now.
    new_in: Option<PathBuf>,
}

impl Drop for RunCopy {
    fn drop(&mut self) {
        if let Some(run) = self.new_in.as_ref().filter(|run| !is_started(run)) {
            std::fs::remove_dir_all(run.join(FRAMES)).ok();
        }
    }
}
