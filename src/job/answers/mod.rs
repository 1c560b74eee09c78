//! The answers of a run of any kind, as a table.

mod graphs;
mod links;
mod table;
mod temporal;
mod triples;

pub use table::{Cell, Table};

use super::AnyTrained;
use crate::error::{Error, Result};
use crate::group::Workers;
use graphburn_data::table::Format;
use graphburn_data::triples::Split;
use std::path::Path;

/// What to ask of a run, as the flags of `predict` put it.
#[derive(Default)]
pub struct Question<'a> {
    pub head: Option<&'a str>,
    pub relation: Option<&'a str>,
    pub tail: Option<&'a str>,
    pub queries: Option<&'a Path>,
    /// Triples to score.
    pub score: Option<&'a Path>,
    /// Of those two files.
    pub format: Format,
    pub near: Option<&'a str>,
    pub split: Option<&'a str>,
    pub top: usize,
    pub include_known: bool,
}

impl Question<'_> {
    pub fn answer<'a>(&self, trained: &'a AnyTrained, workers: &Workers) -> Result<Table<'a>> {
        match trained {
            AnyTrained::Triples(trained) => self.ask_triples(trained, workers),
            AnyTrained::Graphs(trained) => self.predict_graphs(trained, workers),
            AnyTrained::Temporal(trained) => self.predict_future(trained, workers),
        }
    }

    /// Those that a network has no use for. Links that are not `mutual` have a source.
    fn refuse_flags(&self, is_links: bool, is_mutual: bool) -> Result<()> {
        let flags = [
            ("--relation", self.relation.is_some()),
            ("--score", self.score.is_some()),
            ("--near", self.near.is_some()),
            ("--queries", self.queries.is_some() && !is_links),
            ("--head", self.head.is_some() && !is_links),
            ("--tail", self.tail.is_some() && !(is_links && is_mutual && self.head.is_none())),
            ("--split", self.split.is_some() && is_links),
        ];
        match flags.iter().find(|(_, is_amiss)| *is_amiss) {
            Some((flag, _)) => Err(Error::Input(format!(
                "this run takes no {flag}; `predict RUN --out FILE.csv` answers for all of its data, or for --data"
            ))),
            None => Ok(()),
        }
    }

    fn named_split(&self) -> Result<Option<Split>> {
        let named = |name| {
            Split::named(name).ok_or_else(|| Error::Input(format!("this run has no split {name}")))
        };
        self.split.map(named).transpose()
    }
}
