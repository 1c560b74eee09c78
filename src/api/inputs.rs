//! The files that a job reads, and the settings that a run has for them.

use super::Engine;
use super::spec::Spec;
use crate::config::Layers;
use crate::error::Result;
use crate::run::{Manifest, Run};
use std::path::PathBuf;

impl Spec {
    /// The files and folders of the data. If those cannot be told, it is all that `data.path` names.
    pub fn data_files(&self) -> Vec<PathBuf> {
        let data = &self.config().data;
        if data.is_sample() {
            return Vec::new();
        }
        let mut files = self.task.data_files().unwrap_or_else(|_| vec![data.path.clone()]);
        files.retain(|file| file.exists());
        files.sort();
        files.dedup();
        files
    }

    /// All that a job with this spec reads.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let names = Vec::from_iter(self.config().data.names.clone());
        [self.data_files(), names, self.keys.files.clone()].concat()
    }

    /// The files of `run`, whose spec this is, and those that it was trained from.
    pub fn inputs_of(&self, run: &Run) -> Vec<PathBuf> {
        let data = &self.config().data;
        let files = run.manifest.data_paths(data).unwrap_or_else(|| self.data_files());
        [files, run.files(), run.manifest.configs.clone(), Vec::from_iter(data.names.clone())]
            .concat()
    }

    pub fn manifest(&self) -> Manifest {
        Manifest::new(&self.config().data, &self.data_files(), &self.keys.files)
    }
}

impl Engine {
    /// The spec of `layers`, which start from the config of `run`. If they name other data, it lacks
    /// those settings of the run's `own` spec that were about its own files.
    pub(super) fn adapted_spec(&self, mut layers: Layers, run: &Run, own: &Spec) -> Result<Spec> {
        let spec = self.spec(&layers)?;
        let own_data = &own.config().data;
        if spec.config().data.is_where(own_data) {
            return Ok(spec);
        }
        spec.task.stale_keys().iter().for_each(|key| layers.disinherit(key));
        let spec = self.spec(&layers)?;
        if !own_data.has_layout() {
            return Ok(spec);
        }
        let mut tables = spec.data_files();
        tables
            .retain(|file| file.is_file() && file.extension().is_none_or(|ending| ending != "npy"));
        let format = &own_data.format;
        // A run of format 1 has not recorded its files. If they are gone, these are taken for them.
        let recorded = run.manifest.data.clone().or_else(|| own.manifest().data);
        let known = Vec::from_iter(recorded.iter().flatten().filter_map(|file| file.first_line));
        let is_alike =
            |file: &PathBuf| format.first_line(file).is_some_and(|line| known.contains(&line));
        if known.is_empty() || tables.iter().all(is_alike) {
            return Ok(spec);
        }
        ["data.header", "data.skip_rows", "data.separator"]
            .iter()
            .for_each(|key| layers.disinherit(key));
        if !tables.iter().any(|file| format.columns_suit(file)) {
            layers.disinherit("data.columns");
        }
        self.spec(&layers)
    }
}
