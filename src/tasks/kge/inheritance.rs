//! Matches the rows of an earlier run to a graph that has grown since.

use super::{PROJECTION, Settings};
use crate::error::{Error, Result};
use crate::run::Run;
use crate::store::Inheritance;
use crate::store::{PackedRows, Rows};
use crate::task::triples::store::Stored;
use graphburn_data::Labels;
use graphburn_data::triples::Graph;
use serde_json::{Value, json};
use std::path::Path;

/// The keys under whose other values a row would mean something else.
fn meaning_of_rows(Settings { triples, model, .. }: &Settings) -> [(&'static str, Value); 5] {
    let config = &triples.config;
    [
        ("model.kind", json!(config.kind)),
        ("model.plugin", json!(model.plugin)),
        ("model.dim", json!(config.dim)),
        ("model.reciprocal", json!(model.reciprocal)),
        ("model.projection", json!(model.projection)),
    ]
}

fn refusal(folder: &Path, cause: String) -> Error {
    Error::in_file(folder, format!("cannot start from this run: {cause}"))
}

/// The run in `folder` with its own settings, if one with `settings` can start from it.
pub(super) fn parent(folder: &Path, settings: &Settings) -> Result<(Run, Settings)> {
    let run = Run::open(folder)?;
    let earlier = Settings::of_run(&run)?;
    for ((key, old), (_, new)) in
        meaning_of_rows(&earlier).into_iter().zip(meaning_of_rows(settings))
    {
        if old != new {
            return Err(refusal(folder, format!("its {key} is {old}, and not {new}")));
        }
    }
    Ok((run, earlier))
}

/// What a run on `graph` takes over from the one in `folder`.
pub fn inheritance(folder: &Path, graph: &Graph, settings: &Settings) -> Result<Inheritance> {
    let refuse = |cause| refusal(folder, cause);
    let (run, earlier) = parent(folder, settings)?;
    let before = Stored::open(folder)?.into_labelled(&earlier.triples)?;
    let [entities, relations] =
        [(&graph.entities, &before.entities), (&graph.relations, &before.relations)].map(
            |(now, before): (&Labels, &Labels)| {
                Vec::from_iter(now.iter().map(|label| before.id(&label)))
            },
        );
    let [kept_entities, kept_relations] =
        [&entities, &relations].map(|ids| ids.iter().flatten().count());
    if kept_entities == 0 {
        return Err(refuse("it has none of these entities".into()));
    }
    tracing::info!(
        "from {}: {kept_entities} of {} entities and {kept_relations} of {} relations",
        folder.display(),
        entities.len(),
        relations.len()
    );
    let (tables, lock) = run.checkpoints().model()?.held_tables()?;
    let widths = [
        tables.get(PROJECTION).map(|table| table.shape()[1]),
        graph.features.as_ref().map(|own| own.shape()[1]),
    ];
    if widths[0] != widths[1] {
        let [old, new] = widths.map(Option::unwrap_or_default);
        return Err(refuse(format!("its entities had {old} features, and not {new}")));
    }
    let same_rows = |table: &PackedRows| Vec::from_iter((0..table.shape()[0] as u32).map(Some));
    let backwards = relations.iter().map(|id| id.map(|id| id + before.relations.count() as u32));
    let backwards = Vec::from_iter(backwards.take_while(|_| settings.model.reciprocal));
    let mut sources = vec![entities, [relations, backwards].concat()];
    sources.extend(tables.get(PROJECTION).map(same_rows));
    let keeps_state =
        earlier.triples.config.train.optimizer == settings.triples.config.train.optimizer;
    Ok(Inheritance { tables, sources, keeps_state, _lock: Some(lock) })
}
