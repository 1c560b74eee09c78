//! Builds a config from presets, files and flags, and remembers where each value was set.

use super::Config;
use crate::error::{Error, Result};
use graphburn_data::{Features, fetch::DataSet, nearest};
use include_dir::{Dir, include_dir};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use toml::de::DeTable;
use toml::{Table, Value};

static PRESETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/configs");
const MAX_BYTES: u64 = 1 << 20;
const PATHS: [&str; 4] = ["data.path", "data.features", "data.names", "train.init_from"];

/// Settings, of which a later one replaces an earlier one.
#[derive(Default)]
pub struct Layers {
    /// Each key's value and origin, such as `my.toml:7`.
    settings: BTreeMap<String, (Value, String)>,
    /// The files being read, outermost first.
    open_files: Vec<PathBuf>,
    /// The user's files that were read.
    files: Vec<PathBuf>,
    /// The keys that still have the value which a run has stored.
    inherited: BTreeSet<String>,
}

impl Layers {
    /// The resolved config that a run has stored at `path`.
    pub fn stored(path: &Path) -> Result<Self> {
        let mut layers = Self::default();
        let text = read(path)?;
        layers.text(&text, &path.display().to_string(), path.parent())?;
        // There `sample` is never a folder, since a folder's path would be whole.
        if toml::from_str::<Config>(&text).is_ok_and(|config| config.data.is_sample()) {
            layers.settings.remove("data.path");
        }
        layers.inherited = layers.settings.keys().cloned().collect();
        Ok(layers)
    }

    /// Unsets `key`, if its value is a run's and not the user's own.
    pub fn disinherit(&mut self, key: &str) {
        if self.inherited.remove(key) {
            self.settings.remove(key);
        }
    }

    /// Adds the file at `path` if it exists, else the preset of that name.
    pub fn file_or_preset(&mut self, path: &Path) -> Result<&mut Self> {
        self.extend(path, Some(Path::new("")), "--config")?;
        Ok(self)
    }

