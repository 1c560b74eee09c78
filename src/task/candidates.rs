//! What answers are chosen among.

use crate::error::{Error, Result};
use graphburn_data::{Labels, read_labels};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use utoipa::openapi::{ObjectBuilder, OneOfBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

/// What answers are chosen among. Its JSON is `"all"`, `"typed"` or a list of labels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    rename_all = "lowercase",
    expecting = "candidates are \"all\", \"typed\" or a list of labels"
)]
#[non_exhaustive]
pub enum Candidates {
    /// Every entity or node.
    All,
    /// Those of the kinds that the relation joins. Where there are no kinds, those seen at that end of it.
    Typed,
    /// Those in a table, with a label in each row.
    #[serde(skip)]
    File(PathBuf),
    /// Those with these labels.
    #[serde(untagged)]
    Labels(Vec<String>),
}

/// The derive does not know variants that are untagged among others.
impl PartialSchema for Candidates {
    fn schema() -> RefOr<Schema> {
        let words =
            ObjectBuilder::new().schema_type(Type::String).enum_values(Some(["all", "typed"]));
        OneOfBuilder::new().item(words).item(Vec::<String>::schema()).into()
    }
}

impl ToSchema for Candidates {}

/// [`Candidates`] as ids.
#[derive(Clone, PartialEq)]
pub enum Chosen {
    All,
    Typed,
    /// They are distinct, and in order.
    Listed(Vec<u32>),
}

/// A flag's value.
impl From<OsString> for Candidates {
    fn from(value: OsString) -> Self {
        match value.to_str() {
            Some("all") => Self::All,
            Some("typed") => Self::Typed,
            _ => Self::File(value.into()),
        }
    }
}

impl Candidates {
    /// Its ids among `labels`, each of which is a `noun`. Of several kinds that have an id, the `likely` go first.
    pub(crate) fn chosen(
        &self,
        labels: &Labels,
        noun: &str,
        likely: &BTreeSet<u32>,
    ) -> Result<Chosen> {
        let find = |label: &str| labels.find_asked(noun, label, likely);
        let mut ids = match self {
            Self::All => return Ok(Chosen::All),
            Self::Typed => return Ok(Chosen::Typed),
            Self::File(path) if !path.exists() => {
                return Err(Error::in_file(
                    path,
                    "--candidates takes all, typed or a file, and there is no such file",
                ));
            }
            Self::File(path) => read_labels(path, find)?,
            Self::Labels(own) if own.is_empty() => {
                return Err(Error::input("the list of candidates is empty"));
            }
            Self::Labels(own) => own
                .iter()
                .map(|label| find(label))
                .collect::<Result<_, _>>()
                .map_err(Error::input)?,
        };
        ids.sort_unstable();
        ids.dedup();
        Ok(Chosen::Listed(ids))
    }
}

impl Chosen {
    /// The candidates where none are asked for, among these `labels`.
    pub fn usual(labels: &Labels) -> Self {
        if labels.kinds().is_some() { Self::Typed } else { Self::All }
    }

    /// Its ids, if it lists them.
    pub fn listed(&self) -> Option<&[u32]> {
        if let Self::Listed(ids) = self { Some(ids) } else { None }
    }

    /// Its name in JSON.
    pub fn name(&self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Typed => "typed",
            Self::Listed(_) => "listed",
        }
    }

    /// The name of a `rule` that is applied to these candidates.
    pub fn qualify(&self, rule: &str) -> String {
        match self {
            Self::All => rule.into(),
            Self::Typed => format!("{rule}, typed"),
            Self::Listed(ids) => format!("{rule}, among {} listed,", ids.len()),
        }
    }
}
