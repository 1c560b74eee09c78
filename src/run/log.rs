//! `metrics.jsonl`: one JSON object a line. TensorBoard's file repeats it.

use super::{LOG, tensorboard::EventFile};
use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fs::{self, File};
use std::io::{ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// A line. Its fields are in the order of the alphabet.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub epoch: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<f64>,
    pub step: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid: Option<Map<String, Value>>,
}

impl Record {
    /// All lines of a run's log, but for a last one that is still being written.
    pub fn read_all(run: &Path) -> Result<Vec<Self>> {
        let path = run.join(LOG);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            text => text.map_err(|error| Error::in_file(&path, error))?,
        };
        let parse = |(number, line)| {
            serde_json::from_str(line)
                .map_err(|error| graphburn_data::Error::at_line(&path, number, error).into())
        };
        (1..)
            .zip(text.split_inclusive('\n').filter(|line| line.ends_with('\n')))
            .map(parse)
            .collect()
    }

    /// Its figures, under names such as `train/loss` and `valid/mrr`.
    pub fn scalars(&self) -> impl Iterator<Item = (String, f64)> {
        let metrics = self.valid.iter().flatten().filter(|(name, _)| !name.ends_with("_queries"));
        let metrics =
            metrics.filter_map(|(name, value)| Some((format!("valid/{name}"), value.as_f64()?)));
        self.loss.map(|loss| ("train/loss".into(), loss)).into_iter().chain(metrics)
    }
}

pub struct Log {
    path: PathBuf,
    file: File,
    len: u64,
    events: Option<EventFile>,
}

impl Log {
    /// Opens the log and cuts it back to `len`, since the steps after that will be taken again.
    pub(super) fn open(run: &Path, len: u64, has_events: bool) -> Result<Self> {
        let path = run.join(LOG);
        let open = || {
            let mut file = File::options().create(true).write(true).truncate(false).open(&path)?;
            file.set_len(len.min(file.metadata()?.len()))?;
            file.seek(SeekFrom::End(0)).map(|len| (file, len))
        };
        let (file, len) = open().map_err(|error| Error::writing(&path, error))?;
        Ok(Self { path, file, len, events: has_events.then(|| EventFile::open(run)).transpose()? })
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        let line = serde_json::to_string(record)
            .map_err(|error| Error::writing(&self.path, error))?
            + "\n";
        if let Err(error) = self.file.write_all(line.as_bytes()) {
            // A full disk must not leave half a line.
            self.file.set_len(self.len).ok();
            return Err(Error::writing(&self.path, error));
        }
        self.len += line.len() as u64;
        self.events.as_mut().map_or(Ok(()), |events| events.append(record))
    }

    /// Makes the log durable, and returns its length.
    pub fn sync(&self) -> Result<u64> {
        self.file.sync_data().map_err(|error| Error::writing(&self.path, error))?;
        Ok(self.len)
    }
}
