//! A report's map of the entities.

use super::KgeModel;
use crate::error::Result;
use crate::eval::Outputs;
use crate::report::Map;
use crate::store::Weights;
use graphburn_data::{Names, triples::Split};
use std::collections::HashMap;

/// The triples that are searched for the relation which colours an entity.
const MAX_TRIPLES: usize = 1 << 24;

impl KgeModel {
    /// An entity has no class, but the relation that most often starts from it tells its kind.
    pub(super) fn map(&self, weights: &Weights, names: &Names) -> Result<Map> {
        let graph = &self.data.graph;
        let ids = Map::chosen(&graph.entities);
        let mut relations: HashMap<_, _> = ids.iter().map(|&id| (id, Vec::new())).collect();
        for [head, relation, _] in graph.triples(Split::Train).iter().take(MAX_TRIPLES) {
            relations.entry(head).and_modify(|own| own.push(relation));
        }
        relations.values_mut().for_each(|own| own.sort_unstable());
        let usual = |id| {
            let longest = relations[&id].chunk_by(u32::eq).max_by_key(|run| run.len());
            longest.map(|run| graph.relations.label(run[0]).into())
        };
        let rows = Outputs::read(self.embeddings(weights, &ids)?)?;
        let grouping = "the relation that most often starts from it";
        Ok(Map::new(rows, &ids, &graph.entities, names, grouping, usual))
    }
}
