//! Makes one graph of joined tables. A row with a key of its own is a node, and so is one that refers
//! to other than two things. Any other row is an edge.

use super::keys::{self, kind_name};
use super::with_key;
use crate::graphs::formats::tables::{edges, features, labels, nodes};
use crate::graphs::{Attribute, Graphs, Options, SplitTable};
use crate::roles::{EdgeTable, Role, Shape, names};
use crate::table::{Column, Dictionary, Format, Ids, Source, Table, TypedColumn};
use crate::{Error, Labels, Location, Namespace};
use std::ops::Range;

/// A table whose rows are nodes.
struct NodeTable {
    table: Table,
    /// Its own nodes.
    nodes: Range<usize>,
    /// Its columns that refer to a table, each with that table's name.
    keys: Vec<(usize, String)>,
    /// The kinds of its nodes.
    kinds: Vec<String>,
}

struct Joining<'a> {
    graphs: Graphs,
    tables: Vec<NodeTable>,
    edge_types: (Labels, Vec<u32>),
    options: &'a Options<'a>,
}

pub fn read(data: &Location, sources: &[Source], options: &Options) -> Result<Graphs, Error> {
    data.warn_of_unread(&options.format, &Vec::from_iter(sources));
    let fault = |cause: String| Error::in_file(&data.path, cause);
    if let Some(key) =
        [("data.id", options.id), ("data.graph", options.graph)].iter().find(|(_, it)| it.is_some())
    {
        return Err(fault(format!(
            "{} is for one table of nodes; name that with data.nodes",
            key.0
        )));
    }
    let open = |source| nodes::open(source, &options.format, None).map(with_key);
    let all = sources.iter().map(open).collect::<Result<Vec<_>, _>>()?;
    features::require_known(&Vec::from_iter(all.iter().map(|(table, _)| table)), options)
        .map_err(fault)?;
    let references = |index: usize| {
        let (table, _) = &all[index];
        let columns = (0..table.columns.len())
            .filter(|&column| !features::is_among(table, column, options.ignored));
        let referred =
            columns.filter_map(|column| Some((column, &all[keys::referred(&all, index, column)?])));
        let is_borne_out = |(column, (other, id)): &(usize, &(Table, Option<usize>))| {
            names::key_stem(table.name(*column)).is_some()
                || id.is_some_and(|id| shares_most(table, *column, other, id))
        };
        Vec::from_iter(
            referred.filter(is_borne_out).map(|(column, (other, _))| (column, other.stem.clone())),
        )
    };
    let references = Vec::from_iter((0..all.len()).map(references));

    let graphs = Graphs { ids: Labels::with_kinds(Some(Namespace::PerKind)), ..Graphs::default() };
    let mut joining =
        Joining { graphs, tables: Vec::new(), edge_types: Default::default(), options };
    let mut edge_tables = Vec::new();
    for ((table, id), keys) in all.into_iter().zip(references) {
        match edge_ends(&table, &keys).filter(|_| id.is_none()) {
            Some(ends) => edge_tables.push((table, ends, keys)),
            None => joining.add_nodes(table, id, keys)?,
        }
    }
    for index in 0..joining.tables.len() {
        joining.add_keys(index)?;
    }
    let mut read = Vec::new();
    for (table, ends, keys) in edge_tables {
        read.push(joining.add_edges(table, ends, &keys)?);
    }
    let labelled = joining.labelled().map_err(fault)?;
    joining.finish(labelled, &read)
}

fn shares_most(table: &Table, column: usize, other: &Table, id: usize) -> bool {
    let known = foldhash::HashSet::from_iter(Ids::of(other, id).distinct());
    let ids = Ids::of(table, column);
    2 * ids.distinct().filter(|id| known.contains(id)).count() > ids.distinct().count()
}

/// The two ends of a table's rows, if it has just two.
fn edge_ends(table: &Table, keys: &[(usize, String)]) -> Option<[usize; 2]> {
    let is_end = |column: &usize| {
        keys.iter().any(|(key, _)| key == column) || names::key_stem(table.name(*column)).is_some()
    };
    let by_keys = || Vec::from_iter((0..table.columns.len()).filter(is_end)).try_into().ok();
    let referring = || Vec::from_iter(keys.iter().map(|(column, _)| *column)).try_into().ok();
    keys::plain_ends(table).or_else(by_keys).or_else(referring)
}

