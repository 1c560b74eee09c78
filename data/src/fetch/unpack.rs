//! Unpacks an archive that is not trusted: only plain files, and only inside one folder.

use super::{Error, User, require_space};
use flate2::read::MultiGzDecoder;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};
use zip::ZipArchive;

enum Fault {
    /// The archive is of no use.
    Bad(String),
    Other(Error),
}

impl<E: std::error::Error + 'static> From<E> for Fault {
    /// An error of the system, such as a failed read, says nothing about the archive.
    fn from(error: E) -> Self {
        let first: &(dyn std::error::Error + 'static) = &error;
        let mut causes = std::iter::successors(Some(first), |cause| cause.source())
            .filter_map(|cause| cause.downcast_ref::<io::Error>());
        // A damaged offset makes a seek invalid.
        match causes.any(|cause| {
            cause.raw_os_error().is_some() && cause.kind() != io::ErrorKind::InvalidInput
        }) {
            true => Self::Other(Error::Failed(format!(
                "cannot read the archive: {error}. It is kept, and the same command tries again"
            ))),
            false => Self::Bad(error.to_string()),
        }
    }
}

/// Unpacks a `.zip` or `.tar.gz` into `folder`, and returns the folder there that has `marker`.
/// A bad archive is deleted, so that the next fetch downloads it again.
pub fn unpack(
    archive: &Path,
    folder: &Path,
    marker: &str,
    user: &mut dyn User,
) -> Result<PathBuf, Error> {
    fs::remove_dir_all(folder).ok();
    fs::create_dir(folder).map_err(Error::at(folder))?;
    let file = File::open(archive).map_err(Error::at(archive))?;
    let outcome = match archive.extension().is_some_and(|ending| ending == "zip") {
        true => unzip(&file, folder, user),
        false => untar(&file, folder, user),
    };
    let inner = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let content = [folder.into()].into_iter().chain(inner).find(|path| path.join(marker).exists());
    let fault = match (outcome, content) {
        (Ok(()), Some(content)) => return Ok(content),
        (Ok(()), None) => Fault::Bad(format!("it has no {marker}")),
        (Err(fault), _) => fault,
    };
    fs::remove_dir_all(folder).ok();
    Err(match fault {
        Fault::Other(error) => error,
        Fault::Bad(cause) => {
            fs::remove_file(archive).ok();
            Error::Failed(format!(
                "{} is a bad archive, and was deleted: {cause}",
                archive.display()
            ))
        }
    })
}

fn unzip(file: &File, folder: &Path, user: &mut dyn User) -> Result<(), Fault> {
    let mut zip = ZipArchive::new(BufReader::with_capacity(1 << 20, file))?;
    let size = zip.decompressed_size().unwrap_or(0);
    require_space(folder, size.try_into().unwrap_or(u64::MAX)).map_err(Fault::Other)?;
    for index in 0..zip.len() {
        let member = zip.by_index(index)?;
        if !member.is_dir() {
            let path = inside(folder, Path::new(&*member.name()?), member.is_file())?;
            write(member, &path, file, user)?;
        }
    }
    Ok(())
}

fn untar(file: &File, folder: &Path, user: &mut dyn User) -> Result<(), Fault> {
    let mut tar = tar::Archive::new(MultiGzDecoder::new(file));
    for member in tar.entries()? {
        let member = member?;
        let kind = member.header().entry_type();
        if !kind.is_dir() && !kind.is_pax_global_extensions() {
            let path = inside(folder, &member.path()?, kind.is_file())?;
            require_space(folder, member.size()).map_err(Fault::Other)?;
            write(member, &path, file, user)?;
        }
    }
    // The checksum comes after the last member.
    io::copy(&mut tar.into_inner(), &mut io::sink())?;
    Ok(())
}

fn inside(folder: &Path, name: &Path, is_plain: bool) -> Result<PathBuf, Fault> {
    let descends =
        name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    match is_plain && descends {
        true => Ok(folder.join(name)),
        false => Err(Fault::Bad(format!("{name:?} is a link, or lies outside its folder"))),
    }
}

fn write(
    mut member: impl Read,
    path: &Path,
    mut archive: &File,
    user: &mut dyn User,
) -> Result<(), Fault> {
    let failed = |error| Fault::Other(Error::at(path)(error));
    fs::create_dir_all(path.parent().unwrap_or(path)).map_err(failed)?;
    let mut file = File::create(path).map_err(failed)?;
    let mut buffer = vec![0; 1 << 20];
    let len = archive.metadata()?.len();
    while let count @ 1.. = member.read(&mut buffer)? {
        file.write_all(&buffer[..count]).map_err(failed)?;
        user.progress("unpacking", archive.stream_position()? as f64 / len as f64);
    }
    file.sync_all().map_err(failed)
}
