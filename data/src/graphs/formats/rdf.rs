//! RDF with tables that label some of its nodes, as the benchmarks of node classification have it
//! (Ristoski et al. 2016). Literals are nodes.

use super::Options;
use super::tables::{edges, labels, nodes};
use crate::folder::{Part, titles};
use crate::graphs::{Attribute, Graphs};
use crate::roles::{EdgeTable, Role, Shape, names};
use crate::table::{Format, Ids, Source, Table};
use crate::triples::Split;
use crate::{Error, Labels, Location};
use std::path::PathBuf;

/// The one file of RDF, and each table of labels with its split if its name gives one.
fn sources(data: &Location, format: &Format) -> Option<(Source, Vec<Part>)> {
    let (graphs, tables): (Vec<_>, Vec<_>) =
        data.tables(format).into_iter().partition(|it| it.kind().is_rdf());
    let [graph] = graphs.try_into().ok().filter(|_| format.infers)?;
    let labelled = |table: Source| {
        let stem = crate::table::plain(&table.stem);
        let split = Split::named(
            ["set", "labels"].iter().fold(&*stem, |stem, end| stem.trim_end_matches(end)),
        );
        (split.is_some() || ["labels", "nodes"].contains(&&*stem))
            .then_some(Part { source: table, split })
    };
    let mut tables = Vec::from_iter(tables.into_iter().filter_map(labelled));
    tables.sort_by_key(|part| part.split.map(|split| split as usize));
    (!tables.is_empty()).then_some((graph, tables))
}

pub fn find(data: &Location, format: &Format) -> Option<Vec<PathBuf>> {
    let (graph, tables) = sources(data, format)?;
    Some(tables.into_iter().flat_map(|part| part.source.paths).chain(graph.paths).collect())
}

pub fn read(data: &Location, _: &[PathBuf], options: &Options) -> Result<Graphs, Error> {
    let (graph, sources) = sources(data, &options.format).ok_or_else(|| data.changed())?;
    let tables = || sources.iter().map(|part| &part.source);
    data.warn_of_unread(&options.format, &Vec::from_iter(tables().chain([&graph])));
    if sources.len() > 1 && sources[0].split.is_none() {
        return Err(Error::in_file(
            &data.path,
            format!("{} could each have the labels", titles(tables())),
        ));
    }
    let mut graphs = Graphs::default();
    let format = Format { keeps_literals: true, ..options.edge_format() };
    let triples = EdgeTable::read(&graph, Shape::Messages, &format)?;
    graphs.edges = triples.intern(&mut graphs.ids)?;
    graphs.edge_types = edges::types(&triples.table);
    graphs.sizes = vec![graphs.ids.count()];
    graphs.add_types_as_features();

    let parts = tables().map(|source| nodes::open(source, &options.format, options.id));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    let sizes = Vec::from_iter(parts.iter().map(Table::len));
    let mut table = Table::concatenated(parts)?;
    let examples = examples(&mut table, &graphs.ids)?;
    let named = table
        .free()
        .into_iter()
        .find(|&column| names::words(table.name(column)).contains(&"label".into()));
    let chosen =
        Vec::from_iter(named.map(|column| crate::table::Column::Name(table.name(column).into())));
    let labels = if options.labels.is_empty() { &chosen } else { options.labels };
    labels::read(&mut table, &Options { labels, ..options.clone() }, true, &mut graphs)?;

    let mut rows = 0..table.len() as u32;
    for (Part { split, .. }, size) in sources.iter().zip(sizes) {
        split.inspect(|&split| {
            graphs.splits.get_or_insert_default()[split as usize].extend(rows.by_ref().take(size))
        });
    }
    graphs.splits.iter_mut().flatten().flatten().for_each(|row| *row = examples[*row as usize]);
    let mut places = vec![None; graphs.nodes()];
    examples.iter().enumerate().for_each(|(row, &node)| places[node as usize] = Some(row));
    graphs.labels = graphs.labels.iter().map(|label| Attribute::picked(label, &places)).collect();
    graphs.times = graphs
        .times
        .map(|times| places.iter().map(|row| row.map_or(f64::NAN, |row| times[row])).collect());
    [&triples.table, &table].into_iter().for_each(|table| graphs.columns.add(table));
    Ok(graphs)
}

/// The node of each row, from the column that is set, or else the first that names nodes and no class.
fn examples(table: &mut Table, ids: &Labels) -> Result<Vec<u32>, Error> {
    let bare = |id: &str| id.trim_start_matches('<').trim_end_matches('>').to_owned();
    let names_nodes =
        |&column: &usize| Ids::of(table, column).distinct().any(|id| ids.id(&bare(id)).is_some());
    let detected = table.free().into_iter().find(names_nodes).unwrap_or(0);
    let column = nodes::NODES.chosen(table)?.map_or(detected, |columns| columns[0]);
    table.assign(column, Role::Id);
    let mut numbering = table.ids(column)?.numbering();
    (0..table.len()).map(|row| numbering.get(row, |id| ids.find("node", &bare(id)))).collect()
}
