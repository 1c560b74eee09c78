//! What a folder holds, as users see it.

use crate::table::{self, Format, Source};
use crate::triples::Split;
use crate::{Error, roles::names};
use std::path::{Path, PathBuf};

/// Lies in a folder while a command replaces its files one by one.
pub const UNFINISHED: &str = ".graphburn-unfinished";

/// Where a data set is.
#[derive(Clone, Debug)]
pub struct Location {
    /// The data's file or folder.
    pub path: PathBuf,
    /// The only files that count, if they are known. Others have come since, and are passed over.
    pub known: Option<Vec<PathBuf>>,
    /// The table of the labels' names, which may lie among the data.
    pub names: Option<PathBuf>,
}

impl<P: AsRef<Path>> From<P> for Location {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().into(), known: None, names: None }
    }
}

impl Location {
    /// The folder that it is, or lies in.
    pub fn folder(&self) -> &Path {
        if self.path.is_dir() { &self.path } else { self.path.parent().unwrap_or(&self.path) }
    }

    /// The file that it is, or the files in the folder that it is.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        if self.path.is_dir() { self.files_in(&self.path) } else { vec![self.path.clone()] }
    }

    /// The files that count in `folder`. A table that lies there as text too counts only in that form.
    pub(crate) fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        let mut files = files_in(folder);
        files.retain(|file| self.known.as_ref().is_none_or(|known| known.contains(file)));
        table::without_twins(files)
    }

    /// The tables that it is or holds.
    pub(crate) fn tables(&self, format: &Format) -> Vec<Source> {
        if !self.path.is_dir() {
            return Source::within(&self.path, format);
        } else if format.infers && Source::is_in_parts(&self.path) {
            return vec![Source::at(&self.path)];
        }
        let tables = Source::among(&self.files(), format);
        // Hugging Face keeps a data set's tables in this folder.
        let inner = self.path.join("data");
        match tables.is_empty() && format.infers {
            true => Source::among(&self.files_in(&inner), format),
            false => tables,
        }
    }

    /// Names the tables that it holds beside those that are `read`.
    pub(crate) fn warn_of_unread(&self, format: &Format, read: &[&Source]) {
        const SHOWN: usize = 10;
        let is_read = |table: &Source| {
            let is_whole = |other: &&Source| {
                other.path() == table.path() && !(table.is_sheet() && other.is_sheet())
            };
            read.contains(&table)
                || read.iter().any(is_whole)
                || self.names.as_deref() == Some(table.path())
        };
        let unread =
            Vec::from_iter(self.tables(format).into_iter().filter(|table| !is_read(table)));
        if !unread.is_empty() {
            let more = if unread.len() > SHOWN { " and others" } else { "" };
            tracing::warn!(
                "{}: not read: {}{more}",
                self.path.display(),
                titles(unread.iter().take(SHOWN))
            );
        }
    }

    /// The error for files that were found a moment ago, and are gone.
    pub(crate) fn changed(&self) -> Error {
        Error::in_file(&self.path, "it changed while it was read")
    }

    /// Refuses a folder that cannot be listed, or that a command was stopped in the middle of filling.
    pub(crate) fn require_whole(&self) -> Result<(), Error> {
        if self.path.is_dir() {
            self.path.read_dir().map_err(|error| Error::in_file(&self.path, error))?;
        }
        let cause = "a command was stopped while it wrote this folder; repeat that command";
        if self.path.join(UNFINISHED).exists() {
            Err(Error::in_file(&self.path, cause))
        } else {
            Ok(())
        }
    }
}

/// How the names of the tables of edges start or end.
pub const EDGES: &[&str] =
    &["edges", "edge", "edgelist", "links", "relationships", "rels", "triples"];
/// How the names of the tables of nodes start or end.
pub const NODES: &[&str] = &["nodes", "node", "vertices"];

/// The `tables` whose names start or end with one of `words`.
pub fn named<'a>(tables: &'a [Source], words: &[&str]) -> Vec<&'a Source> {
    let is_named = |table: &&Source| {
        let mut parts = table.stem.split(|letter: char| !letter.is_alphanumeric());
        [parts.clone().next(), parts.next_back()].iter().flatten().any(|part| words.contains(part))
    };
    tables.iter().filter(is_named).collect()
}

/// A table, with the split that its name puts all its rows in.
#[derive(Clone)]
pub struct Part {
    pub source: Source,
    pub split: Option<Split>,
}

impl Part {
    /// A table whose name says nothing of splits.
    pub fn whole(source: &Source) -> Self {
        Self { source: source.clone(), split: None }
    }
}

/// The table of each split from training on, by names such as `train`, `train2id` and `train_edges`.
/// There are none without that of training.
pub fn by_split(tables: &[Source], format: &Format) -> Result<Vec<Part>, Error> {
    let split_of = |table: &Source| {
        let mut words = names::words(table.stem.trim_end_matches("2id"));
        words.retain(|word| !EDGES.contains(&word.as_str()));
        Split::named(&if format.infers { words.concat() } else { table.stem.clone() })
    };
    let mut parts = Vec::new();
    for split in Split::ALL {
        match Vec::from_iter(tables.iter().filter(|table| split_of(table) == Some(split)))[..] {
            [] => {}
            [only] => parts.push(Part { source: only.clone(), split: Some(split) }),
            ref all => {
                let cause = format!(
                    "{} could each be the {} file; keep one",
                    titles(all.iter().copied()),
                    split.name()
                );
                return Err(Error::in_file(all[0].path().parent().unwrap_or(all[0].path()), cause));
            }
        }
    }
    parts.retain(|_| tables.iter().any(|table| split_of(table) == Some(Split::Train)));
    Ok(parts)
}

pub fn titles<'a>(tables: impl IntoIterator<Item = &'a Source>) -> String {
    Vec::from_iter(tables.into_iter().map(Source::title)).join(", ")
}

/// In order, without hidden files and the lock files of office programs.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = entries.filter(|path| !name(path).starts_with(['.', '~'])).collect();
    files.sort();
    files
}

/// The file name of `path`, in lower case.
pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}
