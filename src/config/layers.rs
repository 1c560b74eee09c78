//! Gathers settings from presets, files and flags, and remembers where each was set.

use super::{FRAMES, presets, space};
use crate::error::{Error, Result};
use graphburn_data::nearest;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};
use toml::de::DeTable;
use toml::{Table, Value};

const MAX_BYTES: u64 = 1 << 20;
const INFER: &str = "data.infer";
pub const LIMITS: [&str; 4] =
    ["train.epochs", "train.unvalidated_epochs", "train.steps", "train.max_minutes"];

/// Settings, of which a later one replaces an earlier one.
#[derive(Clone, Default)]
pub struct Layers {
    settings: BTreeMap<String, Setting>,
    /// The sections that files have opened and left empty.
    empty_sections: Vec<(String, Origin)>,
    /// The files being read, outermost first.
    open_files: Vec<PathBuf>,
    /// The user's files that were read.
    pub(super) files: Vec<PathBuf>,
    /// The keys that `graphburn tune` should search, with their values.
    pub space: BTreeMap<String, space::Given>,
}

#[derive(Clone)]
pub(super) struct Setting {
    pub value: Value,
    pub origin: Origin,
    pub source: Source,
}

/// Who has chosen a value. Only a user's must have an effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Preset,
    /// The config that a run has stored.
    Run,
    User,
}

/// Where a value was set.
#[derive(Clone)]
pub(super) enum Origin {
    Flag(String),
    File { path: PathBuf, line: u64 },
    Preset { name: PathBuf, line: u64 },
}

impl Origin {
    pub fn error(&self, cause: impl Display) -> Error {
        match self {
            Self::Flag(flag) => Error::input(format!("{flag}: {cause}")),
            Self::File { path, line } | Self::Preset { name: path, line } => {
                graphburn_data::Error::at_line(path, *line, cause).into()
            }
        }
    }

    /// The folder of its file, if it is in one.
    pub fn folder(&self) -> Option<&Path> {
        if let Self::File { path, .. } = self { path.parent() } else { None }
    }
}

impl Layers {
    /// The resolved config that a run has stored at `path`.
    pub fn stored(path: &Path) -> Result<Self> {
        let mut layers = Self::default();
        layers.text(&read(path)?, Source::Run, |line| Origin::File { path: path.into(), line })?;
        // There `sample` is never a folder, since a folder's path would be whole.
        if layers
            .get("data.path")
            .is_some_and(|path| path.value.as_str() == Some(super::data::SAMPLE))
        {
            layers.settings.remove("data.path");
        }
        // A run's frames move with it.
        for key in ["data.path", "data.names"] {
            let Some(Setting { value: Value::String(stored), .. }) = layers.settings.get_mut(key)
            else {
                continue;
            };
            let within =
                PathBuf::from_iter(Path::new(stored).iter().skip_while(|name| *name != FRAMES));
            if within.starts_with(FRAMES) && path.with_file_name(&within).exists() {
                *stored = within.to_string_lossy().into();
            }
        }
        // A run that was stored without this key has read its tables by names and places alone.
        let origin = Origin::File { path: path.into(), line: 1 };
        layers.settings.entry(INFER.into()).or_insert(Setting {
            value: false.into(),
            origin,
            source: Source::Run,
        });
        Ok(layers)
    }

    pub(super) fn get(&self, key: &str) -> Option<&Setting> {
        self.settings.get(key)
    }

    pub(super) fn settings(&self) -> impl Iterator<Item = (&str, &Setting)> {
        self.settings.iter().map(|(key, setting)| (key.as_str(), setting))
    }

