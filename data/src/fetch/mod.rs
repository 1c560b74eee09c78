//! Downloads public data sets.
//!
//! All work happens in `FOLDER.partial`, and the last step is one rename. So a folder with a data
//! set's name is always whole, and an interrupted fetch goes on where it stopped.
//!
//! A folder that is there already may be a link or a mount point, which no rename can replace. The
//! work then happens within it, and the file that marks the data set arrives last.

mod catalogue;
mod download;
mod unpack;

pub use catalogue::DataSet;

use crate::Lock;
use crate::triples::wikikg;
use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};
use std::fmt::Display;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

const GIGABYTE: u64 = 1_000_000_000;
/// A larger download asks first.
const UNASKED: u64 = 2 * GIGABYTE;
/// Where the work happens within a folder that is there already.
const INNER_STAGE: &str = ".partial";

/// Why a data set was not fetched.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user has to decide or to change something first.
    #[error("{0}")]
    Refused(String),
    /// The network, the server or the disk failed.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Failed(format!("{}: {error}", path.display()))
    }
}

/// Whoever waits for a fetch.
pub trait User {
    /// Whether to go ahead with what `plan` describes.
    fn agrees(&mut self, plan: &str) -> bool;

    /// Is told how much of `job` is done, from 0 to 1.
    fn progress(&mut self, job: &str, fraction: f64);
}

