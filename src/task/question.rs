//! What to ask of a model.

use super::Candidates;
use crate::config::{Config, Keys, Layers, Plugins};
use crate::error::{Error, Result};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use graphburn_data::table::Format;
use graphburn_data::triples::{QuerySet, Split};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use utoipa::ToSchema;

const DEFAULT_TOP: usize = 10;

/// What to ask of a model of any task. Its fields are the flags of `graphburn predict`, and its JSON
/// has all that name no file. With no field set, a network answers for all of its data.
///
/// ```
/// # use graphburn::Question;
/// let question = Question { head: Some("aspirin".into()), relation: Some("treats".into()), ..Question::default() };
/// let json = r#"{"head": "aspirin", "relation": "treats"}"#;
/// assert_eq!(serde_json::from_str::<Question>(json).unwrap(), question);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[schema(
    description = "What to ask. The fields are the flags of `graphburn predict` that name no file."
)]
pub struct Question {
    /// Predict tails for this head, items for this user, or the links, label or next value of this node
    #[arg(long, visible_aliases = ["user", "id"], value_name = "LABEL", allow_hyphen_values = true)]
    #[serde(alias = "user", alias = "id")]
    pub head: Option<String>,
    /// Predict heads for this tail; with --head too, score that triple
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub tail: Option<String>,
    /// The relation between them
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub relation: Option<String>,
    /// A table of head, relation and tail, with `?` or nothing for the end to predict; or of pairs of nodes
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    pub queries: Option<PathBuf>,
    /// A table of whole triples to score
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    pub score: Option<PathBuf>,
    /// How either table is laid out, as `KEY=VALUE`
    #[arg(
        long,
        value_name = "KEY=VALUE",
        help = "Say how either table, or else --data, is laid out, such as data.columns=[3,2,1]"
    )]
    #[serde(skip)]
    pub set: Vec<String>,
    /// Whole triples to score, each as its head, relation and tail
    #[arg(skip)]
    pub triples: Vec<[String; 3]>,
    /// List the entities or items whose embeddings are nearest to this one's
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub near: Option<String>,
    /// Answer the queries of a split
    #[arg(long, value_parser = PossibleValuesParser::new(QuerySet::NAMES))]
    pub split: Option<String>,
    /// What to choose among: all, typed, or a table of labels (by default typed, where the data has kinds)
    #[arg(long, value_name = "all|typed|FILE")]
    pub candidates: Option<Candidates>,
    /// Answers for each query
    #[arg(long, value_name = "K", default_value_t = DEFAULT_TOP, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    #[schema(minimum = 1)]
    pub top: usize,
    /// Also give answers that the data already holds
    #[arg(long)]
    #[serde(alias = "include-known")]
    pub include_known: bool,
    /// Give each answer's best paths, for runs of paths.toml and ultra.toml
    #[arg(long)]
    pub explain: bool,
}

impl Default for Question {
    fn default() -> Self {
        Self {
            head: None,
            tail: None,
            relation: None,
            queries: None,
            score: None,
            set: Vec::new(),
            triples: Vec::new(),
            near: None,
            split: None,
            candidates: None,
            top: DEFAULT_TOP,
            include_known: false,
            explain: false,
        }
    }
}

impl Question {
    const ONE_QUERY: [&str; 3] = ["--head", "--tail", "--relation"];

    /// The flags of the fields that say what is asked, and that are set.
    fn subjects(&self) -> impl Iterator<Item = &'static str> {
        let fields = [
            ("--relation", self.relation.is_some()),
            ("--head", self.head.is_some()),
            ("--tail", self.tail.is_some()),
            ("--queries", self.queries.is_some()),
            ("--score", self.score.is_some()),
            ("triples", !self.triples.is_empty()),
            ("--near", self.near.is_some()),
            ("--split", self.split.is_some()),
        ];
        fields.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag))
    }

    /// Refuses a question that no task could answer.
    pub(crate) fn check(&self) -> Result<()> {
        if self.top == 0 {
            return Err(Error::input("--top must be at least 1"));
        }
        if self.explain && self.near.is_some() {
            return Err(Error::input("--explain cannot be used with --near"));
        }
        if !self.set.is_empty() && self.tables().next().is_none() {
            return Err(Error::input(
                "`set` describes the table of `queries` or `score`, and there is none",
            ));
        }
        let subjects = Vec::from_iter(self.subjects());
        match subjects[..] {
            [first, .., last] if !Self::ONE_QUERY.contains(&last) => {
                Err(Error::input(format!("{first} cannot be used with {last}")))
            }
            _ => Ok(()),
        }
    }

    /// Whether it asks for the best answers of one query, and so can be scored together with others.
    pub(crate) fn is_one_query(&self) -> bool {
        self.head.is_some() != self.tail.is_some()
            && self.subjects().all(|flag| Self::ONE_QUERY.contains(&flag))
            && matches!(self.candidates, None | Some(Candidates::All | Candidates::Typed))
            && !self.explain
    }

    /// Whether both are [one query](Self::is_one_query), and ask for its answers in the same way.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.is_one_query()
            && other.is_one_query()
            && self.top == other.top
            && self.include_known == other.include_known
            && self.candidates == other.candidates
    }

    /// Refuses a question about anything but the `accepted` flags.
    pub(crate) fn accept_only(&self, accepted: &[&str]) -> Result<()> {
        let candidates = self.candidates.as_ref().map(|_| "--candidates");
        match self.subjects().chain(candidates).find(|flag| !accepted.contains(flag)) {
            Some(flag) => Err(Error::input(format!(
                "this run takes no {flag}; `predict RUN --out FILE.csv` answers for all of its data, or for --data"
            ))),
            None => Ok(()),
        }
    }

    /// Refuses candidates for a question that chooses nothing.
    pub(crate) fn refuse_candidates(&self) -> Result<()> {
        match self.candidates {
            Some(_) => Err(Error::input(
                "--candidates is for answers that are chosen, and these are only scored",
            )),
            None => Ok(()),
        }
    }

    /// All files that it names.
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let listed =
            if let Some(Candidates::File(path)) = &self.candidates { Some(path) } else { None };
        self.tables().chain(listed)
    }

    /// The split that it names, if it names one.
    pub(crate) fn named_split(&self) -> Result<Option<Split>> {
        let named = |name: &String| {
            Split::named(name).ok_or_else(|| Error::input(format!("this run has no split {name}")))
        };
        self.split.as_ref().map(named).transpose()
    }

    /// The tables that it asks about.
    pub(crate) fn tables(&self) -> impl Iterator<Item = &PathBuf> {
        self.queries.iter().chain(&self.score)
    }

    /// How to read its tables, for a run with this config.
    pub(crate) fn format(&self, run: &Config) -> Result<Format> {
        let mut layers = Layers::default();
        layers.layout(&self.set)?;
        let plugins = Plugins::new();
        let mut keys = Keys::new(&layers, &plugins, &run.kind);
        let given = Config::read(&mut keys).data.format;
        keys.finish()?;
        Ok(Format {
            familiar_columns: run.data.format.columns.clone().unwrap_or_default(),
            ..given
        })
    }
}
