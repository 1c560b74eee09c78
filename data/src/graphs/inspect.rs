//! Counts what graphs hold.

use super::partition::{Partition, Source};
use super::{Attribute, Encoding, Graphs, encoding::Code, links};
use crate::Error;
use serde::Serialize;
use std::fmt;

/// What `data inspect` reports.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    graphs: usize,
    nodes: usize,
    /// Distinct pairs of nodes, whatever the direction and however often they are listed.
    edges: usize,
    /// The rows of the files.
    listed_edges: usize,
    self_loops: usize,
    isolated_nodes: usize,
    node_features: Vec<String>,
    edge_features: Vec<String>,
    labels: Vec<String>,
}

impl Graphs {
    /// Counts the graphs.
    pub fn inspect(&self) -> Inspection {
        let pairs = links::distinct_pairs(&self.edges);
        let mut is_isolated = vec![true; self.nodes()];
        pairs.as_flattened().iter().for_each(|&node| is_isolated[node as usize] = false);
        let names = |attributes: &[Attribute]| {
            attributes.iter().map(|attribute| attribute.name.clone()).collect()
        };
        Inspection {
            graphs: self.sizes.len(),
            nodes: self.nodes(),
            edges: pairs.len(),
            listed_edges: self.edges.len(),
            self_loops: pairs.iter().filter(|[a, b]| a == b).count(),
            isolated_nodes: is_isolated.into_iter().filter(|&is| is).count(),
            node_features: names(&self.node_attributes),
            edge_features: names(&self.edge_attributes),
            labels: names(&self.labels),
        }
    }
}

impl Partition {
    /// Counts the graph, for which it opens all parts.
    pub fn inspect(&self, encoding: &Encoding) -> Result<Inspection, Error> {
        self.open_parts(0..self.count())?;
        let edges = (0..self.nodes() as u32)
            .flat_map(|to| self.edges(to).senders.iter().map(move |&from| [from, to]));
        let names = |codes: &[Code]| codes.iter().map(|code| code.name.clone()).collect();
        let outputs = encoding.targets.iter().flat_map(|targets| &targets.outputs);
        Ok(Inspection {
            node_features: names(&encoding.nodes),
            edge_features: names(&encoding.edges),
            labels: outputs.map(|output| output.name.clone()).collect(),
            ..Graphs { sizes: vec![self.nodes()], edges: edges.collect(), ..Graphs::default() }
                .inspect()
        })
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 12;
        if self.graphs > 1 {
            write!(f, "{} graphs, ", self.graphs)?;
        }
        write!(f, "{} nodes, {} edges", self.nodes, self.edges)?;
        for (kind, names) in [
            ("node features", &self.node_features),
            ("edge features", &self.edge_features),
            ("labels", &self.labels),
        ] {
            match names.len() {
                0 => {}
                1..=SHOWN => write!(f, "; {kind}: {}", names.join(", "))?,
                count => write!(f, "; {count} {kind}")?,
            }
        }
        Ok(())
    }
}
