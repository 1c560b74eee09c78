//! Refuses packed files that are made to fill the memory.

use std::fs::File;
use std::io;

/// How far a file may grow as it is unpacked. Deflate can reach 1,032 times.
#[derive(Clone, Copy)]
pub struct Expansion {
    /// Up to so many bytes, there is no limit.
    free: u64,
    ratio: u64,
}

impl Expansion {
    /// Real tables pack to about a fiftieth at best.
    pub const TABLE: Self = Self { free: 16 << 20, ratio: 250 };
    /// Real arrays can be nearly all zeros.
    pub const ARRAY: Self = Self { free: 256 << 20, ratio: 800 };

    /// Checks what the members of a zip file claim together.
    pub fn check_archive(self, file: &File) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(io::BufReader::new(file))?;
        let mut claimed = 0u64;
        for index in 0..archive.len() {
            claimed = claimed.saturating_add(archive.by_index_raw(index)?.size());
        }
        self.check(file.metadata()?.len(), claimed)
    }

    pub fn check(self, packed: u64, unpacked: u64) -> io::Result<()> {
        let Self { free, ratio } = self;
        match unpacked > free && unpacked / ratio > packed {
            true => Err(io::Error::other(format!(
                "it unpacks to more than the limit of {ratio} times its size; if that is right, save it uncompressed"
            ))),
            false => Ok(()),
        }
    }
}
