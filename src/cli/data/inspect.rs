//! `data inspect`, which first has to tell what kind of data it is.

use super::Output;
use crate::config::Config;
use crate::error::Result;
use crate::{fetch, gnn, link};
use graphburn_data::graphs::{self, partition::Partition};
use graphburn_data::temporal::Series;
use graphburn_data::triples::Inspection;

/// A single table is an edge list if the config says so, or if it has just two columns.
pub fn run(config: &Config, output: Output) -> Result<()> {
    let (data, read) = (&config.data, || gnn::dataset::read(config));
    let print =
        |inspection: graphs::Inspection| output.print(&inspection, || inspection.to_string());
    if !data.is_sample() {
        fetch::ensure(&data.path)?;
    }
    if Partition::is_in(&data.path) {
        let (graph, labelling) = Partition::open(&data.path)?;
        return print(graph.inspect(&labelling.signature.encoding)?);
    }
    let is_named = config.model.layer().is_some() || data.nodes.is_some() || data.edges.is_some();
    if config.model.cell().is_none() && (is_named || graphs::is_at(&data.location())) {
        return print(read()?.inspect());
    }
    if config.model.cell().is_some() || Series::is_at(&data.location(), &data.format()) {
        let inspection = gnn::temporal::dataset::read(config)?.inspect();
        return output.print(&inspection, || inspection.to_string());
    }
    match link::source::read(config) {
        Ok(graph) => {
            let inspection = Inspection::of(&graph);
            inspection.warn();
            output.print(&inspection, || inspection.to_string())
        }
        Err(error) => match read() {
            Ok(graphs) if graphs.edge_attributes.is_empty() => print(graphs.inspect()),
            _ => Err(error),
        },
    }
}