impl Joining<'_> {
    fn add_nodes(
        &mut self,
        mut table: Table,
        id: Option<usize>,
        keys: Vec<(usize, String)>,
    ) -> Result<(), Error> {
        let first = self.graphs.ids.count();
        let name = kind_name(&table);
        keys.iter().for_each(|&(column, _)| table.assign(column, Role::Key));
        // Rows with no id are known by their number.
        let column = id.unwrap_or_else(|| {
            let numbers = Dictionary::from_iter((1..=table.len()).map(|number| number.to_string()));
            table.columns.push(TypedColumn::text("(row)", numbers));
            table.columns.len() - 1
        });
        table.assign(column, Role::Id);
        let has_space = names::neo4j(table.name(column)).is_some_and(|name| name.space.is_some());
        let chosen =
            self.options.types.filter(|types| types.is_none() || table.position(types).is_some());
        let kind = nodes::take_kind(&mut table, chosen, false)?.filter(|_| !has_space);
        let kinds = kind.map(|column| Ids::of(&table, column));
        let kind_of = |row| {
            Ok(Some(
                kinds.as_ref().map_or(name.as_str(), |kinds| nodes::first_kind(kinds.cell(row))),
            ))
        };
        nodes::add(&mut self.graphs.ids, &table, column, kind_of, "")?;
        let nodes = first..self.graphs.ids.count();
        let kinds = indexmap::IndexSet::<_>::from_iter(
            nodes.clone().filter_map(|node| self.graphs.ids.kind(node as u32)),
        );
        let kinds = kinds.into_iter().map(Into::into).collect();
        self.tables.push(NodeTable { table, nodes, keys, kinds });
        Ok(())
    }

    /// The node that has this `id` in any of `tables`.
    fn find(&self, tables: &[&NodeTable], id: &str) -> Result<u32, String> {
        let ids = &self.graphs.ids;
        let kinds = || tables.iter().flat_map(|table| &table.kinds);
        let found =
            Vec::from_iter(kinds().filter_map(|kind| ids.id(&ids.qualified(Some(kind), id))));
        let names = Vec::from_iter(tables.iter().map(|own| own.table.stem.as_str())).join(" or ");
        match found[..] {
            [node] => Ok(node),
            [] => Err(format!("no row of {names} has the id `{id}`")),
            _ => Err(format!(
                "`{id}` could be a row of {names}; name the column for its table, as in `{}_id`",
                tables[0].table.stem
            )),
        }
    }

    fn named(&self, stem: &str) -> Vec<&NodeTable> {
        self.tables.iter().filter(|own| own.table.stem == stem).collect()
    }

    fn add_types(&mut self, name: &str, count: usize) {
        let (names, types) = &mut self.edge_types;
        types.extend(std::iter::repeat_n(names.intern(name), count));
    }

    /// Adds an edge from each row to each that it refers to.
    fn add_keys(&mut self, index: usize) -> Result<(), Error> {
        for (column, stem) in self.tables[index].keys.clone() {
            let NodeTable { table, nodes, .. } = &self.tables[index];
            let referred = self.named(&stem);
            let mut numbering = table.ids(column)?.numbering();
            let mut pairs = Vec::new();
            for row in 0..table.len() {
                let id = numbering.ids.cell(row);
                if !table.format.is_missing(id) || self.find(&referred, id).is_ok() {
                    let advice = |cause| {
                        format!(
                            "{cause}; if `{}` is no key, name it in data.ignore",
                            table.name(column)
                        )
                    };
                    pairs.push([
                        (nodes.start + row) as u32,
                        numbering.get(row, |id| self.find(&referred, id).map_err(advice))?,
                    ]);
                }
            }
            let name = format!("{}.{}", table.stem, table.name(column));
            self.add_types(&name, pairs.len());
            self.graphs.edges.extend(pairs);
        }
        Ok(())
    }

    /// The tables that a plain end may refer to: the one that has all its ids, or that the name of the
    /// edges' table gives at this `end`; or else all.
    fn by_values(&self, edges: &EdgeTable, end: usize) -> Vec<&NodeTable> {
        let ids = Ids::of(&edges.table, edges.ends[end]);
        let has_all = |table: &&NodeTable| ids.distinct().all(|id| self.find(&[table], id).is_ok());
        let having = Vec::from_iter(self.tables.iter().filter(has_all));
        let words = names::words(&kind_name(&edges.table));
        let word = if end == 0 { words.first() } else { words.last() };
        let is_named = |own: &&&NodeTable| {
            word.is_some_and(|word| {
                names::singular(word) == names::singular(&kind_name(&own.table).to_lowercase())
            })
        };
        match having.iter().find(is_named) {
            Some(&table) => vec![table],
            None if having.is_empty() => self.tables.iter().collect(),
            None => having,
        }
    }

    fn add_edges(
        &mut self,
        mut table: Table,
        ends: [usize; 2],
        keys: &[(usize, String)],
    ) -> Result<Table, Error> {
        let columns = ends.iter().filter_map(|end| (end + 1).try_into().ok().map(Column::Number));
        let has = |column: &Column| column.is_none() || table.position(column).is_some();
        let format = self.options.edge_format();
        table.format = Format {
            columns: Some(columns.collect()),
            weight: format.weight.clone().filter(has),
            split: format.split.clone().filter(has),
            ..format
        };
        let is_links = self.options.split_table == SplitTable::Edges;
        let mut edges = edges::assign(
            table,
            if is_links { Shape::Links } else { Shape::Messages },
            self.options,
        )?;
        let is_plain = keys::plain_ends(&edges.table).is_some();
        // An end that refers to no table is a kind of its own.
        let own_kinds = edges.end_names();
        let referred = |end: usize| match keys.iter().find(|(column, _)| *column == ends[end]) {
            Some((_, stem)) => self.named(stem),
            None if is_plain
                && names::neo4j(edges.table.name(ends[end]))
                    .is_none_or(|it| it.space.is_none()) =>
            {
                self.by_values(&edges, end)
            }
            None => Vec::new(),
        };
        let referred = [referred(0), referred(1)];
        let mut ids = self.graphs.ids.clone();
        let pairs = edges.pairs(0..edges.table.len(), |end, _, id| match &referred[end][..] {
            [] if self.tables.is_empty() && is_plain => ids.intern_of(Some("node"), id),
            [] => ids.intern_of(Some(&own_kinds[end]), id),
            tables => self.find(tables, id),
        })?;
        self.graphs.ids = ids;
        match edges::types(&edges.table) {
            Some((names, types)) => {
                types.into_iter().for_each(|own| self.add_types(&names.label(own), 1))
            }
            None => self.add_types(&kind_name(&edges.table), pairs.len()),
        }
        let rows = self.graphs.edges.len()..self.graphs.edges.len() + pairs.len();
        edges::add(&mut self.graphs, &mut edges, pairs, self.options)?;
        let codes = self.options.encoding.map(|run| &run.edges[..]);
        let attributes = features::read(&mut edges.table, self.options, codes)?;
        self.graphs.edge_attributes.extend(placed(attributes, &edges.table, rows));
        Ok(edges.table)
    }

    /// The table that has the labels, if one has.
    fn labelled(&self) -> Result<Option<usize>, String> {
        let outputs = self
            .options
            .encoding
            .iter()
            .flat_map(|run| &run.targets)
            .flat_map(|targets| &targets.outputs);
        let of_run = outputs.map(|output| Column::Name(output.name.clone())).next();
        let label = of_run.as_ref().or(self.options.labels.first());
        let has = |table: &Table| {
            label.map_or_else(|| labels::detect(table), |label| table.position(label))
        };
        let having = self
            .tables
            .iter()
            .enumerate()
            .filter_map(|(index, own)| Some((index, &own.table, has(&own.table)?)));
        match (&Vec::from_iter(having)[..], label) {
            ([(index, ..)], _) => Ok(Some(*index)),
            ([], Some(label))
                if of_run.is_none() && self.options.split_table != SplitTable::Edges =>
            {
                Err(format!("data.label names {label}, which no table of nodes has"))
            }
            ([], _) => Ok(None),
            (several, _) => {
                let names = several.iter().map(|(_, table, column)| {
                    format!("\"{}.{}\"", table.stem, table.name(*column))
                });
                Err(format!(
                    "several tables have the label; set data.label to {}",
                    Vec::from_iter(names).join(" or ")
                ))
            }
        }
    }

    /// Reads the features, and the labels of the table that is `labelled`.
    fn finish(mut self, labelled: Option<usize>, edge_tables: &[Table]) -> Result<Graphs, Error> {
        let count = self.graphs.ids.count();
        let graphs = &mut self.graphs;
        let options = self.options;
        for (index, NodeTable { table, nodes, .. }) in self.tables.iter_mut().enumerate() {
            if Some(index) == labelled {
                labels::read(table, options, false, graphs)?;
                graphs.place_examples(nodes.clone(), options.split_table != SplitTable::Edges);
                let labels = std::mem::take(&mut graphs.labels);
                graphs.labels = Vec::from_iter(
                    placed(labels, table, nodes.clone()).map(|label| label.padded(count)),
                );
            }
            let attributes =
                features::read(table, options, options.encoding.map(|run| &run.nodes[..]))?;
            graphs.node_attributes.extend(placed(attributes, table, nodes.clone()));
            graphs.columns.add(table);
        }
        edge_tables.iter().for_each(|table| graphs.columns.add(table));
        let mut graphs =
            Graphs { sizes: vec![count], edge_types: Some(self.edge_types), ..self.graphs };
        graphs.weights.iter_mut().for_each(|weights| weights.resize(graphs.edges.len(), 1.0));
        graphs.add_types_as_features();
        if graphs.ids.kinds().is_some_and(|kinds| kinds.names.len() == 1) {
            let written = Vec::from_iter((0..count as u32).map(|node| graphs.ids.written(node)));
            graphs.ids = written.iter().map(AsRef::as_ref).collect();
        }
        Ok(graphs)
    }
}

/// `attributes` as those of these `rows` alone, under the name of their table.
fn placed(
    attributes: Vec<Attribute>,
    table: &Table,
    rows: Range<usize>,
) -> impl Iterator<Item = Attribute> {
    let prefix = format!("{}.", table.stem);
    attributes.into_iter().map(move |attribute| {
        let name =
            format!("{prefix}{}", attribute.name.strip_prefix(&prefix).unwrap_or(&attribute.name));
        Attribute { name, ..attribute.of_rows(rows.clone()) }
    })
}
