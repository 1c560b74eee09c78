//! Counts what graphs hold.

use super::partition::{Partition, Source};
use super::{Attribute, Encoding, Graphs, encoding::Code, links};
use crate::{Error, Labels, Metagraph, Overview};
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
    #[serde(flatten)]
    overview: Overview,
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
        let edge_types = match (&self.edge_types, self.ids.kinds()) {
            (Some((names, types)), _) => {
                let mut counts = vec![0; names.count()];
                types.iter().for_each(|&own| counts[own as usize] += 1);
                names.iter().map(Into::into).zip(counts).collect()
            }
            (None, Some(kinds)) => Metagraph::of(kinds, self.edges.iter().copied()).counts(kinds),
            (None, None) => vec![("edge".into(), self.edges.len())],
        };
        let all = Labels::numbered(self.nodes());
        let nodes = if self.ids.kinds().is_some() { &self.ids } else { &all };
        Inspection {
            overview: Overview::new(&self.columns, nodes, "node", edge_types),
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
    pub fn inspect(&self, encoding: &Encoding, ids: &Labels) -> Result<Inspection, Error> {
        self.open_parts(0..self.count())?;
        let edges = (0..self.nodes() as u32)
            .flat_map(|to| self.edges(to).senders.iter().map(move |&from| [from, to]));
        let names = |codes: &[Code]| codes.iter().map(|code| code.name.clone()).collect();
        let outputs = encoding.targets.iter().flat_map(|targets| &targets.outputs);
        Ok(Inspection {
            node_features: names(&encoding.nodes),
            edge_features: names(&encoding.edges),
            labels: outputs.map(|output| output.name.clone()).collect(),
            ..Graphs {
                sizes: vec![self.nodes()],
                edges: edges.collect(),
                ids: ids.clone(),
                ..Graphs::default()
            }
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
        write!(f, "{}", self.overview)
    }
}
