//! The file of a table that is larger than memory.
//!
//! A checkpoint only records which slot holds each row. Those slots are then *spared*: a row that
//! changes moves to a free slot, and is rewritten there until the next checkpoint. So no crash can
//! harm a checkpoint, nothing is ever copied or undone, and most writes lie in a row.

use crate::error::{Error, Result};
use crate::files;
use fixedbitset::FixedBitSet;
use graphburn_data::Mapped;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

const MAGIC: [u8; 8] = *b"GRPHROWS";
const VERSION: u32 = 1;
const HEADER_BYTES: usize = 16;
const CHECKSUM_BYTES: usize = 4;

pub struct RowFile {
    path: PathBuf,
    file: File,
    /// Reads go through the map. Writes do not, so that a full disk is an error and not a crash.
    bytes: Mapped,
    row_bytes: usize,
    spared: FixedBitSet,
    /// The slots from here on are free, unless they are spared.
    next: usize,
}

impl RowFile {
    /// Opens it to read.
    pub fn open(path: &Path, row_bytes: usize) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::in_file(path, error))?;
        Self::new(path, file, row_bytes, FixedBitSet::new())
    }

    /// Opens it to write to any but the `spared` slots. If there are none, it starts anew.
    pub fn open_to_write(path: &Path, row_bytes: usize, spared: FixedBitSet) -> Result<Self> {
        if spared.is_clear() {
            files::replace_with(path, header(row_bytes))?;
        }
        let file = File::options().read(true).write(true).open(path);
        Self::new(path, file.map_err(|error| Error::writing(path, error))?, row_bytes, spared)
    }

    fn new(path: &Path, file: File, row_bytes: usize, spared: FixedBitSet) -> Result<Self> {
        let bytes = Mapped::new(&file).map_err(|error| Error::in_file(path, error))?;
        if !bytes.scattered().starts_with(&header(row_bytes)) {
            return Err(Error::in_file(path, "the file is damaged, or belongs to another run"));
        }
        Ok(Self { path: path.into(), file, bytes, row_bytes, spared, next: 0 })
    }

    pub(super) fn row(&self, id: u32, slot: u32) -> Result<&[u8]> {
        match self.bytes.scattered().get(self.range(slot)).and_then(<[u8]>::split_last_chunk) {
            Some((row, stored)) if *stored == checksum(id, row) => Ok(row),
            _ => Err(self.damaged(id, "; `train --resume` can go back to an earlier checkpoint")),
        }
    }

    /// Checks each slot, given with its row's id. It reads in the file's order, and maps nothing.
    pub(super) fn verify(&self, mut rows: Vec<(u32, u32)>) -> Result<()> {
        rows.sort_unstable();
        let mut file = BufReader::with_capacity(1 << 20, &self.file);
        let mut bytes = vec![0; self.row_bytes + CHECKSUM_BYTES];
        let mut position =
            file.stream_position().map_err(|error| Error::in_file(&self.path, error))? as i64;
        for (slot, id) in rows {
            let range = self.range(slot);
            let read = file
                .seek_relative(range.start as i64 - position)
                .and_then(|()| file.read_exact(&mut bytes));
            read.map_err(|error| self.damaged(id, &format!(": {error}")))?;
            position = range.end as i64;
            let (row, stored) = bytes.split_at(self.row_bytes);
            if *stored != checksum(id, row) {
                return Err(self.damaged(id, ""));
            }
        }
        Ok(())
    }

    fn damaged(&self, id: u32, more: &str) -> Error {
        Error::in_file(&self.path, format!("the file is damaged at row {id}{more}"))
    }

    pub(super) fn prefetch(&self, slots: impl Iterator<Item = u32>) {
        self.bytes.prefetch(slots.map(|slot| self.range(slot)));
    }

    pub(super) fn spare(&mut self, slots: FixedBitSet) {
        self.spared = slots;
        self.next = 0;
    }

    /// Where to write the row that is in the slot `current`.
    pub(super) fn writable_slot(&mut self, current: Option<u32>) -> u32 {
        current.filter(|&slot| !self.spared.contains(slot as usize)).unwrap_or_else(|| {
            let slot = self.free_slots().next().expect("they never end");
            self.next = slot as usize + 1;
            slot
        })
    }

    /// Writes each slot, given with its row's id and bytes.
    pub(super) fn write(&mut self, mut rows: Vec<(u32, u32, &[u8])>) -> Result<()> {
        rows.sort_unstable_by_key(|&(slot, ..)| slot);
        let mut attempt = || {
            let end = rows.last().map_or(0, |&(slot, ..)| self.range(slot).end);
            if end > self.bytes.scattered().len() {
                // The room ahead takes no disk until it is written.
                self.file.set_len((end + end / 2) as u64)?;
                self.bytes = Mapped::new(&self.file)?;
            }
            let mut bytes = Vec::new();
            for run in rows.chunk_by(|a, b| a.0 + 1 == b.0).flat_map(|run| run.chunks(256)) {
                bytes.clear();
                for &(_, id, row) in run {
                    bytes.extend_from_slice(row);
                    bytes.extend_from_slice(&checksum(id, row));
                }
                self.file.seek(SeekFrom::Start(self.range(run[0].0).start as u64))?;
                self.file.write_all(&bytes)?;
            }
            std::io::Result::Ok(())
        };
        attempt().map_err(|error| Error::writing(&self.path, error))?;
        // To write part of a page, the system must read it. Those past the spared ones are new.
        let reused = self.free_slots().take_while(|&slot| (slot as usize) < self.spared.len());
        self.prefetch(reused.take(rows.len()));
        Ok(())
    }

    pub(super) fn sync(&self) -> Result<()> {
        self.file.sync_data().map_err(|error| Error::writing(&self.path, error))
    }

    fn free_slots(&self) -> impl Iterator<Item = u32> {
        (self.next..).filter(|&slot| !self.spared.contains(slot)).map(|slot| slot as u32)
    }

    fn range(&self, slot: u32) -> Range<usize> {
        let len = self.row_bytes + CHECKSUM_BYTES;
        let start = HEADER_BYTES + slot as usize * len;
        start..start + len
    }
}

fn header(row_bytes: usize) -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes(), &(row_bytes as u32).to_le_bytes()].concat()
}

/// The checksum of a row. It starts from the id, so a whole row in the wrong place is noticed too.
fn checksum(id: u32, row: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let mut hasher = crc32fast::Hasher::new_with_initial(id);
    hasher.update(row);
    hasher.finalize().to_le_bytes()
}
