//! Finds the files of a data set.

use super::Split;
use crate::{Error, Features};
use std::path::{Path, PathBuf};

const STEMS: [&[&str]; 3] =
    [&["train", "training"], &["valid", "validation", "val", "dev"], &["test", "testing"]];
const ENDINGS: [&str; 5] = ["", "txt", "tsv", "csv", "tab"];

pub enum Files {
    /// All triples, still to be split.
    One(PathBuf),
    /// The file of each [`Split`]. There is one for training.
    Splits([Option<PathBuf>; 3]),
}

impl Files {
    pub fn find(path: &Path) -> Result<Self, Error> {
        if !path.is_dir() {
            return Ok(Self::One(path.into()));
        }
        let entries =
            path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = entries.map_err(|error| Error::in_file(path, error))?;
        files.retain(|file| file.is_file() && table_stem(file).is_some());
        files.sort();
        if files.len() > 1 {
            files.retain(|file| table_stem(file).is_none_or(|stem| stem != Features::NAMES_STEM));
        }
        if let [file] = files.as_slice() {
            return Ok(Self::One(file.clone()));
        }

        let mut splits = [None, None, None];
        for split in Split::ALL {
            let is_split = |file: &&PathBuf| {
                table_stem(file).is_some_and(|stem| STEMS[split as usize].contains(&&*stem))
            };
            let found: Vec<_> = files.iter().filter(is_split).collect();
            if found.len() > 1 {
                let cause =
                    format!("{} could each be the {} file; keep one", names(found), split.name());
                return Err(Error::in_file(path, cause));
            }
            splits[split as usize] = found.into_iter().next().cloned();
        }
        match splits {
            [Some(train), None, None] => {
                let others = names(files.iter().filter(|file| **file != train).take(10));
                tracing::warn!(
                    "no file is named valid or test, so the training file is split; not read: {others}"
                );
                Ok(Self::One(train))
            }
            [Some(_), ..] => Ok(Self::Splits(splits)),
            [None, ..] => {
                let found =
                    if files.is_empty() { "none".into() } else { names(files.iter().take(10)) };
                let expected = "expected files named train, valid and test, or one file of triples";
                Err(Error::in_file(
                    path,
                    format!("{expected} (.txt, .tsv or .csv), but found {found}"),
                ))
            }
        }
    }
}

/// The lower-case name without its endings, if the file could hold a table.
fn table_stem(file: &Path) -> Option<String> {
    let name = file.file_name()?.to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_about_data = ["readme", "license", "licence"].contains(&stem);
    (ENDINGS.contains(&ending) && !name.starts_with('.') && !is_about_data).then(|| stem.into())
}

fn names<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let names =
        files.into_iter().filter_map(|file| file.file_name()).map(|name| name.to_string_lossy());
    names.collect::<Vec<_>>().join(", ")
}
