//! Reads graphs, in a published layout or from a user's tables.

pub mod arrays;
pub mod hgb;
mod numbers;
pub mod ogb;
pub mod planetoid;
pub mod rdf;
pub mod tables;
pub mod tu;

use super::{Attribute, Encoding, Graphs};
use crate::layouts::{Content, Layout, Reader};
use crate::table::{Column, Format};
use crate::{Error, Labels, Location};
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
    /// The column of a node's kind.
    pub types: Option<&'a Column>,
    /// The table that the split is read from, if it has one.
    pub split_table: SplitTable,
    /// The columns to predict.
    pub labels: &'a [Column],
    /// Columns of categories, even if they look like numbers.
    pub categorical: &'a [Column],
    /// Columns of numbers, even if they look like codes or row numbers.
    pub numeric: &'a [Column],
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

impl Options<'_> {
    fn names_tables(&self) -> bool {
        self.nodes.or(self.edges).or(self.graphs).is_some()
    }

    fn layout(&self, data: &Location) -> Option<(&'static Layout, Vec<PathBuf>)> {
        Layout::find(data, &self.format, Some(Content::Graphs)).filter(|_| !self.names_tables())
    }
}

/// The files and folders that [`read`] reads.
pub fn files(data: &Location, options: &Options) -> Result<Vec<PathBuf>, Error> {
    options.layout(data).map_or_else(|| tables::files(data, options), |(_, files)| Ok(files))
}

/// Reads the file or the folder.
pub fn read(data: &Location, options: &Options) -> Result<Graphs, Error> {
    data.require_whole()?;
    let mut graphs = match options.layout(data) {
        Some((Layout { reader: Reader::Graphs(read), .. }, files)) => read(data, &files, options)?,
        _ => tables::read(data, options)?,
    };
    if options.features == Some(Path::new("none")) {
        graphs.node_attributes.clear();
    }
    if options.format.split.as_ref().is_some_and(Column::is_none) {
        graphs.splits = None;
        graphs.edge_splits = None;
    }
    if options.format.weight.as_ref().is_some_and(Column::is_none) {
        graphs.weights = None;
    }
    // Layers with edge features take a weight as one, as they do a column's.
    let is_varied = |weights: &Vec<f32>| {
        graphs.columns.is_empty() && weights.iter().any(|&weight| weight != 1.0)
    };
    if let Some(weights) = graphs.weights.clone().filter(is_varied) {
        graphs.edge_attributes.push(Attribute::numbers(
            graphs.weight_name.insert("(weight)".into()),
            1,
            weights,
        ));
    }
    if !options.format.infers {
        graphs.is_directed = None;
    }
    if let (_, Some(warning)) = Labels::count_lookalikes(&[&graphs.ids]) {
        tracing::warn!("{warning}");
    }
    match graphs.nodes() {
        0 => Err(Error::in_file(&data.path, "there are no nodes")),
        _ => Ok(graphs),
    }
}

/// The path of the first of `files` that has this `ending`, without it.
fn common_start(files: &[PathBuf], ending: &str) -> Option<String> {
    files.iter().find_map(|file| Some(file.to_str()?.strip_suffix(ending)?.into()))
}
