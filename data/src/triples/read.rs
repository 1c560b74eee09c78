//! Reads triples from a published layout, or from a user's tables.

use super::files::Files;
use super::{Graph, Split, Splitter, Triple};
use crate::folder::Part;
use crate::graphs::formats::tables::{joined, lists};
use crate::graphs::{self, Graphs, Options, SplitTable};
use crate::layouts::{Content, Layout, Reader};
use crate::roles::{EdgeTable, Role, Shape, split_times};
use crate::table::{Format, SplitBy, SplitColumns};
use crate::{Error, Features, Labels, Location};
use std::path::{Path, PathBuf};

/// How to read triples.
#[derive(Clone)]
pub struct Reading<'a> {
    /// How the tables are laid out.
    pub format: Format,
    /// What splits triples that have no split.
    pub splitter: Splitter,
    /// The table of the entities' kinds, or `none`.
    pub kinds: Option<&'a Path>,
}

impl Graph {
    /// Reads a folder in one of OGB's layouts, a table for each split, one table, or tables that keys
    /// join. With `features`, the entities are those of its rows.
    pub fn read(
        data: &Location,
        reading: &Reading,
        features: Option<Features>,
    ) -> Result<Self, Error> {
        let format = &reading.format;
        data.require_whole()?;
        let graph = match Layout::find(data, format, Some(Content::Triples)) {
            Some((Layout { reader: Reader::Triples(read), .. }, files)) => {
                refuse_split_keys(&data.path, format)?;
                Self { has_own_split: true, ..read(&files)? }
            }
            _ if is_joined(data, reading) => {
                let options = Options {
                    format: format.clone(),
                    split_table: SplitTable::Edges,
                    ..Options::default()
                };
                Self::of_typed_edges(graphs::read(data, &options)?, &reading.splitter)
                    .map_err(|cause| Error::in_file(&data.path, cause))?
            }
            _ => {
                let files = Files::find(data, format, reading.kinds)
                    .map_err(|error| Layout::explain(data, format, error))?;
                let explain = |error| {
                    if lists::find(data, format).is_some() {
                        Layout::explain(data, format, error)
                    } else {
                        error
                    }
                };
                return Self::read_tables(data, &files, reading, features).map_err(explain);
            }
        };
        if let Some(features) = &features {
            features.require_rows(graph.entities.count())?;
        }
        Ok(Self { features, ..graph })
    }

    /// The files and folders that [`Self::read`] reads.
    pub fn files(data: &Location, reading: &Reading) -> Result<Vec<PathBuf>, Error> {
        match Layout::find(data, &reading.format, Some(Content::Triples)) {
            Some((_, files)) => Ok(files),
            None if is_joined(data, reading) => graphs::files(
                data,
                &Options { format: reading.format.clone(), ..Options::default() },
            ),
            None => Files::find(data, &reading.format, reading.kinds).map(Files::paths),
        }
    }

    /// Whether `data` has a table for each split.
    pub fn has_split_files(data: &Location, format: &Format) -> bool {
        Layout::find(data, format, Some(Content::Triples)).is_some()
            || Files::find(data, format, None).is_ok_and(|files| files.triples.len() > 1)
    }

    /// The graph of these labelled triples, which `splitter` splits.
    pub fn from_labels(
        triples: impl IntoIterator<Item = [impl AsRef<str>; 3]>,
        splitter: &Splitter,
    ) -> Result<Self, String> {
        let mut graph = Self::default();
        let add = |(number, labels): (usize, [_; 3])| {
            let labels = labels.each_ref().map(AsRef::as_ref);
            match labels.iter().position(|label: &&str| label.is_empty()) {
                Some(field) => Err(format!(
                    "triple {number}: the {} is empty",
                    ["head", "relation", "tail"][field]
                )),
                None if labels.iter().any(|label| label.contains(['\r', '\n', '\0'])) => {
                    Err(format!("triple {number}: a label holds a line break or a NUL"))
                }
                None => Ok(graph.intern(labels)),
            }
        };
        let triples: Vec<_> = (1..).zip(triples).map(add).collect::<Result<_, _>>()?;
        if triples.is_empty() {
            return Err("there are no triples".into());
        }
        graph.splits = splitter.split(&graph, triples);
        Ok(graph)
    }

