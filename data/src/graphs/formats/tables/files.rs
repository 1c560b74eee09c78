//! Finds the tables in a folder.

use crate::folder::name;
use crate::graphs::formats::Options;
use crate::table;
use crate::{Error, Location};
use std::path::{Path, PathBuf};

/// How the names of the tables end, or start.
const NODES: &[&str] = &["nodes", "node", "vertices"];
const EDGES: &[&str] = &["edges", "edge", "edgelist", "links"];
const GRAPHS: &[&str] = &["graphs"];
const TARGETS: &[&str] = &["target", "targets", "labels"];

pub struct Files {
    pub nodes: Option<PathBuf>,
    /// Whether the table of nodes is MUSAE's, which has labels and remarks but no features.
    pub are_targets: bool,
    pub edges: PathBuf,
    pub graphs: Option<PathBuf>,
    pub features: Option<PathBuf>,
}

fn tables_named(files: &[PathBuf], words: &[&str]) -> Vec<PathBuf> {
    let is_named = |stem: String| {
        let mut parts = stem.split(|letter: char| !letter.is_alphanumeric());
        [parts.clone().next(), parts.next_back()].iter().flatten().any(|part| words.contains(part))
    };
    files.iter().filter(|file| table::stem(file).is_some_and(is_named)).cloned().collect()
}

/// Whether the folder has tables of both edges and nodes.
pub fn are_in(data: &Location) -> bool {
    let files = data.files_in(&data.path);
    [EDGES, &[NODES, TARGETS].concat()].iter().all(|words| !tables_named(&files, words).is_empty())
}

impl Files {
    pub fn all(self) -> Vec<PathBuf> {
        [Some(self.edges), self.nodes, self.graphs, self.features].into_iter().flatten().collect()
    }

    /// A `path` that is a file is the table of edges, and only the config can add others to it.
    pub fn find(data: &Location, options: &Options) -> Result<Self, Error> {
        let path = &data.path;
        let folder = data.folder();
        let within = data.files_in(path);
        let one = |key: &str, given: Option<&Path>, found: Vec<PathBuf>| match (given, &found[..]) {
            (Some(name), _) => Ok(Some(folder.join(name))),
            (None, [] | [_]) => Ok(found.into_iter().next()),
            (None, [first, second, ..]) => {
                let cause = format!(
                    "both {} and {} could be the {key}; name one with data.{key}",
                    name(first),
                    name(second)
                );
                Err(Error::in_file(path, cause))
            }
        };
        let Options { nodes, edges, graphs, .. } = *options;
        let is_features = |file: &PathBuf| {
            name(file).ends_with("features.npy") || name(file).ends_with("features.json")
        };
        let mut nodes = one("nodes", nodes, tables_named(&within, NODES))?;
        let mut found = within.clone();
        let targets = if nodes.is_none() {
            one("nodes", None, tables_named(&within, TARGETS))?
        } else {
            None
        };
        found
            .retain(|file| is_features(file) || targets.is_some() && name(file).ends_with(".json"));
        let features = one("features", options.features, found)?
            .filter(|_| options.features != Some(Path::new("none")));
        let are_targets = targets.is_some()
            || features.as_ref().is_some_and(|file| name(file).ends_with(".json"))
                && nodes.as_ref().is_some_and(|nodes| {
                    tables_named(&data.files_in(folder), TARGETS).contains(nodes)
                });
        nodes = nodes.or(targets);

        let mut tables = data.files();
        tables.retain(|file| !path.is_dir() || file.is_file() && table::stem(file).is_some());
        let edges = one("edges", edges, tables_named(&within, EDGES))?.or(tables
            .first()
            .filter(|_| tables.len() == 1 && tables.first() != nodes.as_ref())
            .cloned());
        let edges = edges.ok_or_else(|| Error::in_file(path, "expected edges.csv and nodes.csv, or one of the layouts of OGB, Planetoid or TU; data.edges and data.nodes name other files"))?;
        let graphs = one("graphs", graphs, tables_named(&within, GRAPHS))?;
        if let (Some(graphs), None) = (&graphs, &nodes) {
            return Err(Error::in_file(
                graphs,
                "these graphs need a table of their nodes; name it with data.nodes",
            ));
        }
        Ok(Self { nodes, are_targets, edges, graphs, features })
    }
}
