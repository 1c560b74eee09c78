//! What people call the things that data knows by labels, such as Paris for `Q90`.

use crate::roles::names::{key_stem, singular};
use crate::table::{Format, Schema, Source, plain};
use crate::{Error, Labels, Namespace, nearest};
use foldhash::HashMap;
use std::path::Path;

const NAMES: Schema = Schema {
    fields: &[
        &["id", "entity", "node", "key", "code", "label"],
        &["name", "title", "label", "text"],
    ],
    required: 1,
    is_open: true,
};

/// The name of each of some labels. Several may share one.
#[derive(Debug, Default)]
pub struct Names {
    names: HashMap<Box<str>, Box<str>>,
    /// The labels of each name in lower case.
    labels: HashMap<Box<str>, Vec<Box<str>>>,
}

impl Names {
    /// Reads rows of a label and its name. If one of `known` has kinds with their own ids, the header
    /// or the file's name may say of which kind the ids are.
    pub fn read(path: &Path, known: &[&Labels]) -> Result<Self, Error> {
        let mut table = Source::at(path).read(&NAMES, &Format::default())?;
        table.drop_index(2);
        let [labels, names] = match NAMES.named(&table).as_deref() {
            Some(&[Some(labels), Some(names)]) if labels != names => [labels, names],
            _ => [0, 1],
        };
        let hints = [
            key_stem(table.columns.get(labels).map_or("", |it| &it.name)).unwrap_or_default(),
            table.stem.clone(),
        ];
        let is_meant = |kind: &&String| {
            hints.iter().any(|hint| singular(&plain(hint)) == singular(&plain(kind)))
        };
        let kinds = known
            .iter()
            .filter_map(|labels| labels.kinds())
            .find(|kinds| kinds.namespace == Namespace::PerKind);
        let prefix = kinds
            .and_then(|kinds| kinds.names.iter().find(is_meant))
            .map(|kind| format!("{kind}:"));
        let mut all = Self::default();
        let ids = if table.columns.len() > 1 { Some(table.ids(labels)?) } else { None };
        for (ids, row) in ids.iter().flat_map(|ids| (0..table.len()).map(move |row| (ids, row))) {
            let name = &*table.cell(row, names);
            if name.is_empty() {
                continue;
            }
            let label = &*(prefix.clone().unwrap_or_default() + ids.get(row)?);
            match all.names.insert(label.into(), name.into()) {
                None => {
                    all.labels.entry(name.to_lowercase().into()).or_default().push(label.into())
                }
                Some(earlier) if *earlier == *name => {}
                Some(earlier) => {
                    return Err(table.error(row, format!("`{label}` is already named `{earlier}`")));
                }
            }
        }
        match all.names.is_empty() {
            true => Err(Error::in_file(path, "expected rows of a label and its name")),
            false => Ok(all),
        }
    }

    /// The name of `label`, or else the label itself.
    pub fn of<'a>(&'a self, label: &'a str) -> &'a str {
        self.get(label).unwrap_or(label)
    }

    pub(crate) fn get(&self, label: &str) -> Option<&str> {
        self.names.get(label).map(AsRef::as_ref)
    }

    /// Each label with its name, in no order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.names.iter().map(|(label, name)| (&**label, &**name))
    }

    /// Whether `label` has one.
    pub fn has(&self, label: &str) -> bool {
        self.names.contains_key(label)
    }

    /// The one label with this name among those that `is_known` accepts, or else a message. Letter
    /// case counts only where it decides.
    pub(crate) fn find(
        &self,
        kind: &str,
        name: &str,
        is_known: impl Fn(&str) -> bool,
    ) -> Result<&str, String> {
        let namesakes = self.labels.get(&*name.to_lowercase()).into_iter().flatten();
        let known = namesakes.map(AsRef::as_ref).filter(|label| is_known(label));
        let (exact, others): (Vec<_>, Vec<_>) = known.partition(|label| self.of(label) == name);
        match &(if exact.is_empty() { others } else { exact })[..] {
            [label] => Ok(label),
            [] => {
                let named = self.names.iter().filter(|(label, _)| is_known(label));
                let spellings = nearest(name, named.map(|(_, name)| &**name), 3).join("`, `");
                Err(format!("unknown {kind} `{name}`; the nearest names are `{spellings}`"))
            }
            labels => Err(format!(
                "`{name}` is the name of `{}`; give one of those labels",
                labels[..labels.len().min(10)].join("`, `")
            )),
        }
    }
}
