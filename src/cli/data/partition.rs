//! `data partition`, and the generated graph that is written as one.

use super::Output;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::files;
use crate::gnn::{Dataset, dataset};
use graphburn_data::graphs::partition::{self, Labelling, Partition, Powerlaw, Quality, Source};
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
struct Report {
    parts: usize,
    nodes: usize,
    #[serde(flatten)]
    quality: Quality,
}

pub fn split(config: &Config, parts: usize, out: &Path, output: Output) -> Result<()> {
    if !(1..=Partition::LIMIT).contains(&parts) {
        return Err(Error::Input(format!("--parts must be from 1 to {}", Partition::LIMIT)));
    }
    if config.model.layer().is_none() {
        return Err(Error::Input("only graphs for networks are partitioned; entities are dealt to workers as a run starts".into()));
    }
    require_empty(out)?;
    if Partition::is_in(&config.data.path) {
        let (graph, labelling) = Partition::open(&config.data.path)?;
        graph.open_parts(0..graph.count())?;
        return write(&graph, &labelling, parts, out, output);
    }
    let (graph, labelling) =
        Dataset::fit(dataset::read(config, None)?, config, true)?.into_source();
    write(&graph, &labelling, parts, out, output)
}

pub fn generate_powerlaw(nodes: usize, out: &Path, output: Output) -> Result<()> {
    require_empty(out)?;
    let graph = Powerlaw::new(nodes);
    write(&graph, &graph.labelling(), 1, out, output)
}

fn require_empty(folder: &Path) -> Result<()> {
    match folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        true => Err(Error::in_file(folder, "this folder is not empty; choose another --out")),
        false => Ok(()),
    }
}

fn write(
    graph: &impl Source,
    labelling: &Labelling,
    parts: usize,
    out: &Path,
    output: Output,
) -> Result<()> {
    files::create_folder(out)?;
    let (owners, quality) = partition::assign(graph, &labelling.splits[0], parts);
    Partition::write(out, graph, labelling, &owners, parts)
        .map_err(|error| Error::writing(out, error))?;
    let (nodes, Quality { edge_cut, imbalance, edge_imbalance, train_imbalance }) =
        (graph.nodes(), quality);
    output.print(&Report { parts, nodes, quality }, || match parts {
        1 => format!("{nodes} nodes in one part"),
        _ => format!(
            "{nodes} nodes in {parts} parts, which cut {:.1}% of the edges; the largest has {imbalance:.3} \
             of the mean in nodes, {edge_imbalance:.3} in edges and {train_imbalance:.3} in training nodes",
            100.0 * edge_cut
        ),
    })
}
