//! Writes files so that a crash or a full disk leaves the old content or the new, never a mix.

use crate::error::{Error, Result};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// The ending of a file that is still being written.
pub const PARTIAL: &str = "partial";

/// Replaces `path` with what `fill` writes. An [`Error`] within `fill` comes back as it is.
pub fn replace(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<()> {
    // Renaming would put a plain file in the place of a device or a link.
    if path.exists() && !path.is_file() {
        return Err(Error::in_file(path, "this is not a plain file, so it cannot be replaced"));
    }
    let path = &path.canonicalize().unwrap_or_else(|_| path.into());
    let partial = path.with_added_extension(PARTIAL);
    let attempt = || {
        let mut writer = BufWriter::with_capacity(1 << 20, File::create(&partial)?);
        fill(&mut writer)?;
        writer.into_inner()?.sync_all()?;
        fs::rename(&partial, path)?;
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

/// Makes a folder for `names`, where an earlier set of them may be replaced, but nothing else.
pub fn claim_folder(folder: &Path, names: &[&str]) -> Result<()> {
    create_folder(folder)?;
    if folder.join(names[0]).exists() { Ok(()) } else { refuse_to_overwrite(folder, names) }
}

/// Fails if `folder` has any of `names`, which belong to someone else.
pub fn refuse_to_overwrite(folder: &Path, names: &[&str]) -> Result<()> {
    match names.iter().find(|name| folder.join(name).exists()) {
        Some(name) => Err(Error::in_file(
            folder,
            format!("{name} would be overwritten; choose another --out"),
        )),
        None => Ok(()),
    }
}

/// Makes a new name survive a power cut. Only Unix can open a folder, or needs to.
fn sync_folder_of(path: &Path) -> io::Result<()> {
    match std::path::absolute(path)?.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}
