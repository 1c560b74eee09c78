//! Arrays that are written once and then read in place, as `.npy` files or in memory.

use crate::{Error, Mapped, npy_header};
use bytemuck::Pod;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::marker::PhantomData;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

/// Larger features are hashed only if their file is newer than the manifest, so that opening them does
/// not read them.
const MAX_CHECKED: usize = 1 << 28;

/// A type of value, with NumPy's name for it.
pub trait Number: Pod {
    const NAME: &str;
}

macro_rules! numbers {
    ($($type:ty: $name:literal),+) => {$(
        impl Number for $type {
            const NAME: &str = $name;
        }
    )+};
}
numbers!(u16: "<u2", u32: "<u4", u64: "<u8", f32: "<f4");

/// The values of an array.
#[derive(Clone)]
pub struct StoredArray<T> {
    bytes: Mapped,
    start: usize,
    values: PhantomData<T>,
}

impl<T: Number> Deref for StoredArray<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes.scattered()[self.start..])
    }
}

impl<T: Number> StoredArray<T> {
    /// Has the disk fetch these rows of `width` values.
    pub fn prefetch(&self, rows: impl Iterator<Item = usize>, width: usize) {
        let len = width * size_of::<T>();
        self.bytes.prefetch(rows.map(|row| self.start + row * len).map(|at| at..at + len));
    }
}

/// The bytes of an array's values, and their hash.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Checksum(usize, u64);

/// A folder of arrays, or with no folder the same in memory.
#[derive(Default)]
pub struct ArrayStore {
    pub folder: Option<PathBuf>,
    /// The checksum of each array, by its path in the folder.
    pub checksums: BTreeMap<String, Checksum>,
    memory: BTreeMap<String, Mapped>,
}

impl ArrayStore {
    pub fn at(folder: &Path, checksums: BTreeMap<String, Checksum>) -> Self {
        Self { folder: Some(folder.into()), checksums, memory: BTreeMap::new() }
    }

    /// Stores `[rows, width]` values, of which `fill` gives some at a time.
    pub fn put<T: Number>(
        &mut self,
        name: &str,
        shape: [usize; 2],
        fill: impl FnOnce(&mut dyn FnMut(&[T])),
    ) -> io::Result<()> {
        let len = shape[0] * shape[1] * size_of::<T>();
        let mut hash = Xxh3Default::new();
        let write = |out: &mut dyn Write| {
            let mut outcome = Ok(());
            fill(&mut |values| {
                if outcome.is_ok() {
                    hash.update(bytemuck::cast_slice(values));
                    outcome = out.write_all(bytemuck::cast_slice(values));
                }
            });
            outcome
        };
        if let Some(folder) = &self.folder {
            let path = folder.join(name).with_extension("npy");
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
            file.write_all(&npy_header(T::NAME, &shape))?;
            write(&mut file)?;
            file.into_inner()?.sync_all()?;
        } else {
            let mut outcome = Ok(());
            self.memory
                .insert(name.into(), Mapped::filled(len, |mut bytes| outcome = write(&mut bytes))?);
            outcome?;
        }
        self.checksums.insert(name.into(), Checksum(len, hash.digest()));
        Ok(())
    }

    pub fn put_all<T: Number>(&mut self, name: &str, width: usize, values: &[T]) -> io::Result<()> {
        self.put(name, [values.len() / width, width], |write| write(values))
    }

    pub fn get<T: Number>(&self, name: &str) -> Result<StoredArray<T>, Error> {
        let Some(folder) = &self.folder else {
            return Ok(StoredArray {
                bytes: self.memory[name].clone(),
                start: 0,
                values: PhantomData,
            });
        };
        let path = folder.join(name).with_extension("npy");
        let start = npy_header(T::NAME, &[]).len();
        let bytes = File::open(&path).and_then(|file| Mapped::new(&file));
        let bytes = bytes.map_err(|error| Error::in_file(&path, error))?;
        let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
        let is_untouched = name.ends_with("features")
            && modified(&path) <= modified(&folder.join(super::MANIFEST));
        let is_whole = |(values, &Checksum(len, hash)): (&[u8], &Checksum)| {
            values.len() == len && (len > MAX_CHECKED && is_untouched || xxh3_64(values) == hash)
        };
        if !bytes.streamed().get(start..).zip(self.checksums.get(name)).is_some_and(is_whole) {
            return Err(Error::in_file(
                &path,
                "the file is damaged, or belongs to another partition",
            ));
        }
        // Mapped anew, so that the pages which the check has read do not count against the process.
        let bytes = File::open(&path).and_then(|file| Mapped::new(&file));
        Ok(StoredArray {
            bytes: bytes.map_err(|error| Error::in_file(&path, error))?,
            start,
            values: PhantomData,
        })
    }
}
