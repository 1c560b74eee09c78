//! The kinds of file that hold a table. Each becomes lines of text, so one reader serves all.

use super::lines::{Line, Lines};
use super::{Format, Separator, ntriples, parquet};
use crate::Error;
use foldhash::HashSet;
use std::path::{Path, PathBuf};

const TEXT_ENDINGS: [&str; 5] = ["", "txt", "tsv", "csv", "tab"];

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Text,
    Parquet,
    NTriples,
}

/// The lower-case name, cut before its last ending but `.gz`.
fn name_parts(file: &Path) -> (String, String) {
    let name = crate::folder::name(file);
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    (stem.into(), ending.into())
}

/// The lower-case name without its endings, if the file could hold a table.
pub(crate) fn stem(file: &Path) -> Option<String> {
    let (stem, ending) = name_parts(file);
    let is_table = TEXT_ENDINGS.contains(&ending.as_str()) || Source::of(file) != Source::Text;
    let is_about_data = ["", "readme", "license", "licence"].contains(&stem.as_str());
    (is_table && !stem.starts_with('.') && !is_about_data).then_some(stem)
}

/// Drops from `files` the tables that are among them as text too.
pub(crate) fn without_twins(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    let is_text = |file: &PathBuf| Source::of(file) == Source::Text;
    let texts = files.iter().filter(|file| is_text(file) && file.is_file());
    let texts = HashSet::from_iter(texts.filter_map(|file| stem(file)));
    files.retain(|file| is_text(file) || stem(file).is_none_or(|stem| !texts.contains(&stem)));
    files
}

impl Source {
    pub fn of(file: &Path) -> Self {
        match name_parts(file).1.as_str() {
            "parquet" | "pq" => Self::Parquet,
            "nt" | "ntriples" => Self::NTriples,
            _ => Self::Text,
        }
    }

    /// What holds for its lines, of what the user has `given`.
    pub fn format(self, given: &Format) -> Format {
        let made = || Format {
            separator: Some(Separator::Tab),
            header: Some(true),
            skip_rows: 0,
            ..given.clone()
        };
        match self {
            Self::Text => given.clone(),
            Self::Parquet => made(),
            Self::NTriples => Format { columns: None, ..made() },
        }
    }

    pub fn lines(
        self,
        path: &Path,
    ) -> Result<Box<dyn Iterator<Item = Result<Line, Error>> + '_>, Error> {
        Ok(match self {
            Self::Text => Box::new(Lines::open(path)?),
            Self::Parquet => Box::new(parquet::lines(path)?),
            Self::NTriples => Box::new(ntriples::lines(path)?),
        })
    }
}
