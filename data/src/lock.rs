//! Keeps two processes from writing the same files.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

/// A file that no other process can lock while this is open.
pub struct Lock {
    /// The file, open for writing.
    pub file: File,
    /// Why nothing is locked after all, as on some cluster file systems.
    pub unsupported: Option<io::Error>,
}

impl Lock {
    /// Opens or makes the file at `path` and locks it, unless another process has it.
    pub fn take(path: &Path) -> io::Result<Option<Self>> {
        let file = File::options().create(true).write(true).truncate(false).open(path)?;
        Ok(match file.try_lock() {
            Ok(()) => Some(Self { file, unsupported: None }),
            Err(TryLockError::Error(error)) => Some(Self { file, unsupported: Some(error) }),
            Err(TryLockError::WouldBlock) => None,
        })
    }
}
