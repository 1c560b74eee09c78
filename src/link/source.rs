//! Reads the graph that a config names.

use super::store::{self, Stored};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::run::Run;
use graphburn_data::{Features, triples::Graph};
use std::path::PathBuf;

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
    Ok(Graph::read(
        &config.data.location(),
        &config.data.format(),
        &config.splitter(),
        features(config)?,
    )?)
}

pub fn features(config: &Config) -> Result<Option<Features>> {
    match config.data.refuses_features() {
        true => Ok(None),
        false => Ok(Features::find(&config.data.location(), config.data.features.as_deref())?),
    }
}

/// The files and folders that [`read`] reads.
pub fn files(config: &Config) -> Result<Vec<PathBuf>> {
    let (data, location) = (&config.data, config.data.location());
    let mut files = Graph::files(&location)?;
    if !data.refuses_features() {
        files.extend(Features::files(&location, data.features.as_deref())?);
    }
    Ok(files)
}

/// The graph that `run` goes on with, which is its own copy unless the triples have changed. Those are
/// `given`, or else where the config says.
pub fn resumed(run: &Run, config: &Config, given: Option<Graph>) -> Result<Graph> {
    let stored = Stored::open(run.folder())?;
    let data = &config.data;
    if !stored.is_copy() {
        return read(config);
    }
    let is_named_anew = !data.is_where(&run.config()?.data);
    let source = match given {
        Some(graph) => graph,
        None if is_named_anew || data.is_sample() => read(config)?,
        None if !data.path.exists() => return stored.into_graph(config),
        None => match read(config) {
            Ok(graph) => graph,
            Err(error) => {
                tracing::warn!("{error}; the run goes on with its own copy of the triples");
                return stored.into_graph(config);
            }
        },
    };
    Ok(stored.with_split_of_run(source))
}
