//! The `data` keys: where the files are, and how to read them.

use crate::error::Error;
use graphburn_data::Location;
use graphburn_data::table::{Column, DateOrder, Format, Separator};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The name of the generated sample, in place of a path.
const SAMPLE: &str = "sample";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Data {
    pub path: PathBuf,
    pub features: Option<PathBuf>,
    pub names: Option<PathBuf>,
    pub valid_fraction: f64,
    pub test_fraction: f64,
    pub separator: Option<Separator>,
    pub header: Option<bool>,
    pub skip_rows: u64,
    pub columns: Option<Vec<Column>>,
    pub date_order: Option<DateOrder>,
    pub nodes: Option<PathBuf>,
    pub edges: Option<PathBuf>,
    pub graphs: Option<PathBuf>,
    pub id: Option<Column>,
    pub graph: Option<Column>,
    pub split: Option<Column>,
    #[serde(deserialize_with = "one_or_more")]
    pub label: Vec<Column>,
    #[serde(deserialize_with = "one_or_more")]
    pub categorical: Vec<Column>,
    #[serde(deserialize_with = "one_or_more")]
    pub ignore: Vec<Column>,
    pub directed: bool,
    /// The files that a run has read there. Others are passed over.
    #[serde(skip)]
    pub known_files: Option<Vec<PathBuf>>,
}

fn one_or_more<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Vec<Column>, D::Error> {
    #[derive(Deserialize)]
    #[serde(
        untagged,
        expecting = "expected a column's name, its number from 1, or a list of those"
    )]
    enum Columns {
        One(Column),
        More(Vec<Column>),
    }
    Ok(match Columns::deserialize(value)? {
        Columns::One(column) => vec![column],
        Columns::More(columns) => columns,
    })
}

impl Default for Data {
    fn default() -> Self {
        Self {
            path: SAMPLE.into(),
            features: None,
            names: None,
            valid_fraction: 0.05,
            test_fraction: 0.05,
            separator: None,
            header: None,
            skip_rows: 0,
            columns: None,
            date_order: None,
            nodes: None,
            edges: None,
            graphs: None,
            id: None,
            graph: None,
            split: None,
            label: Vec::new(),
            categorical: Vec::new(),
            ignore: Vec::new(),
            directed: false,
            known_files: None,
        }
    }
}

impl Data {
    pub fn is_sample(&self) -> bool {
        self.path == Path::new(SAMPLE)
    }

    pub fn location(&self) -> Location {
        Location { path: self.path.clone(), known: self.known_files.clone() }
    }

    /// Whether it is the same file or folder as the `other`, under any name.
    pub fn is_where(&self, other: &Self) -> bool {
        let real = |data: &Self| data.path.canonicalize().ok().filter(|_| !data.is_sample());
        self.path == other.path || real(self).is_some_and(|path| Some(path) == real(other))
    }

    /// For a run that does not hold its own copy.
    pub fn require_present(&self) -> Result<(), Error> {
        let cause = "the run needs its data, which is no longer here; say where it is with --data";
        if self.is_sample() || self.path.exists() {
            Ok(())
        } else {
            Err(Error::in_file(&self.path, cause))
        }
    }

    /// Whether any key says how the lines of its tables are laid out.
    pub fn has_layout(&self) -> bool {
        self.header.is_some()
            || self.separator.is_some()
            || self.columns.is_some()
            || self.skip_rows > 0
    }

    pub fn refuses_features(&self) -> bool {
        self.features.as_deref() == Some(Path::new("none"))
    }

    pub fn format(&self) -> Format {
        Format {
            separator: self.separator,
            header: self.header,
            skip_rows: self.skip_rows,
            columns: self.columns.clone(),
            familiar_columns: Vec::new(),
            date_order: self.date_order,
            split: self.split.clone(),
        }
    }
}
