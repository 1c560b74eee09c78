//! The table of edges.

use super::{GRAPH, Nodes};
use crate::graphs::Graphs;
use crate::graphs::formats::{Options, SplitTable, columns::Columns};
use crate::table::{Format, Schema, Sheet, SplitColumns, unguarded};
use crate::{Error, Labels};
use std::path::Path;

pub const ENDS: Schema<2> = Schema::open([
    &["source", "src", "from", "head", "sender", "start", "id1", "node1"],
    &["target", "dst", "dest", "destination", "to", "tail", "receiver", "end", "id2", "node2"],
]);

pub fn open(path: &Path, format: &Format) -> Result<Sheet, Error> {
    Sheet::read(path, &ENDS, format)
}

pub fn graph_column(sheet: &Sheet, options: &Options) -> Option<usize> {
    sheet.column("data.graph", options.graph, GRAPH).ok().flatten()
}

/// Reads pairs of the nodes `ids`.
pub fn read_pairs(path: &Path, format: &Format, ids: &Labels) -> Result<Vec<[u32; 2]>, Error> {
    let mut sheet = open(path, format)?;
    if format.header.is_none() {
        settle_header(&mut sheet, Some(ids));
    }
    let end = |row, end: usize| {
        ids.find_asked("node", &sheet.id(row, sheet.keys[end], None)?)
            .map_err(|cause| sheet.error(row, cause))
    };
    (0..sheet.len()).map(|row| Ok([end(row, 0)?, end(row, 1)?])).collect()
}

/// A header may have any names. It shows by naming no node, or by being the only row of text.
pub fn settle_header(sheet: &mut Sheet, nodes: Option<&Labels>) {
    if sheet.has_header || sheet.len() == 0 {
        return;
    }
    let ends = |row: usize| [0, 1].map(|end| sheet.cell(row, sheet.keys[end]));
    let is_number = |cell: &&str| cell.parse::<f64>().is_ok();
    let first = ends(0);
    let mut others = (1..sheet.len()).flat_map(ends);
    let is_header = !first.iter().any(is_number)
        && match nodes {
            Some(nodes) => first
                .iter()
                .all(|cell| nodes.id(cell).or_else(|| nodes.id(unguarded(cell)?)).is_none()),
            None => sheet.len() > 1 && others.clone().all(|cell| is_number(&cell)),
        };
    let is_apart = nodes.is_none()
        && !first.iter().any(is_number)
        && !others.any(|cell| first.contains(&cell));
    drop(others);
    if is_header {
        sheet.promote_header();
    } else if is_apart {
        let path = sheet.path.display();
        let [a, b] = first;
        tracing::warn!(
            "{path}: `{a}` and `{b}` occur only in the first row; if that is a header, set data.header = true"
        );
    }
}

/// Fills in the edges of `graphs`. Unless the nodes `are_listed`, each new id adds one.
pub(super) fn read(
    sheet: &mut Sheet,
    options: &Options,
    nodes: &mut Nodes,
    are_listed: bool,
    graphs: &mut Graphs,
) -> Result<(), Error> {
    if options.format.header.is_none() {
        settle_header(sheet, Some(&nodes.ids).filter(|_| are_listed));
    }
    let owner = graph_column(sheet, options);
    for row in 0..sheet.len() {
        let [from, to] = [0, 1].map(|end| {
            let id = sheet.id(row, sheet.keys[end], owner.filter(|_| nodes.are_local))?;
            match are_listed {
                true => nodes.ids.find("node", &id).map_err(|cause| sheet.error(row, cause)),
                false => Ok(nodes.ids.intern(&id)),
            }
        });
        let edge = [from?, to?];
        if let [Some(a), Some(b)] = edge.map(|node| nodes.owners.get(node as usize))
            && a != b
        {
            let [a, b] = [a, b].map(|&graph| graphs.ids.label(graph));
            return Err(sheet.error(row, format!("the edge joins the graphs `{a}` and `{b}`")));
        }
        graphs.edges.push(edge);
    }
    let is_split = options.split_table == SplitTable::Edges;
    let chosen = options.format.split.as_ref().filter(|_| is_split);
    let split = match sheet.split_columns(chosen) {
        // New data needs no split.
        Err(_) if options.encoding.is_some() => None,
        split => split?.filter(|_| is_split),
    };
    graphs.declares_valid |= split.as_ref().is_some_and(SplitColumns::declares_valid);
    graphs.edge_splits = split.map(|columns| sheet.splits(&columns, 0..sheet.len())).transpose()?;
    let mut taken = SplitColumns::all_among(&sheet.names, chosen);
    taken.extend(sheet.keys.iter().copied().chain(owner));
    let table = Columns { sheet, rows: (0..sheet.len()).collect(), options };
    graphs.edge_attributes = table.features(&taken, options.encoding.map(|run| &run.edges[..]))?;
    Ok(())
}
