//! Reads keys one at a time, and records each.

use super::resolved::{Entry, Resolved};
use super::{Layers, Plugin, Plugins};
use crate::error::{Error, Result};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use std::fmt::Display;
use std::path::{Path, PathBuf};

pub const MAX_BATCH: u64 = 1 << 20;
/// Keeps products of counts within 64 bits.
pub const MAX_COUNT: u64 = 1_000_000_000_000;

/// The reader of one task's settings. A bad value reads as the default, and fails [`Self::finish`].
pub struct Keys<'a> {
    pub(super) layers: &'a Layers,
    plugins: &'a Plugins,
    kind: &'a str,
    resolved: Resolved,
    fault: Option<Error>,
}

impl<'a> Keys<'a> {
    /// A reader for the model `kind`, which is what chose the task.
    pub fn new(layers: &'a Layers, plugins: &'a Plugins, kind: &'a str) -> Self {
        Self { layers, plugins, kind, resolved: Resolved::new(layers), fault: None }
    }

    /// Starts to read the key `name`. `about` is its comment in `graphburn config`.
    pub fn key<T>(&mut self, name: &'static str, default: T, about: &'static str) -> Key<'_, 'a, T>
    where
        T: Clone + Serialize + DeserializeOwned,
    {
        let parsed = self.layers.get(name).map(|setting| {
            let bad = |error: toml::de::Error| {
                setting.origin.error(format!("bad value for {name}: {}", error.message()))
            };
            setting.value.clone().try_into().map_err(bad)
        });
        let value = parsed.unwrap_or_else(|| Ok(default.clone()));
        let entry = Entry::new(name, about, json(&default));
        Key { keys: self, entry, default, value }
    }

    /// The value of `model.kind`.
    pub fn kind(&mut self) -> String {
        self.key("model.kind", self.kind.to_owned(), "The model, which also decides the task.")
            .read()
    }

    /// Reads `model.plugin`. `accept` takes the code of that name, or says why it does not suit.
    pub fn plugin<T>(
        &mut self,
        accept: impl FnOnce(&Plugin) -> Result<T, &'static str>,
    ) -> (Option<String>, Option<T>) {
        let about = "The name of a score function or a layer from your own program.";
        let name: Option<String> = self.key("model.plugin", None, about).read();
        let code = name.as_ref().and_then(|name| {
            let missing = "is not in this program; use the one that has its code";
            let code = self.plugins.get(name).ok_or(missing).and_then(accept);
            let cause = |cause| format!("model.plugin is `{name}`, which {cause}");
            code.map_err(|fault| self.resolved.unusable = Some(cause(fault))).ok()
        });
        (name, code)
    }

    /// Refuses the value of the key `name`, which was read, unless a `rule` across keys `holds`.
    pub fn require(&mut self, name: &str, holds: bool, rule: impl Display) {
        if !holds {
            self.fault.get_or_insert(broken(self.layers, name, rule));
        }
    }

    /// Whether the user has set the key `name`.
    pub fn is_users(&self, name: &str) -> bool {
        self.resolved.users.contains_key(name)
    }

    /// The keys that were read, or the first fault among them.
    pub fn finish(self) -> Result<Resolved> {
        self.fault.map_or(Ok(self.resolved), Err)
    }
}

fn broken(layers: &Layers, name: &str, rule: impl Display) -> Error {
    match layers.get(name) {
        Some(setting) => setting.origin.error(format!("{name} is {}, but {rule}", setting.value)),
        None => Error::input(format!("{name} {rule}")),
    }
}

