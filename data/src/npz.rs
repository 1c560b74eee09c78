//! NumPy's zip files of named arrays.

use crate::{Array, Error, Mapped, expansion::Expansion};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use zip::ZipArchive;

/// An open `.npz` file.
pub struct Npz {
    path: PathBuf,
    len: u64,
    zip: ZipArchive<BufReader<File>>,
}

impl Npz {
    /// Reads its list of arrays.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let open = || -> io::Result<Self> {
            let file = File::open(path)?;
            let len = file.metadata()?.len();
            Ok(Self { path: path.into(), len, zip: ZipArchive::new(BufReader::new(file))? })
        };
        open().map_err(|error| Error::in_file(path, error))
    }

    /// The names of its arrays, in the order they were saved.
    pub fn keys(&self) -> Vec<String> {
        self.zip
            .file_names()
            .flatten()
            .filter_map(|name| Some(name.strip_suffix(".npy")?.into()))
            .collect()
    }

    /// Unpacks one array into memory.
    pub fn array(&mut self, key: &str) -> Result<Array, Error> {
        let mut unpack = || {
            let mut member = self.zip.by_name(&format!("{key}.npy"))?;
            let mut outcome = Ok(());
            Expansion::ARRAY.check(member.compressed_size().min(self.len), member.size())?;
            let bytes =
                Mapped::filled(member.size() as usize, |bytes| outcome = member.read_exact(bytes))?;
            // Reading to the end checks the checksum.
            outcome.and_then(|()| io::copy(&mut member, &mut io::sink())).map(|_| bytes)
        };
        let bytes =
            unpack().map_err(|error| Error::in_file(&self.path, format!("`{key}`: {error}")))?;
        Array::parse(&self.path, Some(key), bytes)
    }
}
