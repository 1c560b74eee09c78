//! Writes files so that a crash or a full disk leaves the old content or the new, never a mix.

use crate::error::{Error, Result};
use graphburn_data::Lock;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// The ending of a file that is still being written.
pub const PARTIAL: &str = "partial";

/// Replaces `path` with what `fill` writes. An [`Error`] within `fill` comes back as it is.
pub fn replace(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<()> {
    replace_through(path, |path| path.with_added_extension(PARTIAL), fill)
}

/// Replaces `path` as [`replace`] does, where `partial` names the file that is written first.
pub fn replace_through(
    path: &Path,
    partial: impl FnOnce(&Path) -> PathBuf,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<()> {
    // Renaming would put a plain file in the place of a device or a link.
    if path.exists() && !path.is_file() {
        return Err(Error::in_file(path, "this is not a plain file, so it cannot be replaced"));
    }
    let path = &resolved(path);
    let partial = partial(path);
    let file = lock(&partial, path)?;
    let attempt = || {
        file.set_len(0)?;
        let mut writer = BufWriter::with_capacity(1 << 20, file);
        fill(&mut writer)?;
        let file = writer.into_inner()?;
        file.sync_all()?;
        fs::rename(&partial, path)?;
        drop(file);
        sync_folder_of(path)
    };
    attempt().map_err(|error| {
        fs::remove_file(&partial).ok();
        error.downcast().unwrap_or_else(|error| Error::writing(path, error))
    })
}

pub fn replace_with(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |file| file.write_all(content.as_ref()))
}

/// Returns the file's CRC-32.
pub fn replace_with_lines(
    path: &Path,
    lines: impl IntoIterator<Item = impl Display>,
) -> Result<u32> {
    let mut checksum = crc32fast::Hasher::new();
    replace(path, |file| {
        lines.into_iter().map(|line| format!("{line}\n")).try_for_each(|line| {
            checksum.update(line.as_bytes());
            file.write_all(line.as_bytes())
        })
    })?;
    Ok(checksum.finalize())
}

pub fn create_folder(path: &Path) -> Result<()> {
    if path.is_file() {
        return Err(Error::in_file(path, "this is a file, but a folder is needed"));
    }
    fs::create_dir_all(path)
        .and_then(|()| sync_folder_of(path))
        .map_err(|error| Error::writing(path, error))
}

/// Opens or makes the file `lock`, and keeps other processes from writing `output` while it is open.
pub fn lock(lock: &Path, output: &Path) -> Result<File> {
    let lock = Lock::take(lock).map_err(|error| Error::writing(output, error))?;
    Ok(lock.ok_or_else(|| Error::in_file(output, "another process is writing this"))?.file)
}

/// The whole path with no link in it, as far as it exists.
pub fn resolved(path: &Path) -> PathBuf {
    // As many as Linux follows.
    const MAX_LINKS: usize = 40;
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let targets =
        std::iter::successors(Some(path), |link| Some(link.with_file_name(link.read_link().ok()?)));
    let path = targets.take(MAX_LINKS).last().expect("there is a first");
    let real = |folder: &Path| {
        let rest = path.strip_prefix(folder).ok()?;
        Some(folder.canonicalize().ok()?.components().chain(rest.components()).collect())
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.clone())
}

/// Makes a new name survive a power cut, where that can be done. Some file systems cannot sync a
/// folder, and nobody can sync one that they may not read. Only Unix needs it.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    let path = std::path::absolute(path)?;
    let Some(folder) = path.parent().filter(|_| cfg!(unix)) else { return Ok(()) };
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        outcome => outcome,
    }
}
