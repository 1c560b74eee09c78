//! Reads the graph that the settings name.

use super::TripleSettings;
use super::store::{self, Stored};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::run::Run;
use graphburn_data::triples::{Graph, Reading, Triples};
use graphburn_data::{Features, table::Format};
use std::path::PathBuf;

pub fn read(settings: &TripleSettings) -> Result<Graph> {
    split_for_question(read_as_it_is(settings)?, settings)
}

/// The graph of heads, relations and tails from memory.
pub fn from_labels(triples: Vec<[String; 3]>, settings: &TripleSettings) -> Result<Graph> {
    let graph = Graph::from_labels(triples, &settings.config.splitter()).map_err(Error::input)?;
    split_for_question(graph, settings)
}

/// Holds out enough of the relations that the user asks about, unless the files have split the triples.
fn split_for_question(mut graph: Graph, settings: &TripleSettings) -> Result<Graph> {
    let focus = settings.focus(&graph)?;
    let is_copy = settings.config.data.path.ends_with(store::TRIPLES);
    if !(focus.relations.is_empty() || graph.has_own_split || is_copy) {
        let triples = graph.splits.iter().flat_map(Triples::iter).collect();
        graph.splits = settings.config.splitter().split_around(&graph, triples, &focus, |_| None);
    }
    Ok(graph)
}

fn read_as_it_is(settings: &TripleSettings) -> Result<Graph> {
    let data = &settings.config.data;
    let splitter = settings.config.splitter();
    if data.is_sample() {
        return match settings.features.is_none() || settings.refuses_features() {
            true => Ok(Graph::sample(Graph::SAMPLE_ENTITIES, &splitter)),
            false => {
                Err(Error::input("data.features needs your own triples; give them with --data"))
            }
        };
    }
    // Triples that came from memory are nowhere but in their run.
    if data.path.ends_with(store::TRIPLES) {
        let copy = Stored::open(data.path.parent().unwrap_or(&data.path))?.copy;
        return copy
            .ok_or_else(|| Error::in_file(&data.path, "this run holds no copy of its triples"));
    }
    Ok(Graph::read(&data.location(), &reading(settings), features(settings)?)?)
}

fn reading(settings: &TripleSettings) -> Reading<'_> {
    Reading {
        format: Format { truth: settings.truth.clone(), ..settings.config.data.format.clone() },
        splitter: settings.config.splitter(),
        kinds: settings.kinds.as_deref(),
    }
}

pub fn features(settings: &TripleSettings) -> Result<Option<Features>> {
    match settings.refuses_features() {
        true => Ok(None),
        false => {
            Ok(Features::find(&settings.config.data.location(), settings.features.as_deref())?)
        }
    }
}

/// The files and folders that [`read`] reads.
pub fn files(settings: &TripleSettings) -> Result<Vec<PathBuf>> {
    let location = settings.config.data.location();
    let mut files = Graph::files(&location, &reading(settings))?;
    if !settings.refuses_features() {
        files.extend(Features::files(&location, settings.features.as_deref())?);
    }
    Ok(files)
}

/// The graph that `run` goes on with, which is its own copy unless the triples have changed. The
/// triples are `given`, or else where the settings say. `trained` is the config that the run has stored.
pub fn resumed(
    run: &Run,
    trained: &Config,
    settings: &TripleSettings,
    given: Option<Graph>,
) -> Result<Graph> {
    let stored = Stored::open(run.folder())?;
    let data = &settings.config.data;
    if !stored.is_copy() {
        return read(settings);
    }
    let is_named_anew = !data.is_where(&trained.data);
    let source = match given {
        Some(graph) => graph,
        None if is_named_anew || data.is_sample() => read(settings)?,
        None if !data.path.exists() => return stored.into_graph(settings),
        None => match read(settings) {
            Ok(graph) => graph,
            Err(error) => {
                tracing::warn!("{error}; the run goes on with its own copy of the triples");
                return stored.into_graph(settings);
            }
        },
    };
    Ok(stored.with_split_of_run(source))
}
