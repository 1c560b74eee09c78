//! Knows a large file again, and reads it whole only if it may have changed.

use crate::Error;
use serde::{Deserialize, Serialize};
use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};
use xxhash_rust::xxh3::Xxh3Default;

/// A file's hash, and what the file system said of it then.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    hash: u64,
    len: u64,
    /// When its content and when its inode last changed, in nanoseconds. No program can set the second.
    times: [u64; 2],
}

impl Fingerprint {
    /// Reads the whole file.
    pub fn of(path: &Path) -> Result<Self, Error> {
        let read = || -> io::Result<Self> {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            let mut reader = BufReader::with_capacity(1 << 20, file);
            let mut hash = Xxh3Default::new();
            while let block @ [_, ..] = reader.fill_buf()? {
                hash.update(block);
                let len = block.len();
                reader.consume(len);
            }
            Ok(Self { hash: hash.digest(), len: metadata.len(), times: times(&metadata) })
        };
        tracing::info!("hashing {}", path.display());
        read().map_err(|error| Error::in_file(path, error))
    }

    /// Whether the file has the same bytes.
    pub fn matches(&self, path: &Path) -> Result<bool, Error> {
        let metadata = path.metadata().map_err(|error| Error::in_file(path, error))?;
        Ok(metadata.len() == self.len
            && (times(&metadata) == self.times || Self::of(path)?.hash == self.hash))
    }
}

fn times(metadata: &Metadata) -> [u64; 2] {
    let nanoseconds =
        |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    let modified = metadata.modified().map_or(0, nanoseconds);
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        [
            modified,
            (metadata.ctime() as u64)
                .wrapping_mul(1_000_000_000)
                .wrapping_add(metadata.ctime_nsec() as u64),
        ]
    }
    #[cfg(not(unix))]
    [modified; 2]
}
