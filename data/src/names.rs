//! What people call the things that data knows by labels, such as Paris for `Q90`.

use crate::table::{Format, Schema, Sheet};
use crate::{Error, nearest};
use foldhash::HashMap;
use std::path::Path;

const NAMES: Schema<2> = Schema {
    fields: [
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
    /// Reads rows of a label and its name.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let sheet = Sheet::read(path, &NAMES, &Format::default())?;
        let [labels, names] = match sheet.keys[..] {
            [labels, names] if labels != names => [labels, names],
            _ => [0, 1],
        };
        let mut all = Self::default();
        for row in (0..sheet.len()).filter(|&row| !sheet.cell(row, names).is_empty()) {
            let label = &*sheet.id(row, labels, None)?;
            let name = sheet.cell(row, names);
            match all.names.insert(label.into(), name.into()) {
                None => {
                    all.labels.entry(name.to_lowercase().into()).or_default().push(label.into())
                }
                Some(earlier) if *earlier == *name => {}
                Some(earlier) => {
                    return Err(sheet.error(row, format!("`{label}` is already named `{earlier}`")));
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
        self.names.get(label).map_or(label, AsRef::as_ref)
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
