//! A user's own tables of nodes, edges and graphs. MUSAE's layout and a plain edge list are cases of it.

pub mod edges;
mod files;
mod json;

pub use edges::read_pairs;
pub use files::{Files, are_in};

use super::columns::Columns;
use super::{Options, SplitTable};
use crate::graphs::{Attribute, Graphs, Level};
use crate::table::{Column, Format, Schema, Sheet, SplitColumns};
use crate::{Array, Error, Labels, Location};
use std::path::Path;

const NODES: Schema<1> = Schema::open([&["id", "node", "vertex"]]);
const GRAPHS: Schema<1> = Schema::open([&["id", "graph"]]);
const GRAPH: &[&str] = &["graph", "graphid", "graphname"];
const LABEL: &[&str] = &["label", "labels", "target", "class", "y"];

/// The nodes, in the order of their graphs.
#[derive(Default)]
struct Nodes {
    /// With `are_local`, each is its graph's id, a slash and its own.
    ids: Labels,
    are_local: bool,
    /// The graph of each, if there are graphs.
    owners: Vec<u32>,
}

pub fn read(data: &Location, options: &Options) -> Result<Graphs, Error> {
    let files = Files::find(data, options)?;
    let mut links = edges::open(&files.edges, &options.format)?;
    let load = |path: &Path, schema, id: Option<&Column>| {
        let columns = id.map(|id| vec![id.clone()]);
        Sheet::read(path, schema, &Format { header: Some(true), columns, ..options.format.clone() })
    };
    let node_sheet =
        files.nodes.as_deref().map(|path| load(path, &NODES, options.id)).transpose()?;
    let graph_sheet = files.graphs.as_deref().map(|path| load(path, &GRAPHS, None)).transpose()?;
    let sheets = [node_sheet.as_ref(), graph_sheet.as_ref(), Some(&links)];
    require_known(&data.path, options, &Vec::from_iter(sheets.into_iter().flatten()))?;

    let mut graphs = Graphs::default();
    let mut nodes = Nodes::default();
    if let Some(sheet) = &node_sheet {
        let owner = sheet.column("data.graph", options.graph, GRAPH)?;
        nodes.are_local = owner.is_some() && edges::graph_column(&links, options).is_some();
        let mut rows = Vec::from_iter(0..sheet.len());
        if graph_sheet.is_some() || options.encoding.is_some_and(|run| run.level == Level::Graph) {
            let owner = owner.ok_or_else(|| {
                Error::in_file(
                    &sheet.path,
                    "no column says which graph a node is in; name it with data.graph",
                )
            })?;
            nodes.owners = owners(sheet, owner, graph_sheet.as_ref(), &mut graphs)?;
            rows.sort_by_key(|&row| nodes.owners[row]);
            nodes.owners.sort_unstable();
        }
        nodes.ids = distinct_ids(sheet, &rows, owner.filter(|_| nodes.are_local))?;
        let own = Columns { sheet, rows, options };
        let mut taken = Vec::from_iter(sheet.keys.iter().copied().chain(owner));
        match &graph_sheet {
            Some(sheet) => {
                _ = read_labels(
                    &Columns { sheet, rows: (0..sheet.len()).collect(), options },
                    true,
                    &mut graphs,
                )?
            }
            None => taken.extend(read_labels(&own, files.are_targets, &mut graphs)?),
        }
        if !files.are_targets {
            graphs.node_attributes =
                own.features(&taken, options.encoding.map(|run| &run.nodes[..]))?;
        }
    }
    edges::read(&mut links, options, &mut nodes, node_sheet.is_some(), &mut graphs)?;
    if graphs.edges.is_empty() {
        tracing::warn!("{}: there are no edges, so each node is on its own", files.edges.display());
    }
    if let Some(sheet) = &graph_sheet {
        check_last_row(sheet, graphs.sizes.last() != Some(&0))?;
    } else if let Some(sheet) = node_sheet.as_ref().filter(|_| graphs.level == Level::Node) {
        let is_last = |&node: &u32| node as usize + 1 == sheet.len();
        check_last_row(sheet, graphs.edges.as_flattened().iter().any(is_last))?;
    }
    if let Some(path) = &files.features {
        graphs.node_attributes.push(match crate::folder::name(path).ends_with(".json") {
            true => json::read(path, &nodes.ids)?,
            false if graphs.level == Level::Graph => {
                return Err(Error::in_file(
                    path,
                    "with several graphs, features must be columns of the nodes",
                ));
            }
            false => Array::open(path)?
                .numbers(nodes.ids.count())
                .map(|(width, values)| Attribute::numbers("(features)", width, values))?,
        });
    }
    if graphs.level == Level::Node {
        graphs.sizes = vec![nodes.ids.count()];
        graphs.ids = nodes.ids;
    }
    Ok(graphs)
}

