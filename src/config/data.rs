//! The `data` keys that every task has: where the files are, and how their tables are laid out.

use super::Keys;
use super::format::read_format;
use super::keys::{absolute, beside};
use crate::error::{Error, Result};
use graphburn_data::table::{Column, Format, SplitBy};
use graphburn_data::{Features, Location, fetch::DataSet};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The name of the generated sample, in place of a path.
pub(super) const SAMPLE: &str = "sample";
/// The folder in a run that holds the tables which came from memory.
pub const FRAMES: &str = "data-frames";

#[derive(Clone, Debug)]
pub struct Data {
    pub path: PathBuf,
    pub names: Option<PathBuf>,
    pub valid_fraction: f64,
    pub test_fraction: f64,
    /// How its tables are laid out, as far as all tasks ask that.
    pub format: Format,
    /// The files that a run has read there. Others are passed over.
    pub known_files: Option<Vec<PathBuf>>,
}

/// A list, of which a single item may be written with no brackets.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Spelling<T>")]
pub struct OneOrMore<T = Column>(pub Vec<T>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a name, a number from 1, or a list of those")]
enum Spelling<T> {
    One(T),
    More(Vec<T>),
}

impl<T> From<Spelling<T>> for OneOrMore<T> {
    fn from(spelling: Spelling<T>) -> Self {
        match spelling {
            Spelling::One(item) => Self(vec![item]),
            Spelling::More(items) => Self(items),
        }
    }
}

impl<T> Default for OneOrMore<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl Data {
    pub(super) fn read(keys: &mut Keys) -> Self {
        // Tables that are named without a `data.path` are in the folder where they were named.
        let implied = keys.layers.get("data.edges").and_then(|edges| {
            absolute(&Path::new(".").join(edges.origin.folder().unwrap_or("".as_ref()))).ok()
        });
        let about_path =
            "A file, a folder, a name from `graphburn data list`, or the generated sample.";
        let data = Self {
            path: keys
                .key("data.path", implied.unwrap_or(SAMPLE.into()), about_path)
                .resolved(|path, folder| locate(beside(path, folder)))
                .free_on_resume()
                .read(),
            names: keys
                .key("data.names", None, "A table of labels and the names to show for them.")
                .whole_path()
                .free_on_resume()
                .read(),
            valid_fraction: keys
                .key(
                    "data.valid_fraction",
                    0.05,
                    "The share held out for validation, where the data has no split.",
                )
                .fraction()
                .read(),
            test_fraction: keys
                .key(
                    "data.test_fraction",
                    0.05,
                    "The share held out for the test, where the data has no split.",
                )
                .fraction()
                .read(),
            format: read_format(keys),
            known_files: None,
        };
        let leaves_training = data.valid_fraction + data.test_fraction < 1.0;
        let rule = "must add up to less than 1 with data.valid_fraction";
        keys.require("data.test_fraction", leaves_training, rule);
        data
    }

    /// Reads `data.features`, for a task whose entities or nodes can have them.
    pub fn read_features(&self, keys: &mut Keys) -> Option<PathBuf> {
        self.read_file_name(
            keys,
            "data.features",
            "The file of the features, or \"none\". Unset, it is detected.",
        )
    }

    /// Reads a key that names a file beside the data.
    pub fn read_file_name(
        &self,
        keys: &mut Keys,
        key: &'static str,
        about: &'static str,
    ) -> Option<PathBuf> {
        let resolve = |name: PathBuf, folder: Option<&Path>| match beside(name, folder) {
            // A name beside the data stays relative, so that it follows the data when that moves.
            name if name.is_file() && !Features::folder(&self.path).join(&name).exists() => {
                absolute(&name)
            }
            name => Ok(name),
        };
        keys.key(key, None, about)
            .resolved(|name: Option<PathBuf>, folder| {
                name.map(|name| resolve(name, folder)).transpose()
            })
            .free_on_resume()
            .read()
    }

    pub fn is_sample(&self) -> bool {
        self.path == Path::new(SAMPLE)
    }

    pub fn location(&self) -> Location {
        Location {
            path: self.path.clone(),
            known: self.known_files.clone(),
            names: self.names.clone(),
        }
    }

    /// Whether it is the same file or folder as the `other`, under any name.
    pub fn is_where(&self, other: &Self) -> bool {
        let real = |data: &Self| data.path.canonicalize().ok().filter(|_| !data.is_sample());
        self.path == other.path || real(self).is_some_and(|path| Some(path) == real(other))
    }

    /// Fails if it is gone, for a run that does not hold its own copy.
    pub fn require_present(&self) -> Result<()> {
        let cause = "the run needs its data, which is no longer here; say where it is with --data";
        match self.is_sample() || self.path.exists() {
            true => Ok(()),
            false => Err(Error::in_file(&self.path, cause)),
        }
    }

    /// Whether any key says how the lines of its tables are laid out.
    pub fn has_layout(&self) -> bool {
        let Format { header, separator, columns, skip_rows, .. } = &self.format;
        header.is_some() || separator.is_some() || columns.is_some() || *skip_rows > 0
    }

    pub fn splits_by_time(&self) -> bool {
        self.format.split_by == Some(SplitBy::Time)
    }
}

/// The whole path of the data. A file or folder goes before a public data set of its name.
fn locate(path: PathBuf) -> Result<PathBuf> {
    match path.to_str().and_then(DataSet::named) {
        _ if path.exists() => absolute(&path),
        Some(set) => absolute(&set.folder()?),
        None if path == Path::new(SAMPLE) => Ok(path),
        None => absolute(&path),
    }
}
