//! Reads the graph that a config names.

use super::store::{self, Stored};
use crate::config::Config;
use crate::error::{Error, Result};
use graphburn_data::{Features, triples::Graph};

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
    // Triples that came from memory are nowhere but in their run.
    if path.ends_with(store::TRIPLES) {
        let copy = Stored::open(path.parent().unwrap_or(path))?.copy;
        return copy.ok_or_else(|| Error::in_file(path, "this run holds no copy of its triples"));
    }
    crate::fetch::ensure(path)?;
    Ok(Graph::read(path, &config.data.format(), &config.splitter(), features(config)?)?)
}

pub fn features(config: &Config) -> Result<Option<Features>> {
    match config.data.refuses_features() {
        true => Ok(None),
        false => Ok(Features::find(&config.data.path, config.data.features.as_deref())?),
    }
}
