//! The keys of every model of triples.

use super::{source, store};
use crate::config::{Config, Keys, MAX_COUNT, OneOrMore, Word, read_truth};
use crate::error::{Error, Result};
use crate::run::Run;
use crate::task::Summary;
use graphburn_data::table::Column;
use graphburn_data::triples::{Focus, Graph, Inspection, Side};
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct TripleSettings {
    pub config: Config,
    pub features: Option<PathBuf>,
    /// The column that says which rows are facts.
    pub truth: Option<Column>,
    /// The table of the entities' kinds.
    pub kinds: Option<PathBuf>,
    /// The labels of the relations that the user asks about, or none for all.
    pub relations: Vec<String>,
    pub side: Side,
    /// The most triples that a validation ranks.
    pub max_triples: usize,
}

/// Whether a model has use for features of the entities.
#[derive(Clone, Copy)]
pub enum Features {
    Read,
    Unread,
}

impl TripleSettings {
    pub fn read(keys: &mut Keys, config: Config, features: Features) -> Self {
        let about_relations =
            "The relations that you ask about, which pick the model and head its results.";
        let relations =
            keys.key("task.relations", OneOrMore::<Word>::default(), about_relations).read();
        Self {
            relations: relations.0.into_iter().map(|Word(label)| label).collect(),
            side: keys
                .key(
                    "task.side",
                    Side::Both,
                    "The end of those that you ask for: head, tail or both.",
                )
                .read(),
            features: match features {
                Features::Read => config.data.read_features(keys),
                Features::Unread => Some("none".into()),
            },
            truth: read_truth(keys, &config.data.format),
            kinds: config.data.read_file_name(
                keys,
                "data.types",
                "The table of each entity's kind, or \"none\". Unset, it is detected.",
            ),
            max_triples: keys
                .key(
                    "eval.max_triples",
                    5000,
                    "The most triples that a validation during training ranks.",
                )
                .count(MAX_COUNT)
                .read(),
            config,
        }
    }

    /// The queries of `graph` that the user asks about.
    pub fn focus(&self, graph: &Graph) -> Result<Focus> {
        let fault =
            |cause| Error::in_file(&self.config.data.path, format!("task.relations: {cause}"));
        Focus::new(graph, &self.relations, self.side).map_err(fault)
    }

    pub fn refuses_features(&self) -> bool {
        self.features.as_deref() == Some(Path::new("none"))
    }

    pub fn without_features(self) -> Self {
        Self { features: Some("none".into()), ..self }
    }

    /// Whether `run` holds its triples.
    pub fn has_copy(run: &Run) -> bool {
        store::FILES.iter().all(|name| run.folder().join(name).exists())
    }

    /// The stored keys that do not suit the data: a file for each split needs no column of splits.
    pub fn stale_keys(&self) -> Vec<&'static str> {
        let data = &self.config.data;
        let has_split_files = Graph::has_split_files(&data.location(), &data.format);
        if has_split_files { vec!["data.split", "data.split_by"] } else { Vec::new() }
    }

    /// Counts the triples.
    pub fn inspect(&self) -> Result<Summary> {
        let inspection = Inspection::of(&source::read(self)?);
        inspection.warn();
        Ok(Summary::of(&inspection))
    }
}
