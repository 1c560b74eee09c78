//! `metrics.jsonl`: one JSON object a line.

use crate::error::{Error, Result};
use serde::Serialize;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::PathBuf;

pub struct Log {
    path: PathBuf,
    file: File,
    len: u64,
}

impl Log {
    /// Opens the log and cuts it back to `len`, since the steps after that will be taken again.
    pub(super) fn open(path: PathBuf, len: u64) -> Result<Self> {
        let open = || {
            let mut file = File::options().create(true).write(true).truncate(false).open(&path)?;
            file.set_len(len.min(file.metadata()?.len()))?;
            file.seek(SeekFrom::End(0)).map(|len| (file, len))
        };
        let (file, len) = open().map_err(|error| Error::writing(&path, error))?;
        Ok(Self { path, file, len })
    }

    pub fn append(&mut self, record: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(record)
            .map_err(|error| Error::writing(&self.path, error))?
            + "\n";
        if let Err(error) = self.file.write_all(line.as_bytes()) {
            // A full disk must not leave half a line.
            self.file.set_len(self.len).ok();
            return Err(Error::writing(&self.path, error));
        }
        self.len += line.len() as u64;
        Ok(())
    }

    /// Makes the log durable, and returns its length.
    pub fn sync(&self) -> Result<u64> {
        self.file.sync_data().map_err(|error| Error::writing(&self.path, error))?;
        Ok(self.len)
    }
}
