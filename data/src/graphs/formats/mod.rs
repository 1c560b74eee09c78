//! Recognises the layout of a data set, and reads it.

mod arrays;
mod columns;
mod numbers;
mod ogb;
mod planetoid;
mod tables;
mod tu;

pub(crate) use tables::edges::{ENDS, open as open_edges, settle_header};
pub use tables::read_pairs;

use super::{Encoding, Graphs};
use crate::Error;
use crate::folder::{files_in, name};
use crate::table::{Column, Format};
use std::path::{Path, PathBuf};

/// What the user says about the files. Whatever is left unset is worked out from them.
#[derive(Clone, Debug, Default)]
pub struct Options<'a> {
    /// Its `columns` are the two ends of an edge.
    pub format: Format,
    /// The tables of nodes, of edges and of graphs.
    pub files: [Option<&'a Path>; 3],
    /// Further features of the nodes, or `none`.
    pub features: Option<&'a Path>,
    /// The column of a node's id.
    pub id: Option<&'a Column>,
    /// The column of a node's graph.
    pub graph: Option<&'a Column>,
    /// The column of an example's split, or which of several splits to take.
    pub split: Option<&'a Column>,
    /// The columns to predict.
    pub labels: &'a [Column],
    /// Columns of categories, even if they look like numbers.
    pub categorical: &'a [Column],
    /// Columns that are no features.
    pub ignored: &'a [Column],
    /// How a run read its training data, which settles what the columns are.
    pub encoding: Option<&'a Encoding>,
}

enum Layout {
    Ogb,
    /// With the start of its files' paths.
    Planetoid(String),
    Tu(String),
    Arrays(PathBuf),
    Tables,
}

impl Layout {
    fn of(path: &Path) -> Self {
        let files = if path.is_dir() { files_in(path) } else { vec![path.into()] };
        let start = |ending: &str| {
            files.iter().find_map(|file| Some(file.to_str()?.strip_suffix(ending)?.into()))
        };
        let archives: Vec<_> = files.iter().filter(|file| name(file).ends_with(".npz")).collect();
        if ogb::is_in(path) {
            Self::Ogb
        } else if let Some(start) = start(".allx") {
            Self::Planetoid(start)
        } else if let Some(start) = start("_A.txt") {
            Self::Tu(start)
        } else if let ([archive], false) = (&archives[..], tables::are_in(path)) {
            Self::Arrays(archive.into())
        } else {
            Self::Tables
        }
    }
}

/// Whether `path` can be nothing but graphs. A single table could also be triples.
pub fn is_at(path: &Path) -> bool {
    match Layout::of(path) {
        Layout::Tables => tables::are_in(path),
        Layout::Arrays(archive) => archive == path || files_in(path).len() == 1,
        _ => true,
    }
}

/// Reads the file or the folder.
pub fn read(path: &Path, options: &Options) -> Result<Graphs, Error> {
    let layout =
        if options.files.iter().any(Option::is_some) { Layout::Tables } else { Layout::of(path) };
    let mut graphs = match layout {
        Layout::Ogb => ogb::read(path, options),
        Layout::Planetoid(start) => planetoid::read(&start),
        Layout::Tu(start) => tu::read(&start),
        Layout::Arrays(file) => arrays::read(&file, options),
        Layout::Tables => tables::read(path, options),
    }?;
    if options.features == Some(Path::new("none")) {
        graphs.node_attributes.clear();
    }
    match graphs.nodes() {
        0 => Err(Error::in_file(path, "there are no nodes")),
        _ => Ok(graphs),
    }
}
