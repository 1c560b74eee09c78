//! Finds the files of a data set.

use super::Split;
use crate::{Error, Features, Location, table};
use std::path::PathBuf;

pub enum Files {
    /// All triples, still to be split.
    One(PathBuf),
    /// All triples are in the training file of a folder. The text names the tables that are not read.
    TrainOnly(PathBuf, String),
    /// The file of each [`Split`]. There is one for training.
    Splits([Option<PathBuf>; 3]),
}

impl Files {
    pub fn find(data: &Location) -> Result<Self, Error> {
        let path = &data.path;
        if !path.is_dir() {
            return Ok(Self::One(path.into()));
        }
        let mut files = data.files();
        files.retain(|file| file.is_file() && table::stem(file).is_some());

        if files.len() > 1 {
            files.retain(|file| table::stem(file).is_none_or(|stem| stem != Features::NAMES_STEM));
        }
        if let [file] = files.as_slice() {
            return Ok(Self::One(file.clone()));
        }

        let mut splits = [None, None, None];
        for split in Split::ALL {
            let is_split = |file: &&PathBuf| {
                table::stem(file).is_some_and(|stem| Split::named(&stem) == Some(split))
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
                files.retain(|file| *file != train);
                Ok(Self::TrainOnly(train, names(files.iter().take(10))))
            }
            [Some(_), ..] => Ok(Self::Splits(splits)),
            [None, ..] => {
                let found =
                    if files.is_empty() { "none".into() } else { names(files.iter().take(10)) };
                let expected = "expected files named train, valid and test, or one file of triples";
                Err(Error::in_file(
                    path,
                    format!("{expected} (.txt, .tsv, .csv, .parquet or .nt), but found {found}"),
                ))
            }
        }
    }
}

fn names<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let names =
        files.into_iter().filter_map(|file| file.file_name()).map(|name| name.to_string_lossy());
    names.collect::<Vec<_>>().join(", ")
}
