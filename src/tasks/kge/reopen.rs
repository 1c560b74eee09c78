//! The graph of a trained run, with other triples to ask about if the user gives any.

use super::{KgeData, Settings};
use crate::error::{Error, Result};
use crate::task::triples::{TripleSettings, source, store::Stored};
use crate::task::{Origin, Purpose, Reopening};
use graphburn_data::triples::{Graph, Split, Triples};
use std::collections::HashSet;

impl KgeData {
    pub fn reopened(own: Settings, reopening: Reopening) -> Result<Self> {
        let mut settings = own.triples.clone();
        if reopening.is_elsewhere {
            // Other triples may well have a split more than the run's.
            settings.config.data.known_files = None;
        }
        let stored = Stored::open(reopening.run.folder())?;
        if !stored.has_features() {
            settings = settings.without_features();
        }
        if !(reopening.is_given && stored.is_copy()) {
            let graph = stored.into_graph(&settings)?;
            return Self::new(Settings { triples: settings, ..own }, graph);
        }
        // Other triples may come without the features, which then are where they were.
        let mut graph = match source::features(&settings) {
            Ok(Some(_)) => stored.into_graph(&settings)?,
            _ => stored.into_graph(&TripleSettings {
                config: reopening.trained.clone(),
                ..settings.clone()
            })?,
        };
        let path = &settings.config.data.path;
        let mut plain = settings.clone().without_features();
        // The run knows its entities' kinds.
        plain.kinds = plain.kinds.map(|_| "none".into());
        // Other triples may lack the relations that the run was asked about.
        plain.relations.clear();
        let mut other = source::read(&plain)?;
        let has_same_triples = graph.has_triples_of(&other);
        // A run of format 1 has not read the split in its file.
        other.has_own_split &= graph.has_own_split || path.is_dir() || !has_same_triples;
        let trained = graph.triples(Split::Train).clone();
        let origin =
            adopt(&mut graph, &other, has_same_triples, reopening.purpose).map_err(|cause| {
                Error::in_file(path, format!("the run was trained on other data: {cause}"))
            })?;
        let mut data = Self::new(Settings { triples: settings, ..own }, graph)?;
        data.triples.origin = origin;
        data.triples.trained = Some(trained.into());
        Ok(data)
    }
}

/// Makes the triples of `other` those that are asked about. The run's own still count as known.
fn adopt(
    graph: &mut Graph,
    other: &Graph,
    has_same_triples: bool,
    purpose: Purpose,
) -> Result<Origin, String> {
    let splits = graph.translate(other)?;
    let is_alike = |(own, other): (&Triples, &Vec<_>)| {
        HashSet::from_iter(own.iter()) == other.iter().copied().collect::<HashSet<_>>()
    };
    if has_same_triples && (!other.has_own_split || graph.splits.iter().zip(&splits).all(is_alike))
    {
        return Ok(Origin::Same);
    }
    let (origin, [train, valid, test]) = match splits {
        splits if other.has_own_split => (Origin::Other, splits),
        splits => (Origin::Whole, [Vec::new(), Vec::new(), splits.concat()]),
    };
    let mut asked: HashSet<_> = valid.iter().chain(&test).collect();
    let leaks = graph.triples(Split::Train).iter().filter(|triple| asked.remove(triple)).count();
    if leaks > 0 && purpose == Purpose::Evaluate {
        tracing::warn!(
            "the run trained on {leaks} of these triples, a leak which inflates the metrics"
        );
    }
    let known = graph.splits.iter().flat_map(Triples::iter).chain(train).collect();
    graph.splits = [known, valid.into(), test.into()];
    Ok(origin)
}
