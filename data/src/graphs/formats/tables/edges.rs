//! Adds the rows of a table of edges to a graph.

use super::features;
use crate::folder::Part;
use crate::graphs::Graphs;
use crate::graphs::formats::{Options, SplitTable};
use crate::roles::{ENDS, EdgeTable, Role, Shape, split_times};
use crate::table::{Format, Source, SplitColumns, Table};
use crate::triples::Split;
use crate::{Error, Labels, Metagraph};

impl Options<'_> {
    /// How tables of edges are read. Only where links are learned are they split.
    pub(crate) fn edge_format(&self) -> Format {
        let is_links = self.split_table == SplitTable::Edges;
        let format = &self.format;
        Format {
            split: format.split.clone().filter(|_| is_links),
            split_by: format.split_by.filter(|_| is_links),
            time: format.time.clone().filter(|_| is_links),
            ..format.clone()
        }
    }
}

/// Gives `table` its roles. It has the column of truth if `data.label` names one of its own.
pub fn assign(mut table: Table, shape: Shape, options: &Options) -> Result<EdgeTable, Error> {
    if let ([label], Shape::Links, true) = (options.labels, shape, table.format.infers) {
        table.format.truth =
            Some(label.clone()).filter(|it| it.is_none() || table.position(it).is_some());
    }
    EdgeTable::new(table, shape)
}

/// One table of the rows of all `parts`, of which the `first` is read already.
pub fn open(
    parts: &[Part],
    first: Table,
    shape: Shape,
    options: &Options,
) -> Result<EdgeTable, Error> {
    let mut tables = vec![first];
    for part in &parts[1..] {
        tables.push(part.source.read(&ENDS, &options.edge_format())?);
    }
    assign(Table::concatenated(tables)?, shape, options)
}

/// The rows of each split, if `table` is made of several `parts`.
pub fn splits(parts: &[Part], table: &Table) -> Option<[Vec<u32>; 3]> {
    let mut splits = (parts.len() > 1).then(<[Vec<u32>; 3]>::default)?;
    for row in 0..table.len() {
        let has_row =
            |part: &&Part| part.source.paths.iter().any(|path| table.file(row).starts_with(path));
        let split = parts.iter().find(has_row).and_then(|part| part.split);
        splits[split.unwrap_or(Split::Train) as usize].push(row as u32);
    }
    Some(splits)
}

/// Adds `pairs`, which are the rows of `edges`, with all else that the table says of them.
pub fn add(
    graphs: &mut Graphs,
    edges: &mut EdgeTable,
    pairs: Vec<[u32; 2]>,
    options: &Options,
) -> Result<(), Error> {
    let first = graphs.edges.len();
    let weights = edges.weights()?;
    let table = &mut edges.table;
    if weights.is_some() || graphs.weights.is_some() {
        let all = graphs.weights.get_or_insert_default();
        all.resize(first, 1.0);
        all.extend(weights.unwrap_or_else(|| vec![1.0; pairs.len()]));
    }
    graphs.weight_name = table
        .with(Role::Weight)
        .map(|column| table.name(column).into())
        .or(graphs.weight_name.take());
    graphs.is_directed = graphs.is_directed.max(table.stated.is_directed);
    if options.split_table == SplitTable::Edges {
        // New data needs neither a split nor times.
        let is_new = options.encoding.is_some();
        let split =
            SplitColumns::find(table).or_else(|error| is_new.then_some(None).ok_or(error))?;
        graphs.declares_valid |= split.is_some_and(SplitColumns::declares_valid);
        if let Some(own) = split.map(|columns| columns.read(table)).transpose()? {
            let all = graphs.edge_splits.get_or_insert_default();
            all.iter_mut()
                .zip(own)
                .for_each(|(all, own)| all.extend(own.iter().map(|row| first as u32 + row)));
        }
        if let Some(own) =
            split_times(table).or_else(|error| is_new.then_some(None).ok_or(error))?
        {
            let all = graphs.times.get_or_insert_default();
            all.resize(first, f64::NAN);
            all.extend(own);
        }
    }
    graphs.edges.extend(pairs);
    Ok(())
}

/// The type of each row, if a column gives it.
pub fn types(table: &Table) -> Option<(Labels, Vec<u32>)> {
    let column = table.with(Role::Relation)?;
    match features::categories(table, column, |_| false).values {
        crate::graphs::Values::Categories(labels, ids) => Some((labels, ids)),
        _ => None,
    }
}

/// Reads pairs of the nodes `ids`. Of several kinds that have an id, those go first that the `metagraph` has at that end.
pub fn read_pairs(
    path: &std::path::Path,
    format: &Format,
    ids: &Labels,
    metagraph: &Metagraph,
) -> Result<Vec<[u32; 2]>, Error> {
    let format = Format { truth: Some(crate::table::Column::none()), ..format.clone() };
    let mut table = Source::at(path).read(&ENDS, &format)?;
    EdgeTable::settle_header(&mut table, Some(ids));
    let edges = EdgeTable::new(table, Shape::Messages)?;
    let likely = [0, 1].map(|end| metagraph.at(end));
    edges.pairs(0..edges.table.len(), |end, kind, id| {
        ids.find_asked("node", &ids.qualified(kind, id), &likely[end])
    })
}