    /// The one of `kinds` that `model.kind` names, if it is set.
    pub fn kind<'k>(&self, kinds: &[&'k str]) -> Result<Option<&'k str>> {
        let Some(Setting { value, origin, .. }) = self.get("model.kind") else { return Ok(None) };
        let unknown = || {
            let kinds = kinds.join("`, `");
            origin.error(format!(
                "bad value for model.kind: found {value}, expected one of `{kinds}`"
            ))
        };
        kinds
            .iter()
            .find(|&&kind| value.as_str() == Some(kind))
            .copied()
            .map(Some)
            .ok_or_else(unknown)
    }

    /// Refuses any key that is not among `known`, and names the nearest that is.
    pub fn refuse_unknown(&self, known: &BTreeSet<&str>) -> Result<()> {
        let is_section = |name: &str| known.iter().any(|key| key.starts_with(&format!("{name}.")));
        let sections =
            self.empty_sections.iter().filter(|(name, _)| !is_section(name) && name != "tune");
        let sections = sections.map(|(name, origin)| (name.as_str(), origin));
        let keys = self.settings().map(|(key, setting)| (key, &setting.origin));
        let searched = self.space.iter().map(|(key, given)| (key.as_str(), &given.origin));
        let mut unknown =
            keys.chain(searched).filter(|(key, _)| !known.contains(key)).chain(sections);
        let Some((key, origin)) = unknown.next() else { return Ok(()) };
        let nearest = nearest_key(key, known.iter().copied().chain(["extends"]));
        Err(origin.error(format!("unknown key `{key}`; the nearest valid key is `{nearest}`")))
    }

    /// These layers with the settings of `later` over them.
    pub fn overlaid(mut self, later: Self) -> Self {
        later.settings.into_iter().for_each(|(key, setting)| self.set(&key, setting));
        self.space.extend(later.space);
        self
    }

    /// These layers for a run that resumes. Unless the user says otherwise, it reads its tables as it has
    /// `stored`, and keeps the recipe that its preset had when it began.
    pub fn resuming(mut self, stored: &Self) -> Self {
        for key in [
            "loss.group_size",
            "loss.l3_roles",
            "model.init_angle",
            "model.tabular",
            "train.epsilon",
        ] {
            if self.get(key).is_some_and(|setting| setting.source == Source::Preset) {
                self.settings.remove(key);
                self.settings.extend(stored.get(key).map(|setting| (key.into(), setting.clone())));
            }
        }
        for key in [INFER, "data.directed"] {
            if let Some(setting) = stored.get(key).filter(|setting| setting.value == false.into()) {
                self.settings.entry(key.into()).or_insert(setting.clone());
            }
        }
        self
    }

    /// Whether a preset for the model `kind` sets `key` to `value`.
    pub(super) fn is_preset_value(
        kind: &serde_json::Value,
        key: &str,
        value: &serde_json::Value,
    ) -> bool {
        presets::names().iter().any(|name| {
            let mut preset = Self::default();
            let has = |preset: &Self, key, value: &serde_json::Value| {
                preset.get(key).is_some_and(|own| json!(own.value) == *value)
            };
            preset.extend(name.as_ref(), None, &Origin::Flag(name.clone())).is_ok()
                && has(&preset, "model.kind", kind)
                && has(&preset, key, value)
        })
    }

    /// Unsets `key`, if its value is a run's and not the user's own.
    pub fn disinherit(&mut self, key: &str) {
        if self.get(key).is_some_and(|setting| setting.source == Source::Run) {
            self.settings.remove(key);
        }
    }

    /// Adds the file at `path` if it exists, else the preset of that name.
    pub fn file_or_preset(&mut self, path: &Path) -> Result<&mut Self> {
        self.extend(path, Some(Path::new("")), &Origin::Flag("--config".into()))?;
        Ok(self)
    }

    /// Adds flags of the form `KEY=VALUE`. A value that is not valid TOML is taken as text.
    pub fn assignments(
        &mut self,
        assignments: &[impl AsRef<str>],
        source: Source,
    ) -> Result<&mut Self> {
        for assignment in assignments.iter().map(AsRef::as_ref) {
            let origin = Origin::Flag(format!("--set {assignment}"));
            let Some((key, text)) = assignment.split_once('=') else {
                return Err(origin.error("expected KEY=VALUE, such as model.dim=128"));
            };
            let value = text.trim().parse().unwrap_or_else(|_| text.into());
            self.set(key.trim(), Setting { value, origin, source });
        }
        Ok(self)
    }

    /// Adds flags of the form `KEY=VALUE` that may only say how a table is laid out.
    pub fn layout(&mut self, assignments: &[String]) -> Result<&mut Self> {
        const KEYS: [&str; 11] = [
            "data.separator",
            "data.header",
            "data.skip_rows",
            "data.columns",
            "data.sheet",
            "data.missing",
            "data.decimal",
            "data.date_order",
            "data.time",
            "data.time_unit",
            "data.bipartite",
        ];
        let is_other = |set: &&String| !KEYS.contains(&set.split('=').next().unwrap_or(set).trim());
        match assignments.iter().find(is_other) {
            Some(other) => Err(Error::input(format!(
                "--set {other}: a trained run takes only {}",
                KEYS.join(", ")
            ))),
            None => self.assignments(assignments, Source::User),
        }
    }

    /// Adds the flag `--data`, if it was given.
    pub fn data(&mut self, path: Option<&Path>) -> Result<&mut Self> {
        self.path("data.path", "--data", path)
    }

    /// Adds a `flag` that stands for a key, if it was given.
    pub fn path(&mut self, key: &str, flag: &str, path: Option<&Path>) -> Result<&mut Self> {
        if let Some(path) = path {
            let text = path
                .to_str()
                .ok_or_else(|| Error::in_file(path, "the path is not valid Unicode"))?;
            let origin = Origin::Flag(flag.into());
            self.set(key, Setting { value: text.into(), origin, source: Source::User });
        }
        Ok(self)
    }

    /// Adds `name`: a file in `folder` if there is one, else a preset. A preset has no folder.
    fn extend(&mut self, name: &Path, folder: Option<&Path>, origin: &Origin) -> Result<()> {
        let file = folder.map(|folder| folder.join(name));
        let file = file.filter(|file| file.exists() && !file.is_dir());
        let identity =
            file.as_ref().map(|file| file.canonicalize().unwrap_or_else(|_| file.clone()));
        // So a `transe.toml` of one's own may extend the preset `transe.toml`.
        let is_open = identity.as_ref().is_some_and(|identity| self.open_files.contains(identity));
        if let Some((file, identity)) = file.zip(identity).filter(|_| !is_open) {
            self.files.push(identity.clone());
            self.open_files.push(identity);
            let text = read(&file)?;
            self.text(&text, source_of(&file, &text), |line| Origin::File {
                path: file.clone(),
                line,
            })?;
            self.open_files.pop();
            Ok(())
        } else if let Some(text) = presets::text(name) {
            self.text(text, Source::Preset, |line| Origin::Preset { name: name.into(), line })
        } else if is_open {
            Err(origin.error(format!("{} extends itself", name.display())))
        } else {
            let presets = presets::names().join(", ");
            let name = name.display();
            Err(origin.error(format!("{name} is neither a file nor one of the presets: {presets}")))
        }
    }

    fn text(&mut self, text: &str, source: Source, at_line: impl Fn(u64) -> Origin) -> Result<()> {
        let origin = |offset: usize| {
            at_line(text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u64 + 1)
        };
        let syntax = |error: toml::de::Error| {
            origin(error.span().map_or(0, |span| span.start)).error(error.message())
        };
        let spans = DeTable::parse(text).map_err(syntax)?;
        let values = text.parse::<Table>().map_err(syntax)?;
        let mut entries = Vec::new();
        for (key, spanned) in spans.get_ref() {
            let name = key.get_ref().as_ref();
            match spanned.get_ref().as_table() {
                Some(section) if section.is_empty() => {
                    self.empty_sections.push((name.into(), origin(key.span().start)));
                }
                Some(section) => entries.extend(section.keys().map(|key| {
                    let own = key.get_ref().as_ref();
                    (key.span().start, format!("{name}.{own}"), values[name][own].clone())
                })),
                None => entries.push((key.span().start, name.into(), values[name].clone())),
            }
        }
        entries.sort_by_key(|(offset, key, _)| (key != "extends", *offset));
        for (offset, key, value) in entries {
            let origin = origin(offset);
            match (key.as_str(), value.as_str()) {
                ("extends", Some(base)) => {
                    self.extend(Path::new(base), origin.folder(), &origin)?
                }
                ("extends", None) => {
                    return Err(origin.error("extends must be a file's name in quotes"));
                }
                _ => self.set(&key, Setting { value, origin, source }),
            }
        }
        Ok(())
    }

    pub(super) fn set(&mut self, key: &str, setting: Setting) {
        if let Some(key) = key.strip_prefix(space::SECTION) {
            return self.search(key, setting.value, setting.origin);
        }
        if setting.source == Source::User && LIMITS.contains(&key) {
            // A limit that a run has already is being moved, and its others may be the user's too.
            let is_moved = self.get(key).is_some_and(|earlier| earlier.source == Source::Run);
            self.settings.retain(|key, earlier| match earlier.source {
                _ if !LIMITS.contains(&key.as_str()) => true,
                Source::Preset => false,
                Source::Run => is_moved && key != "train.unvalidated_epochs",
                Source::User => true,
            });
        }
        self.settings.insert(key.into(), setting);
    }
}

/// Who has chosen the values of a file: a run's own config and a preset's copy are not the user's.
fn source_of(file: &Path, text: &str) -> Source {
    if file.ends_with("config.toml") && file.with_file_name("run.json").exists() {
        Source::Run
    } else if presets::has_text(text) {
        Source::Preset
    } else {
        Source::User
    }
}

/// The right name in the wrong section is nearer than any other spelling.
fn nearest_key<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> &'a str {
    let (namesakes, others): (Vec<_>, _) =
        known.partition(|known| known.rsplit('.').next() == key.rsplit('.').next());
    nearest(key, if namesakes.is_empty() { others } else { namesakes }, 1)[0]
}

fn read(path: &Path) -> Result<String> {
    let mut text = String::new();
    let len = std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text));
    if len.map_err(|error| Error::in_file(path, error))? as u64 > MAX_BYTES {
        return Err(Error::in_file(path, "the config is larger than the limit of 1 MiB"));
    }
    Ok(text)
}
