//! A recommender's lists of a user and then items: one file, or one for each split.

use super::Files;
use crate::folder::Part;
use crate::graphs::{Graphs, Options};
use crate::table::Format;
use crate::table::formats::{Kind, lists};
use crate::{Error, Location};
use std::path::PathBuf;

fn sources(data: &Location, format: &Format) -> Option<Vec<Part>> {
    let tables = data.tables(format);
    let only = || (tables.len() == 1).then(|| vec![Part::whole(&tables[0])]);
    let mut sources = Files::split_edges(&tables, format).or_else(only)?;
    sources.iter_mut().for_each(|part| part.source.has_lists = true);
    let first = &sources[0].source;
    let is_open = format.infers && format.columns.is_none() && format.header != Some(true);
    (is_open && first.kind() == Kind::Text && first.path().is_file() && lists::are_in(first.path()))
        .then_some(sources)
}

pub fn find(data: &Location, format: &Format) -> Option<Vec<PathBuf>> {
    Some(sources(data, format)?.into_iter().flat_map(|part| part.source.paths).collect())
}

pub fn read(data: &Location, _: &[PathBuf], options: &Options) -> Result<Graphs, Error> {
    let edges = sources(data, &options.format).ok_or_else(|| data.changed())?;
    let files = Files { nodes: None, are_targets: false, edges, graphs: None, features: None };
    super::read_files(data, &files, options)
}