    /// A graph whose kinds of edge are the relations.
    fn of_typed_edges(mut graphs: Graphs, splitter: &Splitter) -> Result<Self, String> {
        let (relations, types) = graphs.edge_types.take().unwrap_or_default();
        let triples = Vec::from_iter(
            graphs.edges.iter().zip(types).map(|(&[head, tail], relation)| [head, relation, tail]),
        );
        let own = graphs.edge_splits.or_else(|| Some(splitter.by_time(&graphs.times?)));
        let mut graph = Self {
            entities: graphs.ids,
            relations,
            has_own_split: own.is_some(),
            columns: graphs.columns,
            ..Self::default()
        };
        graph.splits = match own {
            Some([_, valid, test]) => {
                let held_out = foldhash::HashSet::from_iter(valid.iter().chain(&test).copied());
                let train =
                    Vec::from_iter((0..triples.len() as u32).filter(|row| !held_out.contains(row)));
                [train, valid, test]
                    .map(|rows| rows.iter().map(|&row| triples[row as usize]).collect())
            }
            None => splitter.split(&graph, triples),
        };
        if graph.splits[0].is_empty() {
            Err("there is no triple to train on".into())
        } else {
            Ok(graph)
        }
    }

    fn read_tables(
        data: &Location,
        files: &Files,
        reading: &Reading,
        features: Option<Features>,
    ) -> Result<Self, Error> {
        let format = &reading.format;
        let Part { source, split } = &files.triples[0];
        let mut first = EdgeTable::read(source, Shape::Triples, format)?;
        if first.table.len() == 0 {
            return Err(first.table.fault("the file has no triples"));
        }
        let namespace = first.settle_kinds()?;
        let entities = match &features {
            Some(_) if namespace.is_some() => {
                return Err(first.table.fault("its ends are different kinds, but features have one set of ids; set data.bipartite = false, or data.features = \"none\""));
            }
            Some(features) => features.labels()?,
            None => Labels::with_kinds(namespace),
        };
        let mut graph = Self { entities, features, has_own_split: true, ..Self::default() };
        refuse_odd_start(&first)?;
        if split.is_some() {
            refuse_split_keys(&data.path, format)?;
            graph.splits[0] = graph.add(&first, 0..first.table.len())?.into();
            for Part { source, split } in &files.triples[1..] {
                let edges = EdgeTable::following(&first, source, Shape::Triples)?;
                graph.declares_valid |= *split == Some(Split::Valid);
                graph.splits[split.unwrap_or(Split::Test) as usize] =
                    graph.add(&edges, 0..edges.table.len())?.into();
            }
        } else {
            graph.add_whole(&mut first, &reading.splitter)?;
        }
        graph.columns.add(&first.table);
        let mut read = Vec::from_iter(files.triples.iter().map(|part| &part.source));
        if let Some(kinds) = &files.kinds {
            read.extend(graph.read_kinds(kinds, format, reading.kinds.is_some())?.then_some(kinds));
        }
        read.extend(files.beside.iter().filter(|_| graph.features.is_some()));
        data.warn_of_unread(format, &read);
        Ok(graph)
    }