/// A spreadsheet's last row of sums or remarks would be one more example. A real one `is_used` by
/// another table.
fn check_last_row(sheet: &Sheet, is_used: bool) -> Result<(), Error> {
    const WORDS: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];
    let Some(row) = sheet.len().checked_sub(1).filter(|_| !is_used) else { return Ok(()) };
    let id = sheet.cell(row, sheet.keys[0]);
    if WORDS.contains(&id.to_lowercase().trim_end_matches(':')) {
        let advice = "delete it, or if it is data, move it up";
        return Err(sheet.error(row, format!("`{id}` looks like a row of totals; {advice}")));
    }
    let filled = (0..sheet.names.len()).filter(|&column| !sheet.cell(row, column).is_empty());
    if sheet.names.len() > 1 && filled.count() == 1 {
        tracing::warn!(
            "{}",
            sheet.error(
                row,
                format!(
                    "`{id}` has no values and no other table names it; if it is a remark, delete it"
                )
            )
        );
    }
    Ok(())
}

/// A misspelt name would otherwise leave its column among the features.
fn require_known(path: &Path, options: &Options, sheets: &[&Sheet]) -> Result<(), Error> {
    for (key, columns) in
        [("data.categorical", options.categorical), ("data.ignore", options.ignored)]
    {
        let is_unknown =
            |column: &&Column| sheets.iter().all(|sheet| sheet.position(column).is_err());
        if let Some(column) = columns.iter().find(is_unknown).filter(|_| options.encoding.is_none())
        {
            let names: Vec<_> = sheets.iter().map(|sheet| sheet.names.join(", ")).collect();
            return Err(Error::in_file(
                path,
                format!("{key} names {column}, but the tables have: {}", names.join("; ")),
            ));
        }
    }
    Ok(())
}

/// The ids in the sheet's first key, each after its `owner` if that is given.
fn distinct_ids(sheet: &Sheet, rows: &[usize], owner: Option<usize>) -> Result<Labels, Error> {
    let mut ids = Labels::default();
    for (index, &row) in rows.iter().enumerate() {
        let id = sheet.id(row, sheet.keys[0], owner)?;
        let first = ids.intern(&id) as usize;
        if first != index {
            return Err(sheet.error(
                row,
                format!(
                    "the id `{id}` is also on line {}; data.id names the column of ids",
                    sheet.line(rows[first])
                ),
            ));
        }
    }
    Ok(ids)
}

/// The graph of each row of `nodes`. It fills in the graphs' ids and sizes.
fn owners(
    nodes: &Sheet,
    column: usize,
    listed: Option<&Sheet>,
    graphs: &mut Graphs,
) -> Result<Vec<u32>, Error> {
    if let Some(sheet) = listed {
        graphs.ids = distinct_ids(sheet, &Vec::from_iter(0..sheet.len()), None)?;
    }
    let owner = |row| {
        let id = nodes.id(row, column, None)?;
        match listed {
            Some(_) => graphs.ids.find("graph", &id).map_err(|cause| nodes.error(row, cause)),
            None => Ok(graphs.ids.intern(&id)),
        }
    };
    let owners = (0..nodes.len()).map(owner).collect::<Result<Vec<_>, _>>()?;
    graphs.level = Level::Graph;
    graphs.sizes = vec![0; graphs.ids.count()];
    owners.iter().for_each(|&graph| graphs.sizes[graph as usize] += 1);
    Ok(owners)
}

/// Reads the labels and the split, and returns their columns. In a table that is only there for its
/// labels, they are the last column unless a name says otherwise.
fn read_labels(
    table: &Columns,
    is_for_labels: bool,
    graphs: &mut Graphs,
) -> Result<Vec<usize>, Error> {
    let Columns { sheet, options, .. } = table;
    let chosen = options.format.split.as_ref();
    let split = match (sheet.split_columns(chosen), options.split_table) {
        (_, SplitTable::Edges)
        | (Ok(Some(SplitColumns::Masks(_))), SplitTable::LabelsWithoutMasks) => None,
        // New data needs no split.
        (Err(_), _) if options.encoding.is_some() => None,
        (split, _) => split?,
    };
    graphs.declares_valid |= split.as_ref().is_some_and(SplitColumns::declares_valid);
    graphs.splits =
        split.map(|columns| sheet.splits(&columns, table.rows.iter().copied())).transpose()?;
    let mut taken = SplitColumns::all_among(&sheet.names, chosen);
    if let Some(run) = options.encoding {
        for output in run.targets.iter().flat_map(|targets| &targets.outputs) {
            if let Ok(column) = sheet.position(&Column::Name(output.name.clone())) {
                graphs.labels.push(Attribute { name: output.name.clone(), ..table.label(column)? });
            }
        }
        return Ok(taken);
    }
    let mut labels = Vec::new();
    for choice in options.labels {
        labels.extend(sheet.column("data.label", Some(choice), &[])?);
    }
    if labels.is_empty() {
        let last = (0..sheet.names.len())
            .rfind(|&column| is_for_labels && !taken.contains(&column) && column != sheet.keys[0]);
        labels.extend(sheet.column("data.label", None, LABEL)?.or(last));
    }
    graphs.labels = labels.iter().map(|&column| table.label(column)).collect::<Result<_, _>>()?;
    taken.extend(labels);
    Ok(taken)
}
