//! `data partition`, and the generated graph that is written as one.

use super::{Out, Output};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::gnn::{Dataset, dataset};
use crate::run::output::{Contents, Folder};
use graphburn_data::graphs::partition::{self, Labelling, Partition, Powerlaw, Quality, Source};
use serde::Serialize;

#[derive(Serialize)]
struct Report {
    parts: usize,
    nodes: usize,
    #[serde(flatten)]
    quality: Quality,
}

pub fn split(config: &Config, parts: usize, out: &Out, output: Output) -> Result<()> {
    if !(1..=Partition::LIMIT).contains(&parts) {
        return Err(Error::Input(format!("--parts must be from 1 to {}", Partition::LIMIT)));
    }
    if config.model.layer().is_none() {
        return Err(Error::Input("only graphs for networks are partitioned; entities are dealt to workers as a run starts".into()));
    }
    let out = &check(out, Some(config))?;
    if Partition::is_in(&config.data.path) {
        let (graph, labelling) = Partition::open(&config.data.path)?;
        graph.open_parts(0..graph.count())?;
        return write(&graph, &labelling, parts, out, output);
    }
    let (graph, labelling) = Dataset::fit(dataset::read(config)?, config, true)?.into_source();
    write(&graph, &labelling, parts, out, output)
}

pub fn generate_powerlaw(nodes: usize, out: &Out, output: Output) -> Result<()> {
    let out = &check(out, None)?;
    let graph = Powerlaw::new(nodes);
    write(&graph, &graph.labelling(), 1, out, output)
}

fn check(out: &Out, config: Option<&Config>) -> Result<Folder> {
    let earlier = Partition::entries(&out.folder).unwrap_or_default();
    out.check(config, Contents { earlier, needs_own_folder: true, ..Contents::default() })
}

fn write(
    graph: &impl Source,
    labelling: &Labelling,
    parts: usize,
    out: &Folder,
    output: Output,
) -> Result<()> {
    let (owners, quality) = partition::assign(graph, &labelling.splits[0], parts);
    out.write(|stage| {
        Partition::write(stage, graph, labelling, &owners, parts)
            .map_err(|error| Error::writing(stage, error))
    })?;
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
