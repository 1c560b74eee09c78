//! The `data` keys that say how tables are laid out, and what their cells mean.

use super::{Ineffective, Keys, OneOrMore};
use graphburn_data::table::{Column, Format};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The keys that only a user's own tables can need.
const OF_TABLES: [&str; 11] = [
    "data.sheet",
    "data.missing",
    "data.decimal",
    "data.date_order",
    "data.time",
    "data.time_unit",
    "data.split_by",
    "data.bipartite",
    "data.types",
    "data.numeric",
    "data.gaps",
];

/// A cell's text, which TOML's `1` or `true` leaves without its quotes.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Word(pub String);

impl TryFrom<toml::Value> for Word {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        match value {
            toml::Value::String(text) => Ok(Self(text)),
            toml::Value::Array(_) | toml::Value::Table(_) => Err("expected one value"),
            other => Ok(Self(other.to_string())),
        }
    }
}

/// A key that is unset by default. It is free on resume, since data is compared by its content.
fn unset<T>(keys: &mut Keys, name: &'static str, about: &'static str) -> Option<T>
where
    T: Serialize + DeserializeOwned + Clone,
{
    keys.key(name, None, about).free_on_resume().read()
}

pub(super) fn read_format(keys: &mut Keys) -> Format {
    let about_split = "The column of an example's split, or \"none\". Unset, it is detected.";
    let about_split_by = "What is held out of data with no split: random, or time for the latest.";
    let about_infer =
        "Whether values have a say in what a column is. If not, only names and places do.";
    let missing: Option<OneOrMore<Word>> = unset(
        keys,
        "data.missing",
        "The cells that mean no value, in place of NA, null and their like.",
    );
    Format {
        separator: unset(
            keys,
            "data.separator",
            "tab, comma, semicolon, pipe or space. Unset, it is detected.",
        ),
        header: unset(
            keys,
            "data.header",
            "Whether a row names the columns. Unset, it is detected.",
        ),
        skip_rows: keys
            .key("data.skip_rows", 0, "Lines to ignore at the top of each file.")
            .free_on_resume()
            .read(),
        sheet: unset(keys, "data.sheet", "The one sheet of a workbook to read."),
        columns: unset(
            keys,
            "data.columns",
            "The columns of a triple, an edge or an event. Unset, they are detected.",
        ),
        bipartite: unset(
            keys,
            "data.bipartite",
            "Whether an edge's ends are two kinds of node, each with its own ids. Unset, it is detected.",
        ),
        missing: missing.map(|words| words.0.into_iter().map(|Word(word)| word).collect()),
        decimal: unset(
            keys,
            "data.decimal",
            "The mark before a fraction: point or comma. Unset, it is detected.",
        ),
        date_order: unset(
            keys,
            "data.date_order",
            "day-first, month-first or year-first, for dates such as 01/02/24.",
        ),
        time: unset(
            keys,
            "data.time",
            "The column of a row's time, or \"none\". Unset, it is detected.",
        ),
        time_unit: unset(
            keys,
            "data.time_unit",
            "seconds, milliseconds, microseconds or nanoseconds. Unset, it is detected.",
        ),
        split: keys.key("data.split", None, about_split).read(),
        split_by: keys.key("data.split_by", None, about_split_by).read(),
        infers: keys.key("data.infer", true, about_infer).read(),
        ..Format::default()
    }
}

/// Reads `data.weight`, for a task whose edges can have weights.
pub fn read_weight(keys: &mut Keys) -> Option<Column> {
    unset(
        keys,
        "data.weight",
        "The column of an edge's weight, or \"none\". Unset, it is one named weight.",
    )
}

pub fn read_directed(keys: &mut Keys) -> Option<bool> {
    let about = "Whether an edge leads only from its source to its target. Unset, it does if the file says so.";
    keys.key("data.directed", None, about).read()
}

pub fn read_truth(keys: &mut Keys, format: &Format) -> Option<Column> {
    let about =
        "The column that says which rows are true, or \"none\". With no column, it is detected.";
    let OneOrMore(mut columns) = keys
        .key("data.label", OneOrMore::default(), about)
        .only_if(format.infers, "tables that are read with data.infer")
        .require(
            |columns| columns.0.len() <= 1,
            "must be one column, which says whether a row is true",
        )
        .free_on_resume()
        .read();
    columns.pop()
}

impl Ineffective {
    /// The keys of tables and these `others`, unless the data `is_of_tables`.
    pub fn table_keys(is_of_tables: bool, others: &[&str]) -> Vec<Self> {
        let names = [&OF_TABLES, others].concat();
        Self::all(&names, "tables of your own, and this data has none")
            .filter(|_| !is_of_tables)
            .collect()
    }
}
