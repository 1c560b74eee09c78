//! Matches the rows of an earlier run to a graph that has grown since.

use super::{PROJECTION, store::Stored};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::rows::{PackedRows, Rows};
use crate::run::Run;
use crate::weights::Inheritance;
use graphburn_data::Labels;
use graphburn_data::triples::Graph;
use std::path::Path;

/// Under other values of these, a row would mean something else.
const FIXED: [&str; 5] =
    ["model.kind", "model.plugin", "model.dim", "model.reciprocal", "model.projection"];

fn refusal(folder: &Path, cause: String) -> Error {
    Error::in_file(folder, format!("cannot start from this run: {cause}"))
}

/// The run in `folder` with its config, if one with `config` can start from it.
pub(super) fn parent(folder: &Path, config: &Config) -> Result<(Run, Config)> {
    let run = Run::open(folder)?;
    let earlier = run.config()?;
    let [old, new] = [&earlier, config].map(Config::flattened);
    match FIXED.iter().find(|&&key| old[key] != new[key]) {
        Some(&key) => {
            Err(refusal(folder, format!("its {key} is {}, and not {}", old[key], new[key])))
        }
        None => Ok((run, earlier)),
    }
}

/// What a run on `graph` takes over from the one in `folder`.
pub fn inheritance(folder: &Path, graph: &Graph, config: &Config) -> Result<Inheritance> {
    let refuse = |cause| refusal(folder, cause);
    let (run, earlier) = parent(folder, config)?;
    let before = Stored::open(folder)?.into_labelled(&earlier)?;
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
    let backwards = Vec::from_iter(backwards.take_while(|_| config.model.reciprocal));
    let mut sources = vec![entities, [relations, backwards].concat()];
    sources.extend(tables.get(PROJECTION).map(same_rows));
    let keeps_state = earlier.train.optimizer == config.train.optimizer;
    Ok(Inheritance { tables, sources, keeps_state, _lock: lock })
}
