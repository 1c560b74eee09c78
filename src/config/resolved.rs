//! The keys that a task has read, with their values: what a run stores, compares and prints.

use super::layers::{Layers, Origin, Source};
use crate::error::{Error, Result};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The order of the sections in a file. Any others follow.
const SECTIONS: [&str; 6] = ["", "data", "task", "model", "loss", "train"];

#[derive(Clone)]
pub struct Resolved {
    pub(super) entries: Vec<Entry>,
    /// Where the user has set each key that they have set.
    pub(super) users: BTreeMap<String, Origin>,
    /// Why its model cannot run in this program, though its settings can be read.
    pub(super) unusable: Option<String>,
    /// The user's config files.
    pub files: Vec<PathBuf>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub name: &'static str,
    about: &'static str,
    /// Null stands for a key that is unset.
    pub value: Value,
    default: Value,
    /// The value as it was given, if it had to be resolved.
    pub written: Option<Value>,
    /// What the key is for, if this model does not use it.
    pub unused_since: Option<String>,
    /// What the key is for, if other keys leave it with no effect.
    pub idle_since: Option<String>,
    pub is_free_on_resume: bool,
}

impl Entry {
    pub fn new(name: &'static str, about: &'static str, default: Value) -> Self {
        Self {
            name,
            about,
            value: default.clone(),
            default,
            written: None,
            unused_since: None,
            idle_since: None,
            is_free_on_resume: false,
        }
    }

    fn section_and_key(&self) -> (&'static str, &'static str) {
        self.name.split_once('.').unwrap_or(("", self.name))
    }
}

/// A key that has no effect on the data at hand.
pub struct Ineffective {
    pub name: String,
    /// Completes "it is for".
    pub purpose: &'static str,
    /// The value that holds whatever the key says, if that is not its default.
    pub fixed: Option<Value>,
}

impl Ineffective {
    /// The shares to hold out, if the data `has_own_split`.
    pub fn fractions(has_own_split: bool) -> impl Iterator<Item = Self> {
        let purpose = "data with no split, and this has its own";
        Self::all(&["data.valid_fraction", "data.test_fraction"], purpose)
            .filter(move |_| has_own_split)
    }

    /// The keys `names`, which are all for one `purpose`.
    pub fn all(names: &[&str], purpose: &'static str) -> impl Iterator<Item = Self> {
        names.iter().map(move |&name| Self { name: name.into(), purpose, fixed: None })
    }
}

impl Resolved {
    pub(super) fn new(layers: &Layers) -> Self {
        let users = layers.settings().filter(|(_, setting)| setting.source == Source::User);
        Self {
            entries: Vec::new(),
            users: users.map(|(name, setting)| (name.into(), setting.origin.clone())).collect(),
            unusable: None,
            files: layers.files.clone(),
        }
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    fn used(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.unused_since.is_none())
    }

    /// The value of the key `name`, which is null if it is unset or another task's.
    pub fn value(&self, name: &str) -> &Value {
        self.entry(name).map_or(&Value::Null, |entry| &entry.value)
    }

    /// Each key that the model uses, with its value.
    pub fn values(&self) -> BTreeMap<&'static str, Value> {
        self.used().map(|entry| (entry.name, entry.value.clone())).collect()
    }

    /// Each key of the task, whether this model uses it or not, with its default.
    pub fn defaults(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.entries.iter().map(|entry| (entry.name, &entry.default))
    }

    /// Fails if the model needs a plug-in that this program lacks.
    pub fn require_usable(&self) -> Result<()> {
        self.unusable.as_ref().map_or(Ok(()), |cause| Err(Error::input(cause)))
    }

    /// Refuses the user's keys that the model does not use. `purpose` tells what another task's key is for.
    pub fn refuse_unused(&self, purpose: impl Fn(&str) -> String) -> Result<()> {
        self.refuse(|name| match self.entry(name) {
            None => Some(purpose(name)),
            Some(entry) => {
                let idle = entry.idle_since.as_ref().filter(|_| entry.value != entry.default);
                entry.unused_since.as_ref().or(idle).cloned()
            }
        })
    }

    /// Refuses those of `keys` by which the user tries to change something. A default is no such try,
    /// nor is a preset's value in a file, so that one which has started as a printed preset suits any data.
    pub fn refuse_ineffective(&self, keys: &[Ineffective]) -> Result<()> {
        self.refuse(|name| {
            let key = keys.iter().find(|key| key.name == name)?;
            let entry = self.entry(name)?;
            let is_idle = entry.value == entry.default
                || Some(&entry.value) == key.fixed.as_ref()
                || self.users[name].folder().is_some()
                    && Layers::is_preset_value(self.value("model.kind"), name, &entry.value);
            (!is_idle).then(|| key.purpose.into())
        })
    }

    /// Refuses each key of the user's for which `purpose` tells what else it is for.
    fn refuse(&self, purpose: impl Fn(&str) -> Option<String>) -> Result<()> {
        let mut refusals = self.users.iter().filter_map(|(name, origin)| {
            let purpose = purpose(name)?;
            Some(origin.error(format!(
                "{name} would have no effect, since it is for {purpose}; remove it"
            )))
        });
        let Some(first) = refusals.next() else { return Ok(()) };
        Err(refusals.fold(first, |all, next| all.followed_by(format!("\n{next}"))))
    }

    /// Each change from `stored` that would make a resumed run a different run.
    pub fn conflicts_with(&self, stored: &Self) -> Vec<String> {
        let conflict = |entry: &Entry| {
            let Entry { name, value, .. } = entry;
            let before = &stored.entry(name)?.value;
            let is_fixed = !entry.is_free_on_resume && entry.unused_since.is_none();
            let [old, new] = [before, value]
                .map(|it| if it.is_null() { "unset".into() } else { it.to_string() });
            (is_fixed && before != value).then(|| format!("{name} was {old} and is now {new}"))
        };
        self.entries.iter().filter_map(conflict).collect()
    }

    /// The file that a run stores.
    pub fn to_toml(&self) -> String {
        self.write(|entry| Some(assignment(entry, &entry.value)? + "\n"))
    }

    /// A file to start from: paths are as they were given, and each key has its comment.
    pub fn to_commented_toml(&self) -> String {
        self.write(|entry| {
            let set = assignment(entry, entry.written.as_ref().unwrap_or(&entry.value));
            let unset = || format!("# {} =", entry.section_and_key().1);
            Some(format!("# {}\n{}\n", entry.about, set.unwrap_or_else(unset)))
        })
    }

    fn write(&self, lines: impl Fn(&Entry) -> Option<String>) -> String {
        let mut sections = BTreeMap::<_, String>::new();
        for entry in self.used() {
            let (section, _) = entry.section_and_key();
            let place = SECTIONS.iter().position(|&known| known == section).unwrap_or(usize::MAX);
            if let Some(lines) = lines(entry) {
                sections.entry((place, section)).or_default().push_str(&lines);
            }
        }
        let section = |((_, name), lines): ((usize, &str), String)| match name {
            "" => lines,
            name => format!("\n[{name}]\n{lines}"),
        };
        sections.into_iter().map(section).collect()
    }
}

/// `KEY = VALUE` within its section, unless the key is unset.
fn assignment(entry: &Entry, value: &Value) -> Option<String> {
    let value = toml::Value::try_from(value).ok()?;
    Some(format!("{} = {value}", entry.section_and_key().1))
}
