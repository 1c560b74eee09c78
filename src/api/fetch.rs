//! Downloads public data sets.

use super::Engine;
use crate::config::Data;
use crate::error::{Error, Result};
use crate::observer::{Job, Monitor};
use graphburn_data::fetch::{DataSet, User};
use serde::Serialize;
use std::path::PathBuf;

/// A public data set, whose name can stand for a path.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PublicData {
    /// The name that `data.path` takes.
    pub name: &'static str,
    /// What it holds, in a line.
    pub about: &'static str,
    /// Its folder, once it is downloaded.
    pub path: Option<String>,
}

impl Engine {
    /// The public data sets that have a name, as `graphburn data list` gives them.
    pub fn public_data(&self) -> Vec<PublicData> {
        let describe = |set: &DataSet| {
            let folder = set.folder().ok().filter(|_| set.is_present());
            let path = folder.map(|folder| folder.display().to_string());
            PublicData { name: set.name, about: set.about, path }
        };
        DataSet::ALL.iter().map(describe).collect()
    }

    /// Downloads a public data set unless it is here, and returns its folder. Before many gigabytes,
    /// it asks [`Observer::agrees_to`](crate::Observer::agrees_to).
    pub fn fetch(&self, name: &str) -> Result<PathBuf> {
        let set = DataSet::named(name).ok_or_else(|| {
            let names = Vec::from_iter(DataSet::ALL.iter().map(|set| set.name));
            Error::input(format!("unknown data set `{name}`; there are {}", names.join(", ")))
        })?;
        self.run(|| self.download(set))
    }

    /// Makes sure that there is something at `data.path`, by a download if it is a public data set's.
    pub(super) fn ensure_present(&self, data: &Data) -> Result<()> {
        let path = &data.path;
        let is_there = |set: &&DataSet| {
            let folder = set.folder().ok().and_then(|folder| std::path::absolute(folder).ok());
            folder.as_ref() == Some(path)
        };
        match DataSet::ALL.iter().find(is_there) {
            Some(set) if set.is_missing() => self.download(set).map(drop),
            _ if data.is_sample() || path.exists() => Ok(()),
            _ => {
                let advice = "give --data your files, or a name from `graphburn data list`";
                Err(Error::in_file(path, format!("there is no such file or folder; {advice}")))
            }
        }
    }

    pub(super) fn download(&self, set: &DataSet) -> Result<PathBuf> {
        if !set.is_present() {
            tracing::info!("fetching {}: {}", set.name, set.about);
        }
        Ok(set.fetch(&mut Download { monitor: &self.monitor, job: None })?)
    }
}

struct Download<'a> {
    monitor: &'a Monitor,
    job: Option<Job>,
}

impl User for Download<'_> {
    fn agrees(&mut self, plan: &str) -> bool {
        self.monitor.observer.agrees_to(plan)
    }

    fn progress(&mut self, name: &str, fraction: f64) {
        self.job.take_if(|job| job.name != name);
        self.job.get_or_insert_with(|| self.monitor.job(name)).advance(fraction);
    }
}