    /// Adds flags of the form `KEY=VALUE`. A value that is not valid TOML is taken as text.
    pub fn assignments(&mut self, assignments: &[impl AsRef<str>]) -> Result<&mut Self> {
        for assignment in assignments.iter().map(AsRef::as_ref) {
            let origin = format!("--set {assignment}");
            let Some((key, text)) = assignment.split_once('=') else {
                return Err(Error::Input(format!(
                    "{origin}: expected KEY=VALUE, such as model.dim=128"
                )));
            };
            self.set(key.trim(), text.trim().parse().unwrap_or_else(|_| text.into()), origin)?;
            if key.trim() == "data.edges" {
                self.imply_data(Path::new(""));
            }
        }
        Ok(self)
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
            self.set(key, text.into(), flag.into())?;
        }
        Ok(self)
    }

    /// The checked config. Its paths are absolute, so that they hold from any folder.
    pub fn resolve(&self) -> Result<Config> {
        let values = self.settings.iter().map(|(key, (value, _))| (key.as_str(), value));
        let mut config = typed(values).map_err(|error| Error::Input(error.message().into()))?;
        config.check().map_err(|(key, rule)| match self.settings.get(key) {
            Some((value, origin)) => {
                Error::Input(format!("{origin}: {key} is {value}, but {rule}"))
            }
            None => Error::Input(format!("{key} {rule}")),
        })?;
        let absolute =
            |path: &Path| std::path::absolute(path).map_err(|error| Error::in_file(path, error));
        for path in [&mut config.data.names, &mut config.train.init_from].into_iter().flatten() {
            *path = absolute(path)?;
        }
        config.files = self.files.clone();
        let data = &mut config.data;
        data.path = match data.path.to_str().and_then(DataSet::named) {
            _ if !self.settings.contains_key("data.path") => data.path.clone(),
            _ if data.path.exists() => absolute(&data.path)?,
            Some(set) => absolute(&set.folder()?)?,
            None if data.is_sample() => data.path.clone(),
            None => absolute(&data.path)?,
        };
        // A name beside the triples stays relative, so that it follows them when they move.
        if let Some(name) = &data.features
            && name.is_file()
            && !Features::folder(&data.path).join(name).exists()
        {
            data.features = Some(absolute(name)?);
        }
        Ok(config)
    }

    /// Adds `name`: a file in `folder` if there is one, else a preset. A preset has no folder.
    fn extend(&mut self, name: &Path, folder: Option<&Path>, origin: &str) -> Result<()> {
        let file =
            folder.map(|folder| folder.join(name)).filter(|file| file.exists() && !file.is_dir());
        let identity =
            file.as_ref().map(|file| file.canonicalize().unwrap_or_else(|_| file.clone()));
        // So a `transe.toml` of one's own may extend the preset `transe.toml`.
        let is_open = identity.as_ref().is_some_and(|identity| self.open_files.contains(identity));
        let preset =
            PRESETS.get_file(name).or_else(|| PRESETS.get_file(name.with_added_extension("toml")));

        if let (Some(file), Some(identity), false) = (file, identity, is_open) {
            self.files.push(identity.clone());
            self.open_files.push(identity);
            self.text(&read(&file)?, &file.display().to_string(), file.parent())?;
            self.open_files.pop();
            Ok(())
        } else if let Some(text) = preset.and_then(|preset| preset.contents_utf8()) {
            self.text(text, &name.display().to_string(), None)
        } else if is_open {
            Err(Error::Input(format!("{origin}: {} extends itself", name.display())))
        } else {
            let presets = preset_names().join(", ");
            Err(Error::Input(format!(
                "{origin}: {} is neither a file nor one of the presets: {presets}",
                name.display()
            )))
        }
    }

    fn text(&mut self, text: &str, name: &str, folder: Option<&Path>) -> Result<()> {
        let origin = |offset: usize| {
            format!(
                "{name}:{}",
                text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
            )
        };
        let syntax = |error: toml::de::Error| {
            Error::Input(format!(
                "{}: {}",
                origin(error.span().map_or(0, |span| span.start)),
                error.message()
            ))
        };
        let (spans, values) =
            (DeTable::parse(text).map_err(syntax)?, text.parse::<Table>().map_err(syntax)?);

        let mut entries = Vec::new();
        for (key, spanned) in spans.get_ref() {
            let (name, value) = (key.get_ref().as_ref(), &values[key.get_ref().as_ref()]);
            match spanned.get_ref().as_table().filter(|section| !section.is_empty()) {
                Some(section) => entries.extend(section.keys().map(|key| {
                    (
                        key.span().start,
                        format!("{name}.{}", key.get_ref()),
                        value[key.get_ref().as_ref()].clone(),
                    )
                })),
                None => entries.push((key.span().start, name.into(), value.clone())),
            }
        }
        entries.sort_by_key(|(offset, key, _)| (key != "extends", *offset));

        for (offset, key, mut value) in entries {
            match (key.as_str(), value.as_str()) {
                ("extends", Some(base)) => self.extend(Path::new(base), folder, &origin(offset))?,
                ("extends", None) => {
                    return Err(Error::Input(format!(
                        "{}: extends must be a file's name in quotes",
                        origin(offset)
                    )));
                }
                (_, text) => {
                    // A config travels with its data, so it looks beside itself first.
                    let beside = folder
                        .zip(text)
                        .filter(|_| PATHS.contains(&key.as_str()))
                        .map(|(folder, text)| folder.join(text));
                    if let Some(path) = beside.filter(|path| path.exists()) {
                        value = path.to_string_lossy().as_ref().into();
                    }
                    self.set(&key, value, origin(offset))?;
                    if let Some(folder) = folder.filter(|_| key == "data.edges") {
                        self.imply_data(folder);
                    }
                }
            }
        }
        Ok(())
    }

    /// Tables that are named without a `data.path` are in the folder where they were named.
    fn imply_data(&mut self, folder: &Path) {
        let path = Path::new(".").join(folder).to_string_lossy().as_ref().into();
        self.settings.entry("data.path".into()).or_insert((path, "data.edges".into()));
    }

    fn set(&mut self, key: &str, value: Value, origin: String) -> Result<()> {
        let known = Config::default().flattened();
        let is_section = known.keys().any(|known| known.starts_with(&format!("{key}.")));
        if is_section && value.as_table().is_some_and(Table::is_empty) {
            return Ok(());
        }
        if !known.contains_key(key) {
            let nearest = nearest_key(key, known.keys().map(String::as_str).chain(["extends"]));
            return Err(Error::Input(format!(
                "{origin}: unknown key `{key}`; the nearest valid key is `{nearest}`"
            )));
        }
        typed([(key, &value)]).map_err(|error| {
            Error::Input(format!("{origin}: bad value for {key}: {}", error.message()))
        })?;
        self.inherited.remove(key);
        self.settings.insert(key.into(), (value, origin));
        Ok(())
    }
}

/// The right name in the wrong section is nearer than any other spelling.
fn nearest_key<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> &'a str {
    let (namesakes, others): (Vec<_>, _) =
        known.partition(|known| known.rsplit('.').next() == key.rsplit('.').next());
    nearest(key, if namesakes.is_empty() { others } else { namesakes }, 1)[0]
}

/// The defaults, with these keys set.
fn typed<'a>(
    settings: impl IntoIterator<Item = (&'a str, &'a Value)>,
) -> Result<Config, toml::de::Error> {
    let mut top = Table::new();
    for (key, value) in settings {
        let (table, key) = match key.split_once('.') {
            Some((section, key)) => {
                (top.entry(section).or_insert(Table::new().into()).as_table_mut(), key)
            }
            None => (Some(&mut top), key),
        };
        table.expect("no valid key is also a section").insert(key.into(), value.clone());
    }
    top.try_into()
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

fn preset_names() -> Vec<String> {
    let files = PRESETS.files().chain(PRESETS.dirs().flat_map(Dir::files));
    files.map(|file| file.path().display().to_string()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_is_valid_and_sets_no_time_limit() {
        assert!(preset_names().len() >= 7);
        for name in preset_names() {
            let config =
                Layers::default().file_or_preset(name.as_ref()).unwrap().resolve().unwrap();
            assert_eq!(config.train.max_minutes, None, "{name}");
        }
    }
}
