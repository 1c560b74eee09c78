//! Writes a folder of output, so that its files are never those of two commands.
//!
//! All files are written to a hidden folder first. If nothing else is to stay, one rename then puts
//! that in place. Otherwise the old files go before any new one comes, and meanwhile a journal marks
//! the folder as unfinished, for readers and for the command that is repeated after a kill.

use super::{Guard, hidden_beside};
use crate::error::{Error, Result};
use crate::files;
use graphburn_data::UNFINISHED;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Where the work happens within a folder that is there already, which may be a mount point.
const INNER_STAGE: &str = ".graphburn-partial";
/// Within the stage, while it is being filled.
const LOCK: &str = ".lock";

/// The entries of a folder of output, by name.
#[derive(Default)]
pub struct Contents {
    /// The entries that will be written.
    pub names: Vec<String>,
    /// The entries of the earlier output of this kind, if one is there.
    pub earlier: Vec<String>,
    /// Whether it would hide any other data in its folder.
    pub needs_own_folder: bool,
}

impl Contents {
    /// The contents of a kind of output that always has these `names`.
    pub fn of(names: &[&str]) -> Self {
        Self { names: names.iter().map(ToString::to_string).collect(), ..Self::default() }
    }

    /// Lets the same names be replaced, if the folder `has_earlier` output of this kind.
    pub fn replacing_if(self, has_earlier: bool) -> Self {
        Self { earlier: if has_earlier { self.names.clone() } else { Vec::new() }, ..self }
    }
}

/// A folder that was found fit to write.
pub struct Folder {
    guard: Guard,
    /// The folder as the user has named it.
    path: PathBuf,
    earlier: BTreeSet<String>,
}

impl Guard {
    /// Checks the folder before the work that it is to hold.
    pub fn folder(self, path: &Path, contents: Contents) -> Result<Folder> {
        if path.exists() && !path.is_dir() {
            return Err(Error::in_file(path, "this is a file, but a folder is needed"));
        }
        let present = entries(path);
        let journal = fs::read_to_string(path.join(UNFINISHED)).unwrap_or_default();
        let earlier = contents.earlier.into_iter().chain(journal.lines().map(Into::into));
        let earlier = BTreeSet::from_iter(earlier.filter(|name| present.contains(name)));
        let folder = Folder { guard: self, path: path.into(), earlier };
        folder.check(&contents.names)?;
        let mut others = present.difference(&folder.earlier).filter(|name| *name != "lost+found");
        if contents.needs_own_folder
            && folder.earlier.is_empty()
            && !folder.guard.force
            && others.next().is_some()
        {
            return Err(Error::in_file(
                path,
                "this folder is not empty; choose another --out, or add --force",
            ));
        } else if contents.needs_own_folder {
            // Data beside it would be hidden, which is as bad as replaced.
            others.try_for_each(|name| folder.guard.check(&path.join(name), |_| true))?;
        }
        let real = files::resolved(path);
        let nearest = real.ancestors().find(|folder| folder.exists()).unwrap_or(&real);
        tempfile::tempfile_in(nearest).map_err(|error| Error::writing(path, error))?;
        Ok(folder)
    }
}

impl Folder {
    /// Puts in place what `fill` writes into the folder that it is given.
    pub fn write<T>(&self, fill: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let real = files::resolved(&self.path);
        let stage = if real.exists() {
            real.join(INNER_STAGE)
        } else {
            hidden_beside(&real, files::PARTIAL)
        };
        let failed = |error| Error::writing(&self.path, error);
        fs::create_dir_all(&stage).map_err(failed)?;
        let lock = files::lock(&stage.join(LOCK), &self.path)?;
        let attempt = || {
            let staged = || entries(&stage).into_iter().filter(|name| name != LOCK);
            staged().try_for_each(|name| remove(&stage.join(name))).map_err(failed)?;
            let result = fill(&stage)?;
            let names = Vec::from_iter(staged());
            self.check(&names)?;
            drop(lock);
            fs::remove_file(stage.join(LOCK)).map_err(failed)?;
            self.commit(&real, &stage, names).map_err(failed).map(|()| result)
        };
        let outcome = attempt();
        fs::remove_dir_all(&stage).ok();
        outcome
    }

    fn check(&self, names: &[String]) -> Result<()> {
        let mut all = names.iter().chain(&self.earlier);
        all.try_for_each(|name| {
            self.guard.check(&self.path.join(name), |_| self.earlier.contains(name))
        })
    }

    fn commit(&self, folder: &Path, stage: &Path, names: Vec<String>) -> io::Result<()> {
        let replaced = BTreeSet::from_iter(self.earlier.iter().chain(&names).cloned());
        let aside = hidden_beside(folder, "replaced");
        let is_working_folder = std::env::current_dir().is_ok_and(|own| own.starts_with(folder));
        let is_all_replaced = entries(folder).is_subset(&replaced) && !is_working_folder;
        files::sync_folder_of(&stage.join(LOCK))?;
        fs::remove_dir_all(&aside).ok();
        if !stage.starts_with(folder) {
            fs::rename(stage, folder)?;
        } else if is_all_replaced && fs::rename(folder, &aside).is_ok() {
            fs::set_permissions(aside.join(INNER_STAGE), aside.metadata()?.permissions()).ok();
            fs::rename(aside.join(INNER_STAGE), folder)
                .inspect_err(|_| _ = fs::rename(&aside, folder))?;
            fs::remove_dir_all(&aside).ok();
        } else {
            return move_in(folder, stage, names, replaced);
        }
        files::sync_folder_of(folder)
    }
}

fn move_in(
    folder: &Path,
    stage: &Path,
    mut names: Vec<String>,
    replaced: BTreeSet<String>,
) -> io::Result<()> {
    let journal = folder.join(UNFINISHED);
    files::replace_with_lines(&journal, &replaced)?;
    // Other tools know no journal, but miss the description that goes first and comes last.
    let is_description = |name: &String| name.ends_with(".json");
    let (descriptions, others): (Vec<_>, Vec<_>) = replaced.into_iter().partition(is_description);
    descriptions.iter().chain(&others).try_for_each(|name| remove(&folder.join(name)))?;
    names.sort_by_key(is_description);
    names.iter().try_for_each(|name| fs::rename(stage.join(name), folder.join(name)))?;
    files::sync_folder_of(&journal)?;
    fs::remove_file(&journal)
}

/// The names in a folder, but for the remains of an interrupted write.
fn entries(folder: &Path) -> BTreeSet<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    names.filter(|name| name != INNER_STAGE && !name.starts_with(UNFINISHED)).collect()
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
