//! The layout of TUDataset (Morris et al. 2020), whose nodes count from 1 through all graphs.

use super::{Options, common_start, numbers};
use crate::graphs::{Attribute, Graphs, Level, Metric};
use crate::table::Format;
use crate::{Error, Labels, Location};
use std::path::PathBuf;

/// Some of the files may be absent.
pub fn find(data: &Location, _: &Format) -> Option<Vec<PathBuf>> {
    let start = common_start(&data.files(), "_A.txt")?;
    let attributes = ["node", "edge", "graph"]
        .map(|owner| ["labels", "attributes"].map(|part| format!("{owner}_{part}")));
    let parts = ["A", "graph_indicator"]
        .into_iter()
        .chain(attributes.as_flattened().iter().map(String::as_str));
    Some(parts.map(|part| format!("{start}_{part}.txt").into()).collect())
}

pub fn read(_: &Location, files: &[PathBuf], _: &Options) -> Result<Graphs, Error> {
    let start = common_start(files, "_A.txt").unwrap_or_default();
    let path = |part: &str| PathBuf::from(format!("{start}_{part}.txt"));
    let mut sizes = Vec::new();
    let owners = numbers::integers(&path("graph_indicator"), |_, [graph]| {
        if graph as usize == sizes.len() + 1 {
            sizes.push(0);
        }
        let count = sizes.len();
        match sizes.last_mut().filter(|_| graph as usize == count) {
            Some(size) => *size += 1,
            None => {
                return Err(format!(
                    "expected the graphs in order from 1, found {graph} after {count}"
                ));
            }
        }
        Ok(graph)
    })?;
    let edges = numbers::integers(&path("A"), |_, ends: [u32; 2]| {
        match ends.map(|end| owners.get((end as usize).wrapping_sub(1))) {
            [Some(a), Some(b)] if a == b => Ok(ends.map(|end| end - 1)),
            [Some(a), Some(b)] => Err(format!("the edge joins the graphs {a} and {b}")),
            _ => Err(format!("the nodes are numbered from 1 to {}", owners.len())),
        }
    })?;
    let attributes = |owner: &str, rows: usize| -> Result<Vec<Attribute>, Error> {
        let mut all = Vec::new();
        for part in ["labels", "attributes"] {
            let name = format!("{owner}_{part}");
            if path(&name).exists() {
                let (width, values) = numbers::floats(&path(&name), rows)?;
                let attribute = Attribute::numbers(&name, width, values);
                match part {
                    "labels" => {
                        all.extend(attribute.columns().into_iter().map(Attribute::into_categories))
                    }
                    _ if owner != "graph" => all.push(attribute),
                    _ if all.is_empty() => all.extend(attribute.columns()),
                    _ => {}
                }
            }
        }
        Ok(all)
    };
    let mut ids = Labels::default();
    (1..=sizes.len()).for_each(|graph| _ = ids.intern(&graph.to_string()));
    Ok(Graphs {
        level: Level::Graph,
        ids,
        node_attributes: attributes("node", owners.len())?,
        edge_attributes: attributes("edge", edges.len())?,
        labels: attributes("graph", sizes.len())?,
        metric: Some(Metric::Accuracy),
        sizes,
        edges,
        ..Graphs::default()
    })
}
