//! What a report shows of embeddings: their worst relations, and a map of the entities.

use super::predictor::KgePredictor;
use crate::error::Result;
use crate::eval::Outputs;
use crate::report::{Findings, Map, Section, WorstRelations};
use crate::task::{EvaluationRequest, Predictor};
use graphburn_data::{Names, triples::Split};
use std::collections::HashMap;

/// A split with more triples × entities is measured on a sample, so that a page takes seconds.
const MAX_PAIRS: usize = 1 << 30;
const LEAST_SAMPLE: usize = 200;
/// The triples that are searched for the relation which colours an entity.
const MAX_TRIPLES: usize = 1 << 24;

impl KgePredictor {
    pub(super) fn report(&self, splits: &[Split], names: &Names) -> Result<Findings> {
        let sample = (MAX_PAIRS / self.model.graph.entities.count()).max(LEAST_SAMPLE);
        let asked = self.model.focus.describe(&self.model.graph);
        let asked = asked.unwrap_or("the missing ends of triples".into());
        let question = Some(format!("Which entities are {asked}?"));
        let mut findings = Findings { question, metrics: Vec::new(), sections: Vec::new() };
        for split in splits {
            let evaluation = self.evaluate(&EvaluationRequest {
                split: Some(split.name().into()),
                sample: sample.try_into().ok(),
                by_relation: findings.metrics.is_empty(),
                ..EvaluationRequest::default()
            })?;
            if !evaluation.relations.is_empty() {
                let table = WorstRelations { relations: &evaluation.relations, names };
                findings
                    .sections
                    .push(Section::new(format!("The worst relations ({})", split.name()), table));
            }
            findings.metrics.push(evaluation.into());
        }
        findings.sections.push(Section::new("Map", self.map(names)?));
        Ok(findings)
    }

    /// An entity has no class, but the relation that most often starts from it tells its kind.
    fn map(&self, names: &Names) -> Result<Map> {
        let graph = &self.model.graph;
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
        let rows = Outputs::read(self.model.embeddings(&self.weights, &ids)?)?;
        let grouping = "the relation that most often starts from it";
        Ok(Map::new(rows, &ids, &graph.entities, names, grouping, usual))
    }
}
