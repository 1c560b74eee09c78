//! A user's own tables of nodes, edges and graphs. MUSAE's layout and a plain edge list are cases of it.

pub mod edges;
mod features;
mod files;
pub mod joined;
pub mod labels;
mod listed;
pub mod lists;
mod musae;
pub mod nodes;

pub use files::{Files, are_nodes_and_edges};

use super::{Options, SplitTable};
use crate::graphs::{Attribute, Graphs, Level};
use crate::roles::{ENDS, EdgeTable, Role, Shape, look_like_one_kind, mark_bipartite};
use crate::table::{Column, Source};
use crate::{Array, Error, Labels, Location};
use listed::Nodes;
use std::path::{Path, PathBuf};

const GRAPH: &[&str] = &["graph", "graphid", "graphname"];

fn joined_tables(data: &Location, options: &Options) -> Option<Vec<Source>> {
    joined::find(data, &data.tables(&options.format), &options.format)
        .filter(|_| !options.names_tables())
}

/// The files that [`read`] reads.
pub fn files(data: &Location, options: &Options) -> Result<Vec<PathBuf>, Error> {
    if let Some(tables) = joined_tables(data, options) {
        return Ok(tables.into_iter().flat_map(|table| table.paths).collect());
    }
    let files = Files::find(data, options)?;
    Ok(files
        .tables()
        .into_iter()
        .flat_map(|table| table.paths.clone())
        .chain(files.features.clone())
        .collect())
}

pub fn read(data: &Location, options: &Options) -> Result<Graphs, Error> {
    match joined_tables(data, options) {
        Some(tables) => joined::read(data, &tables, options),
        None => read_files(data, &Files::find(data, options)?, options),
    }
}

fn read_files(data: &Location, files: &Files, options: &Options) -> Result<Graphs, Error> {
    data.warn_of_unread(&options.format, &files.tables());
    let format = &options.format;
    let mut first = files.first_edges().read(&ENDS, &options.edge_format())?;
    let mut node_table =
        files.nodes.as_ref().map(|source| nodes::open(source, format, options.id)).transpose()?;
    let mut graph_table =
        files.graphs.as_ref().map(|source| nodes::open(source, format, None)).transpose()?;
    let tables = Vec::from_iter(node_table.iter().chain(&graph_table).chain([&first]));
    features::require_known(&tables, options).map_err(|cause| Error::in_file(&data.path, cause))?;

    let is_links = options.split_table == SplitTable::Edges || node_table.is_none();
    let shape = if is_links { Shape::Links } else { Shape::Messages };
    let owner =
        options.graph.map_or_else(|| first.free_named(GRAPH), |graph| first.position(graph));
    owner.inspect(|&column| first.assign(column, Role::Graph));
    let mut graphs = Graphs::default();
    let mut nodes = Nodes::default();
    let mut options = options.clone();
    // Where links are learned, `data.label` may name a column of either table.
    let is_of_edges = |label: &_| {
        shape == Shape::Links
            && format.infers
            && (first.position(label).is_some() || Column::is_none(label))
    };
    let edge_options = options.clone();
    if options.labels.iter().all(is_of_edges) {
        options.labels = &[];
    } else if let (None, Some(label)) =
        (&node_table, options.labels.first().filter(|_| options.encoding.is_none()))
    {
        first.chosen("data.label", label)?;
    }
    if let Some(table) = &mut node_table {
        let glimpse = EdgeTable::new(first.glimpse(), shape).ok();
        nodes::take_id(table, &nodes::NODES, glimpse.as_ref())?;
        nodes = Nodes::read(
            table,
            graph_table.as_mut(),
            owner.is_some(),
            &options,
            files.are_targets,
            &mut graphs,
        )?;
    }
    // With no labels, only links can be learned.
    let is_links = is_links || graphs.labels.is_empty() && options.encoding.is_none();
    let shape = if is_links { Shape::Links } else { shape };
    EdgeTable::settle_header(&mut first, node_table.as_ref().map(|_| &nodes.ids));
    let mut edges = edges::open(&files.edges, first, shape, &edge_options)?;
    let pairs = match &node_table {
        Some(_) => nodes.find_ends(&mut edges, owner, &graphs)?,
        None => {
            if files.first_edges().has_lists && look_like_one_kind(&edges.table, edges.ends) {
                edges.table.stated.is_bipartite = Some(false);
            }
            nodes.ids = Labels::with_kinds(edges.settle_kinds()?);
            edges.intern(&mut nodes.ids)?
        }
    };
    edges::add(&mut graphs, &mut edges, pairs, &options)?;
    graphs.edge_splits =
        graphs.edge_splits.take().or_else(|| edges::splits(&files.edges, &edges.table));
    graphs.edge_types = edges::types(&edges.table);
    graphs.edge_attributes =
        features::read(&mut edges.table, &options, options.encoding.map(|run| &run.edges[..]))?;

    if graphs.edges.is_empty() {
        edges.table.warn("there are no edges, so each node is on its own");
    }
    if is_links && format.infers && format.bipartite.is_none() && graphs.level == Level::Node {
        mark_bipartite(&mut nodes.ids, &graphs.edges, edges.end_names());
    }

    if let Some(table) = &graph_table {
        nodes::check_last_row(table, graphs.sizes.last() != Some(&0))?;
    } else if let Some(table) = node_table.as_ref().filter(|_| graphs.level == Level::Node) {
        let is_last = |&node: &u32| node as usize + 1 == table.len();
        nodes::check_last_row(table, graphs.edges.as_flattened().iter().any(is_last))?;
    }
    if let Some(path) = &files.features {
        graphs.node_attributes.push(further_features(path, &nodes.ids, graphs.level)?);
    }
    graph_table
        .iter()
        .chain(&node_table)
        .chain([&edges.table])
        .for_each(|table| graphs.columns.add(table));
    if graphs.level == Level::Node {
        graphs.sizes = vec![nodes.ids.count()];
        graphs.ids = nodes.ids;
    }
    Ok(graphs)
}

fn further_features(path: &Path, nodes: &Labels, level: Level) -> Result<Attribute, Error> {
    if crate::folder::name(path).ends_with(".json") {
        return musae::read(path, nodes);
    } else if level == Level::Graph {
        return Err(Error::in_file(
            path,
            "with several graphs, features must be columns of the nodes",
        ));
    }
    let (width, values) = Array::open(path)?.numbers(nodes.count())?;
    Ok(Attribute::numbers("(features)", width, values))
}