fn json(value: &impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// One key, on its way to being read.
#[must_use]
pub struct Key<'k, 'a, T> {
    keys: &'k mut Keys<'a>,
    entry: Entry,
    default: T,
    value: Result<T>,
}

impl<T: Serialize> Key<'_, '_, T> {
    /// Unless `is_used`, the key reads as its default, and is refused if the user sets it. `purpose`
    /// completes "it is for".
    pub fn only_if(mut self, is_used: bool, purpose: &str) -> Self {
        if !is_used {
            self.entry.unused_since.get_or_insert(purpose.into());
        }
        self
    }

    /// Unless `has_effect`, the user may set the key to its default alone. It is for keys that wait
    /// for another to be set, and so belong in a config anyway. `purpose` completes "it is for".
    pub fn effective_if(mut self, has_effect: bool, purpose: &str) -> Self {
        if !has_effect {
            self.entry.idle_since = Some(purpose.into());
        }
        self
    }

    /// A run may resume with another value, which does not change what it has learned so far.
    pub fn free_on_resume(mut self) -> Self {
        self.entry.is_free_on_resume = true;
        self
    }

    /// Refuses a value for which `holds` is false. `rule` completes "KEY is VALUE, but".
    pub fn require(mut self, holds: impl FnOnce(&T) -> bool, rule: impl Display) -> Self {
        if self.value.as_ref().is_ok_and(|value| !holds(value)) {
            self.value = Err(broken(self.keys.layers, self.entry.name, rule));
        }
        self
    }

    /// Turns the value as it is written into the one that a run stores, such as a whole path.
    /// `resolve` also gets the folder of the file that set it.
    pub fn resolved(mut self, resolve: impl FnOnce(T, Option<&Path>) -> Result<T>) -> Self {
        let Some(setting) = self.keys.layers.get(self.entry.name) else { return self };
        self.entry.written = self.value.as_ref().ok().map(json);
        self.value = self.value.and_then(|value| resolve(value, setting.origin.folder()));
        let is_storable = |value: &T| serde_json::to_value(value).is_ok();
        self.require(is_storable, "the whole path is not valid Unicode")
    }

    pub fn read(self) -> T {
        let Self { keys, mut entry, default, value } = self;
        let value = match value {
            _ if entry.unused_since.is_some() => default,
            Ok(value) => value,
            Err(fault) => {
                keys.fault.get_or_insert(fault);
                default
            }
        };
        entry.value = json(&value);
        keys.resolved.entries.push(entry);
        value
    }
}

impl Key<'_, '_, Option<PathBuf>> {
    /// Makes the path whole, so that it holds from any folder.
    pub fn whole_path(self) -> Self {
        self.resolved(|path, folder| path.map(|path| whole_path(path, folder)).transpose())
    }
}

/// The path that holds from any folder, for one in a config that lies in `folder`.
pub fn whole_path(path: PathBuf, folder: Option<&Path>) -> Result<PathBuf> {
    absolute(&beside(path, folder))
}

/// A config travels with its data, so a path is looked for in the config's `folder` first.
pub(super) fn beside(path: PathBuf, folder: Option<&Path>) -> PathBuf {
    folder.map(|folder| folder.join(&path)).filter(|path| path.exists()).unwrap_or(path)
}

pub(super) fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|error| Error::in_file(path, error))
}

/// A value that is a number, unless it is unset.
pub trait Number: Serialize {
    fn number(&self) -> Option<f64>;
}

impl Number for f64 {
    fn number(&self) -> Option<f64> {
        Some(*self)
    }
}

impl Number for u64 {
    fn number(&self) -> Option<f64> {
        Some(*self as f64)
    }
}

impl Number for usize {
    fn number(&self) -> Option<f64> {
        Some(*self as f64)
    }
}

impl<T: Number> Number for Option<T> {
    fn number(&self) -> Option<f64> {
        self.as_ref().and_then(T::number)
    }
}

impl<T: Number> Key<'_, '_, T> {
    /// Requires a whole number from 1 to `most`.
    pub fn count(self, most: u64) -> Self {
        let holds = |value: &T| value.number().is_none_or(|n| (1.0..=most as f64).contains(&n));
        self.require(holds, format!("must be from 1 to {most}"))
    }

    pub fn fraction(self) -> Self {
        self.within(0.0..1.0, "of at least 0 and below 1")
    }

    pub fn not_negative(self) -> Self {
        self.within(0.0.., "of at least 0")
    }

    pub fn positive(self) -> Self {
        self.within(f32::MIN_POSITIVE.., "above 0")
    }

    /// The number must also be finite as an `f32`, in which kernels compute.
    fn within(self, range: impl std::ops::RangeBounds<f32>, rule: &str) -> Self {
        let is_within =
            |number: f64| (number as f32).is_finite() && range.contains(&(number as f32));
        self.require(
            |value| value.number().is_none_or(is_within),
            format!("must be a number {rule}"),
        )
    }
}
