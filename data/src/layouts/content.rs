//! Tells from a glance at data which task it is for.

use super::Layout;
use crate::graphs::Options;
use crate::graphs::formats::tables::{self, Files};
use crate::roles::{ENDS, EdgeTable, Role, Shape, is_calendar, named_relations, names, overlap};
use crate::table::{Format, Source};
use crate::{Location, folder};

/// What a data set holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// A knowledge graph.
    Triples,
    /// Nodes and edges.
    Graphs,
    /// Events or signals.
    Series,
}

impl Content {
    /// What the layout, the headers and the first rows of `data` say that it holds.
    pub fn of(data: &Location, format: &Format) -> Self {
        if let Some((layout, _)) = Layout::find(data, format, None) {
            return layout.content();
        }
        let format = &format.for_glance();
        let sources = data.tables(format);
        if tables::joined::find(data, &sources, format).is_some() {
            return Self::Graphs;
        } else if folder::named(&sources, &["events"]).len() == 1 && sources.len() > 1 {
            return Self::Series;
        }
        let options = Options { format: format.clone(), ..Options::default() };
        let Ok(files) = Files::find(data, &options) else { return Self::Triples };
        let content = Self::of_edges(files.first_edges(), format);
        match (content, &files.nodes) {
            (Self::Triples, Some(nodes))
                if files.graphs.is_none() && only_names_nodes(nodes, format) =>
            {
                content
            }
            (_, Some(_)) => Self::Graphs,
            (Self::Series, None) if files.edges.len() > 1 => Self::Graphs,
            (_, None) => content,
        }
    }

    fn of_edges(source: &Source, format: &Format) -> Self {
        let open = Format { columns: None, ..format.clone() };
        let Ok(table) = source.read(&ENDS, &open) else { return Self::Triples };
        let reads = |shape| {
            let mut table = table.clone();
            table.format = format.clone();
            EdgeTable::new(table, shape)
        };
        let width = format.columns.as_ref().map(Vec::len);
        if source.kind().is_rdf() || table.len() == 0 && table.columns.len() != 2 {
            return Self::Triples;
        } else if width == Some(2) {
            return Self::Graphs;
        }
        let Ok(EdgeTable { table: edges, ends, .. }) = EdgeTable::new(table.clone(), Shape::Links)
        else {
            let is_triples = reads(Shape::Triples).is_ok() || !named_relations(&table).is_empty();
            return if is_triples { Self::Triples } else { Self::Graphs };
        };
        let relation = edges.with(Role::Relation);
        let others = edges.free();
        let has_time = edges.with(Role::Time).is_some()
            || others.iter().any(|&column| is_calendar(&edges, column));
        // A triple's tail may be a date too, but then its middle is a few words that are never heads.
        let middle = &edges.columns[ends[1]];
        let has_relation_second = !middle.is_numeric()
            && !middle.hardly_repeats()
            && !edges.has_header
            && overlap(&edges, ends) == 0.0;
        let is_word = |&column: &usize| {
            !edges.columns[column].is_numeric() && !edges.columns[column].is_empty()
        };
        let is_measure = |&column: &usize| {
            let own = &edges.columns[column];
            own.is_empty()
                || own.has_fractions()
                || own.is_numeric()
                    && own.hardly_repeats()
                    && overlap(&edges, ends) > 0.0
                    && edges.has_header
        };
        let names_ends = edges.has_header
            && width.is_none()
            && names::is_header(&edges.names())
            && edges.with(Role::RowNumber).is_none();
        match () {
            () if relation.is_some() || has_relation_second && !others.is_empty() => Self::Triples,
            () if has_time => Self::Series,
            () if others.iter().all(is_measure) => Self::Graphs,
            () if names_ends && !(others.iter().any(is_word) && reads(Shape::Triples).is_ok()) => {
                Self::Graphs
            }
            () => Self::Triples,
        }
    }
}

/// Whether a table of nodes has neither labels nor numbers, as that of a knowledge graph has not.
fn only_names_nodes(nodes: &Source, format: &Format) -> bool {
    tables::nodes::open(nodes, format, None).is_ok_and(|table| {
        let is_data = |column: &usize| {
            table.columns[*column].is_numeric() && !table.columns[*column].is_unique()
        };
        tables::labels::detect(&table).is_none()
            && !(1..table.columns.len())
                .any(|column| is_data(&column) || table.columns[column].has_fractions())
    })
}
