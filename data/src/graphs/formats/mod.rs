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
use crate::folder::name;
use crate::table::{Column, Format};
use crate::{Error, Location};
use std::path::{Path, PathBuf};

/// What the user says about the files. Whatever is left unset is worked out from them.
#[derive(Clone, Debug, Default)]
pub struct Options<'a> {
    /// How the tables are laid out. Its `columns` are the two ends of an edge.
    pub format: Format,
    /// The table of nodes.
    pub nodes: Option<&'a Path>,
    /// The table of edges.
    pub edges: Option<&'a Path>,
    /// The table of graphs.
    pub graphs: Option<&'a Path>,
    /// Further features of the nodes, or `none`.
    pub features: Option<&'a Path>,
    /// The column of a node's id.
    pub id: Option<&'a Column>,
    /// The column of a node's graph.
    pub graph: Option<&'a Column>,
    /// The table that the split is read from, if it has one.
    pub split_table: SplitTable,
    /// The columns to predict.
    pub labels: &'a [Column],
    /// Columns of categories, even if they look like numbers.
    pub categorical: &'a [Column],
    /// Columns that are no features.
    pub ignored: &'a [Column],
    /// How a run read its training data, which settles what the columns are.
    pub encoding: Option<&'a Encoding>,
}

/// Where a user's tables may say which split an example is in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum SplitTable {
    /// The table of the labels, in a column or in masks.
    #[default]
    Labels,
    /// The table of the labels, but not its masks, as runs of format 1 were trained.
    LabelsWithoutMasks,
    /// The table of the edges, for links.
    Edges,
}

enum Layout {
    Ogb,
    /// Planetoid's files, whose paths start with this text.
    Planetoid(String),
    Tu(String),
    Arrays(PathBuf),
    Tables,
}

impl Layout {
    fn of(data: &Location, options: &Options) -> Self {
        if options.nodes.or(options.edges).or(options.graphs).is_some() {
            return Self::Tables;
        }
        let path = &data.path;
        let files = data.files();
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
        } else if let ([archive], false) = (&archives[..], tables::are_in(data)) {
            Self::Arrays(archive.into())
        } else {
            Self::Tables
        }
    }
}

/// Whether the data can be nothing but graphs. A single table could also be triples.
pub fn is_at(data: &Location) -> bool {
    match Layout::of(data, &Options::default()) {
        Layout::Tables => tables::are_in(data),
        Layout::Arrays(_) => data.files().len() == 1,
        _ => true,
    }
}

/// The files and folders that [`read`] reads.
pub fn files(data: &Location, options: &Options) -> Result<Vec<PathBuf>, Error> {
    Ok(match Layout::of(data, options) {
        Layout::Ogb => ["raw", "split"].map(|name| data.path.join(name)).into(),
        Layout::Planetoid(start) => planetoid::files(&start),
        Layout::Tu(start) => tu::files(&start),
        Layout::Arrays(file) => vec![file],
        Layout::Tables => tables::Files::find(data, options)?.all(),
    })
}

/// Reads the file or the folder.
pub fn read(data: &Location, options: &Options) -> Result<Graphs, Error> {
    data.require_whole()?;
    let path = &data.path;
    let mut graphs = match Layout::of(data, options) {
        Layout::Ogb => ogb::read(path, options),
        Layout::Planetoid(start) => planetoid::read(&start),
        Layout::Tu(start) => tu::read(&start),
        Layout::Arrays(file) => arrays::read(&file, options),
        Layout::Tables => tables::read(data, options),
    }?;
    if options.features == Some(Path::new("none")) {
        graphs.node_attributes.clear();
    }
    if options.format.split.as_ref().is_some_and(Column::is_none) {
        graphs.splits = None;
    }
    match graphs.nodes() {
        0 => Err(Error::in_file(path, "there are no nodes")),
        _ => Ok(graphs),
    }
}
