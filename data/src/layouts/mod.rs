//! The layouts that data sets are published in: how to know each, and how to read it. What is in
//! none of them is a user's own tables.

use crate::graphs::formats::{arrays, hgb, ogb, planetoid, rdf, tables, tu};
use crate::graphs::{Graphs, Options};
use crate::table::{Column, Format};
use crate::temporal::{Series, signals};
use crate::triples::{Graph, ogbl, wikikg};
use crate::{Error, Location};
use std::path::PathBuf;

mod content;

pub use content::Content;

pub struct Layout {
    /// Completes "this is".
    name: &'static str,
    /// Its files and folders, if the data is in this layout.
    find: fn(&Location, &Format) -> Option<Vec<PathBuf>>,
    pub reader: Reader,
}

/// What reads the files that a layout has found.
pub enum Reader {
    Triples(fn(&[PathBuf]) -> Result<Graph, Error>),
    Graphs(fn(&Location, &[PathBuf], &Options) -> Result<Graphs, Error>),
    Series(fn(&Location, &Format, &[Column]) -> Result<Series, Error>),
}

/// The first that suits is taken.
const LAYOUTS: &[Layout] = &[
    Layout { name: "WikiKG90Mv2", find: wikikg::find_files, reader: Reader::Triples(wikikg::read) },
    Layout {
        name: "one of OGB's knowledge graphs",
        find: ogbl::find,
        reader: Reader::Triples(ogbl::read),
    },
    Layout {
        name: "one of OGB's graphs with kinds of node",
        find: ogb::typed::find,
        reader: Reader::Graphs(ogb::typed::read),
    },
    Layout { name: "one of OGB's graphs", find: ogb::find, reader: Reader::Graphs(ogb::read) },
    Layout {
        name: "one of Planetoid's graphs",
        find: planetoid::find,
        reader: Reader::Graphs(planetoid::read),
    },
    Layout { name: "one of TU's sets of graphs", find: tu::find, reader: Reader::Graphs(tu::read) },
    Layout { name: "one of HGB's graphs", find: hgb::find, reader: Reader::Graphs(hgb::read) },
    Layout { name: "a graph in arrays", find: arrays::find, reader: Reader::Graphs(arrays::read) },
    Layout { name: "RDF with labelled nodes", find: rdf::find, reader: Reader::Graphs(rdf::read) },
    Layout {
        name: "lists of a user and then items",
        find: tables::lists::find,
        reader: Reader::Graphs(tables::lists::read),
    },
    Layout {
        name: "a table of signals",
        find: signals::find_tables,
        reader: Reader::Series(signals::read_tables),
    },
    Layout {
        name: "signals in JSON",
        find: signals::find_json,
        reader: Reader::Series(signals::read_json),
    },
];

impl Layout {
    fn content(&self) -> Content {
        match self.reader {
            Reader::Triples(_) => Content::Triples,
            Reader::Graphs(_) => Content::Graphs,
            Reader::Series(_) => Content::Series,
        }
    }

    /// The layout of `data` with its files, among those of this `content` if one is given.
    pub fn find(
        data: &Location,
        format: &Format,
        content: Option<Content>,
    ) -> Option<(&'static Self, Vec<PathBuf>)> {
        let mut layouts =
            LAYOUTS.iter().filter(|layout| content.is_none_or(|it| it == layout.content()));
        layouts.find_map(|layout| Some((layout, (layout.find)(data, format)?)))
    }

    /// Says what `data` is, in place of the `error` from reading it as something else.
    pub fn explain(data: &Location, format: &Format, error: Error) -> Error {
        let Some((layout, _)) = Self::find(data, format, None) else { return error };
        let presets = match layout.content() {
            Content::Triples => "complex.toml and its like read",
            Content::Graphs => "gcn.toml reads for labels, and gcn-link.toml for links",
            Content::Series => "gconvgru.toml reads",
        };
        Error::in_file(&data.path, format!("this is {}, which {presets}", layout.name))
    }
}