    /// Adds a table of all triples, which `splitter` splits unless the table itself does.
    fn add_whole(&mut self, edges: &mut EdgeTable, splitter: &Splitter) -> Result<(), Error> {
        let table = &mut edges.table;
        let columns = SplitColumns::find(table)?;
        self.declares_valid = columns.is_some_and(SplitColumns::declares_valid);
        let splits = match (columns, split_times(table)?) {
            (Some(_), Some(_)) => return Err(table.fault(Splitter::BOTH)),
            (Some(columns), None) => columns.read_all(table, "triple")?,
            (None, Some(times)) => match times.iter().position(|time| time.is_nan()) {
                Some(row) => {
                    return Err(
                        table.error(row, "this triple has no time, which data.split_by needs")
                    );
                }
                None => splitter.by_time(&times),
            },
            (None, None) => {
                let triples = self.add(edges, 0..edges.table.len())?;
                self.has_own_split = false;
                self.splits = splitter.split(self, triples);
                return Ok(());
            }
        };
        // Labels are numbered as if the splits were three files, so no held-out row changes an id of training.
        for (split, rows) in splits.iter().enumerate() {
            self.splits[split] = self.add(edges, rows.iter().map(|&row| row as usize))?.into();
        }
        match self.splits[0].is_empty() {
            true => Err(edges.table.fault("its split leaves no triple to train on")),
            false => Ok(()),
        }
    }

    /// The triples in these rows, whose labels are added if they are new.
    fn add(
        &mut self,
        edges: &EdgeTable,
        rows: impl Iterator<Item = usize> + Clone,
    ) -> Result<Vec<Triple>, Error> {
        let Self { entities, relations, features, .. } = self;
        let table = &edges.table;
        let Some(relation) = table.with(Role::Relation) else { return Ok(Vec::new()) };
        let is_gap = |id: &str| table.format.missing.is_some() && table.format.is_missing(id);
        let pairs = edges.pairs(rows.clone(), |_, kind, id| match &*features {
            _ if is_gap(id) => {
                Err(format!("`{id}` is in data.missing, but a triple needs both of its ends"))
            }
            Some(features) => entities.find("entity", id).map_err(|cause| features.lacks(&cause)),
            None => entities.intern_of(kind, id),
        })?;
        let mut numbering = table.ids(relation)?.numbering();
        let triple = |(row, [head, tail]): (usize, [u32; 2])| {
            let relation =
                numbering.get(row, |label| match 2 * relations.count() < Labels::LIMIT {
                    true => Ok(relations.intern(label)),
                    false => {
                        Err(format!("there are more labels than the limit of {}", Labels::LIMIT))
                    }
                });
            Ok([head, relation?, tail])
        };
        rows.zip(pairs).map(triple).collect()
    }
}

/// Whether the data is tables that keys join, and no one of them is the triples.
fn is_joined(data: &Location, reading: &Reading) -> bool {
    let Reading { format, kinds, .. } = reading;
    let tables = joined::find(data, &data.tables(format), format).unwrap_or_default();
    !tables.is_empty()
        && kinds.is_none()
        && (tables.len() > 2 || Files::find(data, format, None).is_err())
}

/// Refuses a first row that may be a header, since it shares no label with the others, whose
/// relations do repeat.
fn refuse_odd_start(edges: &EdgeTable) -> Result<(), Error> {
    let table = &edges.table;
    let Some(relation) =
        table.with(Role::Relation).filter(|_| !table.has_header && table.format.header.is_none())
    else {
        return Ok(());
    };
    let columns = [edges.ends[0], relation, edges.ends[1]];
    let first = columns.map(|column| table.cell(0, column));
    let recurs = |row: usize| {
        table.cell(row, relation) == first[1]
            || edges.ends.iter().any(|&end| [&first[0], &first[2]].contains(&&table.cell(row, end)))
    };
    if table.len() < 3 * table.columns[relation].dictionary().distinct()
        || (1..table.len()).any(recurs)
    {
        return Ok(());
    }
    let cause = format!(
        "`{}` may be a header, since no other row has any of these labels; set data.header to true or false",
        first.join(", ")
    );
    Err(table.error(0, cause))
}

fn refuse_split_keys(folder: &Path, format: &Format) -> Result<(), Error> {
    let key = match format {
        Format { split: Some(_), .. } => "data.split",
        Format { split_by: Some(SplitBy::Time), .. } => "data.split_by",
        _ => return Ok(()),
    };
    Err(Error::in_file(
        folder,
        format!("{key} is for one file of triples, and this folder is split already"),
    ))
}
