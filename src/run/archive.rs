//! The container of a run's binary files: versioned, checksummed, and written as a stream.
//!
//! `checkpoints/README.md` gives the byte layout.

use crate::error::{Error, Result};
use crate::files;
use bytemuck::Pod;
use graphburn_data::Mapped;
use rayon::prelude::*;
use serde::{Serialize, de::DeserializeOwned};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

const MAGIC: [u8; 8] = *b"GRPHBURN";
const VERSION: u32 = 1;

const _: () = assert!(cfg!(target_endian = "little"), "arrays are stored as they lie in memory");

/// Writes `header` as JSON, then the arrays that `fill` adds, atomically.
pub fn write(
    path: &Path,
    header: &impl Serialize,
    fill: impl FnOnce(&mut Writer) -> io::Result<()>,
) -> Result<()> {
    files::replace(path, |file| {
        let header = serde_json::to_vec(header)?;
        let mut writer = Writer { file, checksum: crc32fast::Hasher::new() };
        writer.array(&MAGIC)?;
        writer.array(&[VERSION, header.len() as u32])?;
        writer.array(&header)?;
        fill(&mut writer)?;
        writer.file.write_all(&writer.checksum.finalize().to_le_bytes())
    })
}

pub struct Writer<'a> {
    file: &'a mut dyn Write,
    checksum: crc32fast::Hasher,
}

impl Writer<'_> {
    pub fn array<T: Pod>(&mut self, values: &[T]) -> io::Result<()> {
        self.write_all(bytemuck::cast_slice(values))
    }
}

impl Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect(|&len| self.checksum.update(&bytes[..len]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// An archive that is whole, positioned at its first array.
pub struct Reader {
    path: PathBuf,
    file: BufReader<File>,
}

impl Reader {
    /// Checks the whole file before it trusts any of it, and returns its header.
    pub fn open<H: DeserializeOwned>(path: &Path) -> Result<(H, Self)> {
        let file = File::open(path).map_err(|error| Error::in_file(path, error))?;
        if !is_whole(&file).map_err(|error| Error::in_file(path, error))? {
            return Err(Error::in_file(path, "the file is damaged: its checksum does not match"));
        }
        let mut reader = Self { path: path.into(), file: BufReader::with_capacity(1 << 20, file) };
        let mut magic = [0u8; 8];
        let mut fields = [0u32; 2];
        reader.array(&mut magic)?;
        reader.array(&mut fields)?;
        let [version, header_len] = fields;
        if (magic, version) != (MAGIC, VERSION) {
            return Err(super::newer_format(path, version, VERSION));
        }
        let header = serde_json::from_reader(reader.file.by_ref().take(header_len.into()));
        Ok((header.map_err(|error| Error::in_file(path, error))?, reader))
    }

    /// Fills `values` with the next array.
    pub fn array<T: Pod>(&mut self, values: &mut [T]) -> Result<()> {
        self.file
            .read_exact(bytemuck::cast_slice_mut(values))
            .map_err(|error| Error::in_file(&self.path, error))
    }

    /// Passes over the next `len` bytes, and returns the mapped file and where they start in it.
    pub fn map(&mut self, len: usize) -> Result<(Mapped, usize)> {
        let mut attempt = || {
            let end = self.file.seek(SeekFrom::Current(len as i64))? as usize;
            let bytes = Mapped::new(self.file.get_ref())?;
            let is_within = end <= bytes.streamed().len();
            is_within
                .then_some((bytes, end - len))
                .ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))
        };
        attempt().map_err(|error| Error::in_file(&self.path, error))
    }

    pub fn into_file(self) -> File {
        self.file.into_inner()
    }
}

fn is_whole(file: &File) -> io::Result<bool> {
    /// The CRC-32 of any bytes that end with their own CRC-32.
    const RESIDUE: u32 = 0x2144_df1c;
    const TASK_BYTES: usize = 8 << 20;
    let of = |bytes| {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(bytes);
        checksum
    };
    let join = |mut first: crc32fast::Hasher, second| {
        first.combine(&second);
        first
    };
    let bytes = Mapped::new(file)?;
    Ok(bytes.streamed().par_chunks(TASK_BYTES).map(of).reduce(Default::default, join).finalize()
        == RESIDUE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_changed_byte_or_lost_ending_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("archive");
        write(&path, &"header", |writer| writer.array(&[1.5f32, -2.0])).unwrap();
        let (header, mut reader) = Reader::open::<String>(&path).unwrap();
        let mut values = [0f32; 2];
        reader.array(&mut values).unwrap();
        assert_eq!((header.as_str(), values), ("header", [1.5, -2.0]));

        let whole = std::fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 4;
            for damaged in [&flipped, &whole[..at]] {
                std::fs::write(&path, damaged).unwrap();
                assert!(
                    Reader::open::<String>(&path).err().unwrap().to_string().contains("damaged")
                );
            }
        }
    }
}
