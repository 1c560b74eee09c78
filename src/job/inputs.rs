//! The files that a job reads, and the settings that a run has for them.

use crate::config::{Config, Kind, Layers};
use crate::error::Result;
use crate::gnn::dataset;
use crate::link::source;
use crate::run::{Manifest, Run};
use graphburn_data::temporal::Series;
use std::path::PathBuf;

/// The files and folders of the data. If those cannot be told, it is all that `data.path` names.
pub fn data_files(config: &Config) -> Vec<PathBuf> {
    let files = match config.model.kind {
        _ if config.data.is_sample() => Ok(Vec::new()),
        Kind::Score(_) => source::files(config),
        Kind::Network(_) => dataset::files(config),
        Kind::Recurrent(_) => Ok(Series::files(&config.data.location())),
    };
    let mut files = files.unwrap_or_else(|_| vec![config.data.path.clone()]);
    files.retain(|file| file.exists());
    files.sort();
    files.dedup();
    files
}

/// All that a job with this config reads.
pub fn of_config(config: &Config) -> Vec<PathBuf> {
    data_files(config)
        .into_iter()
        .chain(config.data.names.clone())
        .chain(config.files.clone())
        .collect()
}

/// The files of a run, and those that it was trained from.
pub fn of_run(run: &Run) -> Result<Vec<PathBuf>> {
    let config = run.config()?;
    let data = run.manifest.data_paths(&config.data).unwrap_or_else(|| data_files(&config));
    Ok([data, run.files(), run.manifest.configs.clone(), Vec::from_iter(config.data.names)]
        .concat())
}

/// Drops those settings of `run` that were about its own files, where `layers` name others.
pub fn adapt_layout(run: &Run, layers: &mut Layers) -> Result<()> {
    let own = run.config()?;
    let data = layers.resolve()?.data;
    if data.is_where(&own.data) {
        return Ok(());
    }
    let location = data.location();
    for (key, name) in
        [("data.nodes", &data.nodes), ("data.edges", &data.edges), ("data.graphs", &data.graphs)]
    {
        let is_given = key == "data.edges" && data.path.is_file();
        if is_given || name.as_ref().is_some_and(|name| !location.folder().join(name).exists()) {
            layers.disinherit(key);
        }
    }
    if !own.data.has_layout() && own.data.split.is_none() {
        return Ok(());
    }
    let mut tables = data_files(&layers.resolve()?);
    tables.retain(|file| file.is_file() && file.extension().is_none_or(|ending| ending != "npy"));
    if own.model.has_score() && data.path.is_dir() && tables.len() > 1 {
        layers.disinherit("data.split");
    }
    let format = own.data.format();
    // A run of format 1 has not recorded its files. If they are gone, these are taken for them.
    let recorded =
        run.manifest.data.clone().or_else(|| Manifest::new(&own, &data_files(&own)).data);
    let known = Vec::from_iter(recorded.iter().flatten().filter_map(|file| file.first_line));
    let is_alike =
        |file: &PathBuf| format.first_line(file).is_some_and(|line| known.contains(&line));
    if !known.is_empty() && !tables.iter().all(is_alike) {
        ["data.header", "data.skip_rows", "data.separator"]
            .into_iter()
            .for_each(|key| layers.disinherit(key));
        if !tables.iter().any(|file| format.columns_suit(file)) {
            layers.disinherit("data.columns");
        }
    }
    Ok(())
}
