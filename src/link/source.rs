//! Reads the graph that a config names.

use crate::config::Config;
use crate::error::{Error, Result};
use graphburn_data::{Features, fetch::DataSet, triples::Graph};

/// A public data set is fetched if it is missing.
pub fn read(config: &Config) -> Result<Graph> {
    let path = &config.data.path;
    if config.data.is_sample() {
        return match config.data.features.is_none() || config.data.refuses_features() {
            true => Ok(Graph::sample(Graph::SAMPLE_ENTITIES, &config.splitter())),
            false => Err(Error::Input(
                "data.features needs your own triples; give them with --data".into(),
            )),
        };
    }
    if !path.exists() {
        let is_there = |set: &&DataSet| {
            set.folder()
                .is_ok_and(|folder| std::path::absolute(folder).is_ok_and(|folder| folder == *path))
        };
        let Some(set) = DataSet::ALL.iter().find(is_there) else {
            let advice = "give --data your triples, or a name from `graphburn data list`";
            return Err(Error::in_file(path, format!("there is no such file or folder; {advice}")));
        };
        crate::fetch::fetch(set, false)?;
    }
    Ok(Graph::read(path, &config.data.format(), &config.splitter(), features(config)?)?)
}

pub fn features(config: &Config) -> Result<Option<Features>> {
    match config.data.refuses_features() {
        true => Ok(None),
        false => Ok(Features::find(&config.data.path, config.data.features.as_deref())?),
    }
}
