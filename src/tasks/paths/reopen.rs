//! The graph of a trained run, or another graph in its place.

use super::shape::Shape;
use super::{PathData, Settings};
use crate::error::{Error, Result};
use crate::task::triples::{source, store::Stored};
use crate::task::{Origin, Purpose, Reopening};
use graphburn_data::Labels;
use graphburn_data::triples::{Graph, Inspection, Split, Triple, Triples};
use std::collections::HashSet;

impl PathData {
    pub fn reopened(mut settings: Settings, reopening: Reopening) -> Result<Self> {
        if reopening.is_elsewhere {
            settings.triples.config.data.known_files = None;
        }
        let stored = Stored::open(reopening.run.folder())?;
        let shape = Some(Shape::read(reopening.run.folder())?);
        if !(reopening.is_given && stored.is_copy()) {
            let graph = stored.into_graph(&settings.triples)?;
            return Ok(Self::new(settings, graph, shape)?.with_all_facts());
        }
        let own = stored.into_graph(&settings.triples)?;
        let mut other = read_other(&settings, &own)?;
        let is_same = other.has_triples_of(&own)
            && (other.entities.kinds().is_none() || own.entities.kinds().is_some())
            && (!other.has_own_split
                || Split::ALL.iter().all(|&split| hashes(&own, split) == hashes(&other, split)));
        if is_same {
            let own = Graph { has_own_split: other.has_own_split, ..own };
            return Ok(Self::new(settings, own, shape)?.with_all_facts());
        }
        keep_trained_out(&mut other, &own, &settings, reopening.purpose)?;
        match reopening.purpose {
            Purpose::Evaluate => Inspection::of(&other).warn(),
            // A new fact with a label in another spelling would join nothing.
            Purpose::Predict => Labels::count_lookalikes(&[&other.entities])
                .1
                .iter()
                .for_each(|warning| tracing::warn!("{warning}")),
        }
        let mut data = Self::new(settings, other, shape)?.with_all_facts();
        data.triples.origin = Origin::Other;
        Ok(data)
    }
}

fn hashes(graph: &Graph, split: Split) -> HashSet<u64> {
    graph.triples(split).iter().map(|triple| graph.hashes(triple).triple).collect()
}

/// The graph that `settings` name, with the relations of the run's `own` under their ids. Only ULTRA takes further ones.
fn read_other(settings: &Settings, own: &Graph) -> Result<Graph> {
    let mut plain = settings.triples.clone();
    // Other triples may lack the relations that the run was asked about.
    plain.relations.clear();
    let other = source::read(&plain)?;
    let mut relations = own.relations.clone();
    if settings.is_ultra() {
        relations = other.relations.clone();
        settings
            .triples
            .focus(own)?
            .relations
            .iter()
            .for_each(|&id| _ = relations.intern(&own.relations.label(id)));
    }
    let ids = other.relations.iter().map(|label| relations.find("relation", &label));
    let ids = ids.collect::<Result<Vec<_>, _>>().map_err(|cause| {
        let advice =
            "this run knows only the relations that it was trained on, and ultra.toml takes any";
        Error::in_file(&plain.config.data.path, format!("{cause}; {advice}"))
    })?;
    let renamed = |triples: &Triples| {
        Vec::from_iter(
            triples.iter().map(|[head, relation, tail]| [head, ids[relation as usize], tail]),
        )
        .into()
    };
    Ok(Graph { splits: other.splits.each_ref().map(renamed), relations, ..other })
}

/// Splits `other` so that no triple is held out that the run has in its `own` training split. The user's split stays, and is warned of.
fn keep_trained_out(
    other: &mut Graph,
    own: &Graph,
    settings: &Settings,
    purpose: Purpose,
) -> Result<()> {
    let trained = hashes(own, Split::Train);
    let is_trained = |triple: Triple| trained.contains(&other.hashes(triple).triple);
    if !other.has_own_split {
        let triples = Vec::from_iter(other.splits.iter().flat_map(Triples::iter));
        let pair = |[head, _, tail]: Triple| [head.min(tail), head.max(tail)];
        let pairs: HashSet<_> =
            triples.iter().copied().filter(|&triple| is_trained(triple)).map(pair).collect();
        let settled = |triple| pairs.contains(&pair(triple)).then_some(Split::Train);
        other.splits = settings.triples.config.splitter().split_around(
            other,
            triples,
            &settings.triples.focus(other)?,
            settled,
        );
    } else if let leaks @ 1.. = other.splits[1..]
        .iter()
        .flat_map(Triples::iter)
        .filter(|&triple| is_trained(triple))
        .count()
        && purpose == Purpose::Evaluate
    {
        tracing::warn!(
            "the run's training split had {leaks} of these held-out triples, a leak which can inflate the metrics"
        );
    }
    Ok(())
}
