//! The kinds of file that hold tables.

mod arrow;
mod builder;
mod cells;
mod graphml;
mod grid;
mod ipc;
mod json_lines;
mod lines;
pub mod lists;
mod matrix_market;
mod networkx;
mod parquet;
mod rdf;
mod text;
mod xlsx;

pub use cells::Separator;
pub use lines::Lines;
pub use text::{numbered_rows, rows};

use super::{Format, Schema, Table};
use crate::Error;
use std::path::Path;

/// In the order of preference, where a folder has one table in several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Text,
    Parquet,
    NTriples,
    Turtle,
    Ipc,
    JsonLines,
    MatrixMarket,
    GraphMl,
    Xlsx,
}

/// The endings of each kind. Those of the first three rows count even if nothing is inferred.
const ENDINGS: [(Kind, &[&str]); 10] = [
    (Kind::Text, &["", "txt", "tsv", "csv", "tab"]),
    (Kind::Parquet, &["parquet", "pq"]),
    (Kind::NTriples, &["nt", "ntriples"]),
    (Kind::Text, &["sif", "edges", "edgelist"]),
    (Kind::Turtle, &["ttl", "turtle"]),
    (Kind::Ipc, &["arrow", "arrows", "feather", "ipc"]),
    (Kind::JsonLines, &["jsonl", "ndjson"]),
    (Kind::MatrixMarket, &["mtx"]),
    (Kind::GraphMl, &["graphml"]),
    (Kind::Xlsx, &["xlsx", "xlsm"]),
];

/// The lower-case name, cut before its last ending that is no codec's.
pub fn name_parts(file: &Path) -> (String, String) {
    const CODECS: [&str; 8] = ["gz", "gzip", "snappy", "zstd", "zst", "br", "brotli", "lz4"];
    let name = crate::folder::name(file);
    let name = match name.rsplit_once('.') {
        Some((rest, "gz")) => rest,
        Some((rest, codec)) if CODECS.contains(&codec) && rest.ends_with(".parquet") => rest,
        _ => &name,
    };
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    (stem.into(), ending.into())
}

impl Kind {
    /// The kind of a file that is known to be a table.
    pub fn of(file: &Path) -> Self {
        Self::by_name(file, true).unwrap_or(Self::Text)
    }

    /// The kind of a file, if its name says that it is a table.
    pub fn by_name(file: &Path, infers: bool) -> Option<Self> {
        let (_, ending) = name_parts(file);
        let known = if infers { &ENDINGS[..] } else { &ENDINGS[..3] };
        let kind = known.iter().find(|(_, endings)| endings.contains(&ending.as_str()));
        let is_lines = || infers && ending == "json" && json_lines::are_in(file);
        kind.map(|&(kind, _)| kind).or_else(|| is_lines().then_some(Self::JsonLines))
    }

    pub fn is_rdf(self) -> bool {
        matches!(self, Self::NTriples | Self::Turtle)
    }

    /// The names of the tables in a file that can hold several.
    pub fn tables_in(self, file: &Path) -> Vec<String> {
        match self {
            Self::GraphMl => graphml::TABLES.map(Into::into).into(),
            Self::Xlsx => xlsx::sheets(file).unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    /// Reads the table in `file`, or of several the one with this `name`.
    pub fn read(
        self,
        file: &Path,
        name: Option<&str>,
        schema: &Schema,
        format: &Format,
    ) -> Result<Table, Error> {
        match self {
            Self::MatrixMarket if format.infers => matrix_market::read(file, format),
            Self::Text if format.infers && format.columns.is_none() && networkx::is_in(file) => {
                networkx::read(file, format)
            }
            Self::Text | Self::MatrixMarket => text::read(file, schema, format),
            Self::Parquet => parquet::read(file, format),
            Self::NTriples | Self::Turtle => rdf::read(file, self, format),
            Self::Ipc => ipc::read(file, format),
            Self::JsonLines => json_lines::read(file, format),
            Self::GraphMl => graphml::read(file, name),
            Self::Xlsx => xlsx::read(file, name, schema, format),
        }
    }
}

/// Runs a library's reader, which may panic on a damaged file.
fn guarded<T, E: ToString>(read: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    outcome.map_err(|_| "the file is damaged")?.map_err(|error| error.to_string())
}