impl DataSet {
    /// The folder where the data set is, or would be.
    pub fn folder(&self) -> Result<PathBuf, Error> {
        let ogb = variable("OGBWIKIKG_PATH").filter(|_| self.folder == wikikg::FOLDER);
        let cache = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("graphburn"));
        match ogb {
            // It should name the parent, but the folder itself is as clear.
            Some(path) if path.join(self.marker).exists() => Ok(path),
            parent => match parent.or_else(|| variable("GRAPHBURN_DATA")).or_else(cache) {
                Some(parent) => Ok(parent.join(self.folder)),
                None => Err(Error::Refused("there is no home folder; set GRAPHBURN_DATA".into())),
            },
        }
    }

    /// The file of a data set that is one, once it is fetched and has the right SHA-256.
    pub fn file(&self) -> Result<PathBuf, Error> {
        let file = self.folder()?.join(self.marker);
        self.verify(&file, "delete its folder to fetch it again").map(|()| file)
    }

    fn verify(&self, file: &Path, advice: &str) -> Result<(), Error> {
        let Some(expected) = self.sha256 else { return Ok(()) };
        match format!("{:x}", Sha256::digest(fs::read(file).map_err(Error::at(file))?)) {
            found if found == expected => Ok(()),
            found => Err(Error::Failed(format!(
                "{}: its SHA-256 is {found}, and that of {} is {expected}; {advice}",
                file.display(),
                self.name
            ))),
        }
    }

    /// Whether it has been fetched.
    pub fn is_present(&self) -> bool {
        self.folder().is_ok_and(|folder| folder.join(self.marker).exists())
    }

    /// Whether its folder is absent, empty or half filled by a fetch.
    pub fn is_missing(&self) -> bool {
        let is_vacant = |folder: PathBuf| {
            let mut entries = folder.read_dir().into_iter().flatten().flatten();
            folder.join(INNER_STAGE).exists()
                || entries.all(|entry| entry.file_name() == "lost+found")
        };
        !self.is_present() && self.folder().is_ok_and(is_vacant)
    }

    /// Downloads and unpacks it, unless it is present, and returns its folder.
    pub fn fetch(&self, user: &mut dyn User) -> Result<PathBuf, Error> {
        let folder = self.folder()?;
        if self.is_present() {
            return Ok(folder);
        } else if !self.is_missing() {
            let folder = folder.display();
            let marker = self.marker;
            return Err(Error::Refused(format!(
                "{folder} exists, but has no {marker}; move it away"
            )));
        }
        if let Some([packed, unpacked]) = self.gigabytes {
            let sizes = format_args!("{packed} GB, which unpack to {unpacked} GB more");
            self.ask(user, sizes, &folder)?;
        }
        if let Ok(target) = folder.read_link() {
            fs::create_dir_all(folder.with_file_name(target)).map_err(Error::at(&folder))?;
        }
        let is_there = folder.exists();
        let stage = if is_there {
            folder.join(INNER_STAGE)
        } else {
            folder.with_added_extension("partial")
        };
        let _lock = lock(&stage)?;
        let files = stage.join("files");
        fs::create_dir_all(&files).map_err(Error::at(&files))?;

        let mut content = files.clone();
        for address in self.addresses {
            let name = address.rsplit('/').next().unwrap_or(address);
            let file = files.join(name);
            let is_archive = name.ends_with(".zip") || name.ends_with(".tar.gz");
            let approve = |user: &mut dyn User, total: u64, left: u64| {
                let growth =
                    self.gigabytes.map_or(0, |[packed, unpacked]| total / packed * unpacked);
                require_space(&stage, left.saturating_add(growth))?;
                match self.gigabytes.is_none() && left > UNASKED {
                    true => self.ask(user, gigabytes(left), &folder),
                    false => Ok(()),
                }
            };
            if !file.exists() {
                download::download(&mirrored(address), &stage.join(name), user, approve)?;
                fs::rename(stage.join(name), &file).map_err(Error::at(&file))?;
            }
            self.verify(&file, "the download is discarded")
                .inspect_err(|_| _ = fs::remove_file(&file))?;
            if is_archive {
                content = unpack::unpack(&file, &stage.join("unpacked"), self.marker, user)?;
            }
        }
        let moved = if is_there {
            self.move_entries(&content, &folder)
        } else {
            fs::rename(content, &folder)
        };
        moved.map_err(Error::at(&folder))?;
        fs::remove_dir_all(&stage).ok();
        Ok(folder)
    }

    fn move_entries(&self, from: &Path, to: &Path) -> io::Result<()> {
        let names = from.read_dir()?.map(|entry| Ok(entry?.file_name()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort_by_key(|name| Path::new(self.marker).starts_with(name));
        names.iter().try_for_each(|name| {
            // An earlier try may have got this far.
            fs::remove_dir_all(to.join(name)).ok();
            fs::rename(from.join(name), to.join(name))
        })
    }

    fn ask(&self, user: &mut dyn User, size: impl Display, folder: &Path) -> Result<(), Error> {
        let Self { name, .. } = self;
        let plan = format!("{name} is a download of {size}, in {}", folder.display());
        match user.agrees(&plan) {
            true => Ok(()),
            false => Err(Error::Refused(format!(
                "{plan}; `graphburn data fetch {name} --yes` starts it"
            ))),
        }
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn mirrored(address: &str) -> String {
    match (variable("GRAPHBURN_MIRROR"), address.split_once("://")) {
        (Some(prefix), Some((_, rest))) => {
            format!("{}/{rest}", prefix.to_string_lossy().trim_end_matches('/'))
        }
        _ => address.into(),
    }
}

fn lock(stage: &Path) -> Result<Lock, Error> {
    let lock = fs::create_dir_all(stage).and_then(|()| Lock::take(&stage.join("lock")));
    let busy = || Error::Refused(format!("another process is fetching into {}", stage.display()));
    lock.map_err(Error::at(stage))?.ok_or_else(busy)
}

fn require_space(folder: &Path, bytes: u64) -> Result<(), Error> {
    match fs4::available_space(folder).map_err(Error::at(folder))? {
        free if free >= bytes => Ok(()),
        free => Err(Error::Refused(format!(
            "{} more are needed in {}, but {} are free; set GRAPHBURN_DATA to a larger disk",
            gigabytes(bytes),
            folder.display(),
            gigabytes(free)
        ))),
    }
}

fn gigabytes(bytes: u64) -> String {
    format!("{:.1} GB", bytes as f64 / GIGABYTE as f64)
}
