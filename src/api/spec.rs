//! Finds the task of a config in the registry, and has it read its keys.

use super::Engine;
use crate::config::{Config, Keys, Layers, Resolved, Source};
use crate::error::Result;
use crate::run::Run;
use crate::task::{Summary, Task, TaskKind};
use std::collections::BTreeMap;
use std::path::Path;

/// A config, parsed: its task with typed settings, and the record of the keys that went into them.
pub struct Spec {
    pub task: Box<dyn Task>,
    pub keys: Resolved,
}

impl Spec {
    pub fn config(&self) -> &Config {
        self.task.config()
    }

    /// Has it pass over any files of its data but those that `run` has read.
    pub fn recognise(&mut self, run: &Run) {
        run.recognise(&mut self.task.config_mut().data);
    }
}

impl Engine {
    /// A preset or a file with `KEY=VALUE` settings over it, resolved, as `graphburn config` prints
    /// it: only the keys that its model uses, and a comment on each.
    pub fn config(&self, name: impl AsRef<Path>, set: &[String]) -> Result<Summary> {
        let name = name.as_ref();
        self.run(|| {
            let mut layers = Layers::default();
            layers.file_or_preset(name)?.assignments(set, Source::User)?;
            let keys = self.spec(&layers)?.keys;
            let text = keys.to_commented_toml();
            let fields = serde_json::json!({ "keys": keys.values(), "toml": text });
            Ok(Summary::new(fields, text.trim_end()))
        })
    }

    /// The spec that `layers` give. A key of the user's that it would not use is an error.
    pub(super) fn spec(&self, layers: &Layers) -> Result<Spec> {
        let (task, model) = match self.named_task(layers)? {
            Some(named) => named,
            None => (&self.tasks[0], (self.tasks[0].models)()[0]),
        };
        let spec = self.read_spec(task, model, layers)?;
        self.refuse_unused(&spec)?;
        Ok(spec)
    }

    /// The spec that `run` was last trained with.
    pub(super) fn spec_of(&self, run: &Run) -> Result<Spec> {
        let mut spec = self.spec(&run.layers()?)?;
        spec.recognise(run);
        Ok(spec)
    }

    /// The task and the model that `model.kind` names, if it is set. It also refuses unknown keys.
    pub(super) fn named_task(&self, layers: &Layers) -> Result<Option<(&TaskKind, &'static str)>> {
        layers.refuse_unknown(&self.catalogue().into_keys().collect())?;
        let models = Vec::from_iter(self.tasks.iter().flat_map(|task| (task.models)()));
        Ok(layers.kind(&models)?.and_then(|model| {
            Some((self.tasks.iter().find(|task| (task.models)().contains(&model))?, model))
        }))
    }

    pub(super) fn read_spec(&self, task: &TaskKind, model: &str, layers: &Layers) -> Result<Spec> {
        let mut keys = Keys::new(layers, &self.plugins, model);
        let task = (task.read)(&mut keys);
        Ok(Spec { task, keys: keys.finish()? })
    }

    pub(super) fn refuse_unused(&self, spec: &Spec) -> Result<()> {
        spec.keys.refuse_unused(|name| self.catalogue()[name].owners.join(" and "))
    }

    /// Every key of every task.
    pub(super) fn catalogue(&self) -> BTreeMap<&'static str, CatalogueEntry> {
        let mut catalogue = BTreeMap::new();
        for task in &self.tasks {
            let spec = self.read_spec(task, (task.models)()[0], &Layers::default());
            for (name, default) in spec.expect("the defaults are valid").keys.defaults() {
                let new = || CatalogueEntry { owners: Vec::new(), default: default.clone() };
                catalogue.entry(name).or_insert_with(new).owners.push(task.about);
            }
        }
        catalogue
    }
}

pub struct CatalogueEntry {
    /// What each task that has the key trains.
    owners: Vec<&'static str>,
    #[cfg_attr(not(test), expect(dead_code, reason = "a test holds the manual to it"))]
    default: serde_json::Value,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::presets;

    #[test]
    fn the_manual_lists_exactly_the_keys_and_their_defaults() {
        let rows = include_str!("../../docs/config.md").lines().filter_map(|line| {
            let cells = Vec::from_iter(
                line.strip_prefix("| `")?.split(" | ").map(|cell| cell.trim_matches('`')),
            );
            Some((cells[0], serde_json::from_str(cells[1]).unwrap_or_default()))
        });
        let keys =
            Engine::default().catalogue().into_iter().map(|(name, entry)| (name, entry.default));
        assert_eq!(BTreeMap::from_iter(rows), BTreeMap::from_iter(keys));
    }

    #[test]
    fn every_preset_is_printed_as_a_file_that_resolves_alike_and_has_no_time_limit() {
        let engine = Engine::default();
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("mine.toml");
        assert!(presets::names().len() >= 7);
        for name in presets::names() {
            let printed = engine.config(&name, &[]).unwrap();
            assert!(printed.json()["keys"]["train.max_minutes"].is_null(), "{name}");
            std::fs::write(&file, printed.to_string()).unwrap();
            assert_eq!(engine.config(&file, &[]).unwrap().json(), printed.json(), "{name}");
        }
    }
}
