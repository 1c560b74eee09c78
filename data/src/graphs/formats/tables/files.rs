//! Finds the tables in a folder.

use crate::folder::{self, EDGES, NODES, Part, name, named};
use crate::graphs::formats::Options;
use crate::layouts::Layout;
use crate::table::{Format, Source};

use crate::{Error, Location};
use std::path::{Path, PathBuf};

const GRAPHS: &[&str] = &["graphs"];
const TARGETS: &[&str] = &["target", "targets", "labels"];

pub struct Files {
    pub nodes: Option<Source>,
    /// Whether the table of nodes is MUSAE's, which has labels and remarks but no features.
    pub are_targets: bool,
    /// One table, or one for each split that is there, from training on.
    pub edges: Vec<Part>,
    pub graphs: Option<Source>,
    pub features: Option<PathBuf>,
}

/// Whether these are one table of edges and one of nodes, by their names.
pub fn are_nodes_and_edges(tables: &[Source]) -> bool {
    let nodes = named(tables, NODES).len();
    named(tables, EDGES).len() == 1
        && (nodes == 1 || nodes == 0 && !named(tables, TARGETS).is_empty())
}

impl Files {
    pub fn first_edges(&self) -> &Source {
        &self.edges[0].source
    }

    pub fn tables(&self) -> Vec<&Source> {
        self.edges.iter().map(|part| &part.source).chain(&self.nodes).chain(&self.graphs).collect()
    }

    /// A `path` that is one table is that of the edges, and only the config can add others to it.
    pub fn find(data: &Location, options: &Options) -> Result<Self, Error> {
        let path = &data.path;
        let format = &options.format;
        let all = data.tables(format);
        let within = if all.len() == 1 && all[0].path() == path { &[][..] } else { &all };
        let ambiguity = |key: &str, first: String, second: String| {
            Error::in_file(
                path,
                format!("both {first} and {second} could be the {key}; name one with data.{key}"),
            )
        };
        let one = |key: &str, name: Option<&Path>, words: &[&str]| match (
            name,
            &named(within, words)[..],
        ) {
            (Some(name), _) => Ok(Some(Source::given(data.folder(), &all, name))),
            (None, [first, second, ..]) => Err(ambiguity(key, first.title(), second.title())),
            (None, found) => Ok(found.first().copied().cloned()),
        };
        let nodes = one("nodes", options.nodes, NODES)?;
        let targets = if nodes.is_none() { one("nodes", None, TARGETS)? } else { None };

        let is_features = |file: &PathBuf| {
            let name = name(file);
            name.ends_with("features.npy")
                || name.ends_with("features.json")
                || targets.is_some()
                    && name.ends_with(".json")
                    && !all.iter().any(|table| table.path() == file)
        };
        let features = match (
            options.features,
            &Vec::from_iter(data.files_in(path).into_iter().filter(is_features))[..],
        ) {
            (Some(name), _) => (name != Path::new("none")).then(|| data.folder().join(name)),
            (None, [first, second, ..]) => {
                return Err(ambiguity("features", name(first), name(second)));
            }
            (None, found) => found.first().cloned(),
        };
        let are_targets = targets.is_some()
            || features.as_ref().is_some_and(|file| name(file).ends_with(".json"))
                && !named(nodes.as_slice(), TARGETS).is_empty();
        let nodes = nodes.or(targets);

        let splits = Self::split_edges(within, format).filter(|_| options.edges.is_none());
        let only = all.first().filter(|only| all.len() == 1 && Some(*only) != nodes.as_ref());
        let edges = match splits {
            Some(splits) => splits,
            None => Vec::from_iter(
                one("edges", options.edges, EDGES)?.as_ref().or(only).map(Part::whole),
            ),
        };
        if edges.is_empty() {
            let found = if all.is_empty() {
                "no table".into()
            } else {
                folder::titles(all.iter().take(10))
            };
            let cause = format!(
                "expected edges.csv and nodes.csv, or tables that keys join, but found {found}; data.edges and data.nodes name other files"
            );
            return Err(Layout::explain(data, format, Error::in_file(path, cause)));
        }
        let graphs = one("graphs", options.graphs, GRAPHS)?;
        if let (Some(graphs), None) = (&graphs, &nodes) {
            let cause = "these graphs need a table of their nodes; name it with data.nodes";
            return Err(Error::in_file(graphs.path(), cause));
        }
        Ok(Self { nodes, are_targets, edges, graphs, features })
    }

    pub fn split_edges(tables: &[Source], format: &Format) -> Option<Vec<Part>> {
        let parts = folder::by_split(tables, format).ok().filter(|_| format.infers)?;
        let is_part = |table: &&Source| parts.iter().any(|part| part.source == **table);
        (parts.len() > 1 && named(tables, EDGES).iter().all(is_part)).then_some(parts)
    }
}
