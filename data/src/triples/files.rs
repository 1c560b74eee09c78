//! Finds the tables of a knowledge graph.

use crate::folder::{self, EDGES, NODES, Part, named, titles};
use crate::table::{Format, Source};
use crate::{Error, Features, Location};
use std::path::{Path, PathBuf};

pub struct Files {
    /// One table of all triples, or one for each split that is there, from training on.
    pub triples: Vec<Part>,
    /// A table that may give each entity's kind.
    pub kinds: Option<Source>,
    /// The names of the rows of the features, which are read with those.
    pub beside: Vec<Source>,
}

impl Files {
    /// `kinds` is the table of the entities' kinds that the user names, or `none`.
    pub fn find(data: &Location, format: &Format, kinds: Option<&Path>) -> Result<Self, Error> {
        let all = data.tables(format);
        let given = kinds
            .filter(|&name| name != "none")
            .map(|name| Source::given(data.folder(), &all, name));
        let is_beside = |table: &Source| all.len() > 1 && table.stem == Features::NAMES_STEM;
        let (beside, mut tables): (Vec<_>, Vec<_>) = all.iter().cloned().partition(is_beside);
        tables.retain(|table| Some(table) != given.as_ref());
        let words = [NODES, &[Features::NAMES_STEM, "types", "kinds"]].concat();
        let detected = named(&all, &words)
            .first()
            .copied()
            .filter(|_| all.len() > 1 && format.infers && kinds.is_none());
        let kinds = given.or(detected.cloned());
        let whole = |table: &Source| Self {
            triples: vec![Part::whole(table)],
            kinds: kinds.clone(),
            beside: beside.clone(),
        };
        if let [only] = &tables[..] {
            return Ok(whole(only));
        }
        let rdf = Vec::from_iter(tables.iter().filter(|table| table.kind().is_rdf()));
        let parts = folder::by_split(&tables, format)?;
        match (&parts[..], &named(&tables, EDGES)[..], &rdf[..]) {
            ([train], ..) => Ok(whole(&train.source)),
            ([_, ..], ..) => Ok(Self { triples: parts, kinds, beside }),
            (_, [only], _) | (_, [], [only]) if format.infers => Ok(whole(only)),
            _ => {
                let found =
                    if tables.is_empty() { "none".into() } else { titles(tables.iter().take(10)) };
                let advice =
                    if tables.iter().any(Source::is_sheet) { "; data.sheet names one" } else { "" };
                let expected =
                    "expected tables named train, valid and test, or one table of triples";
                Err(Error::in_file(&data.path, format!("{expected}, but found {found}{advice}")))
            }
        }
    }

    pub fn paths(self) -> Vec<PathBuf> {
        self.triples
            .into_iter()
            .map(|part| part.source)
            .chain(self.kinds)
            .flat_map(|table| table.paths)
            .collect()
    }
}
