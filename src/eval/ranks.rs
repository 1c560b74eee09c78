//! The metrics of the ranks that a model gives to the answers of some queries.

use super::{Metrics, Resampling, Sample, Unit};
use graphburn_data::Labels;
use graphburn_data::triples::{Protocol, QuerySet, wikikg};
use serde::Serialize;
use std::collections::BTreeMap;

/// The answers of each model that an ensemble takes into account.
pub const SHORTLIST: usize = 100;

pub struct Ranks {
    pub rule: Rule,
    /// The rank of each query's answer, from 1.
    pub ranks: Vec<f64>,
    /// The same among a relation's most frequent answers, if they were counted.
    pub baseline: Option<Vec<f64>>,
}

/// What ranks were counted by.
pub struct Rule {
    pub name: String,
    pub candidates: &'static str,
}

/// The metrics of the queries of one relation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RelationMetrics {
    /// The relation's label.
    pub relation: String,
    /// The relation's name, if the run has names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// How many queries it has.
    pub queries: usize,
    /// What the model achieves on those.
    #[serde(flatten)]
    pub metrics: Metrics,
}

impl Ranks {
    /// The places of the answers in these lists. One that is not listed earns nothing.
    pub fn in_lists(protocol: &Protocol, query_set: &QuerySet, lists: &[Vec<u32>]) -> Self {
        let (name, top) = match protocol {
            Protocol::TopTails { .. } => ("top-10", wikikg::TOP),
            _ => ("top-100", SHORTLIST),
        };
        let rank = |(list, answer): (&Vec<u32>, &u32)| {
            let place = list.iter().take(top).position(|id| id == answer);
            place.map_or(f64::INFINITY, |at| at as f64 + 1.0)
        };
        let candidates = if let Protocol::Negatives(_) = protocol { "given" } else { "all" };
        let ranks = lists.iter().zip(&query_set.answers).map(rank).collect();
        Self { rule: Rule { name: name.into(), candidates }, ranks, baseline: None }
    }

    pub fn metrics(&self, query_set: &QuerySet) -> Metrics {
        let sample = Sample { sampled: self.ranks.len(), total: query_set.total };
        Metrics {
            rule: self.rule.name.clone(),
            candidates: Some(self.rule.candidates.into()),
            sample: (sample.sampled < sample.total).then_some(sample),
            ..self.of(query_set, &Vec::from_iter(0..self.ranks.len()))
        }
    }

    /// The metrics of the queries at these positions. All triples between two entities are one unit, since
    /// an answer to one often gives away the others.
    fn of(&self, query_set: &QuerySet, positions: &[usize]) -> Metrics {
        let unit =
            |&at: &usize| Unit::of_pair([query_set.queries[at].anchor, query_set.answers[at]]);
        let units = Vec::from_iter(positions.iter().map(unit));
        let measure = |ranks: &[f64], resampling: Resampling| {
            let ranks = units.iter().copied().zip(positions.iter().map(|&at| ranks[at]));
            let share = |value: &dyn Fn(f64) -> f64| {
                resampling.share(ranks.clone().map(|(unit, rank)| (unit, value(rank))))
            };
            let hits = [1, 3, 10]
                .map(|top| (format!("hits@{top}"), share(&|rank| (rank <= top.into()).into())));
            let lanes =
                Vec::from_iter([("mrr".into(), share(&f64::recip))].into_iter().chain(hits));
            Metrics::resampled(lanes, &units)
        };
        let baseline =
            |ranks: &Vec<f64>| ("frequent_answers", measure(ranks, Resampling::Baseline));
        measure(&self.ranks, Resampling::Model).beside(self.baseline.iter().map(baseline).collect())
    }

    /// The metrics of each relation, the worst first.
    pub fn by_relation(&self, query_set: &QuerySet, relations: &Labels) -> Vec<RelationMetrics> {
        let mut positions = BTreeMap::<u32, Vec<usize>>::new();
        for (at, query) in query_set.queries.iter().enumerate() {
            positions.entry(query.relation).or_default().push(at);
        }
        let mut all =
            Vec::from_iter(positions.into_iter().map(|(relation, own)| RelationMetrics {
                relation: relations.label(relation).into(),
                name: None,
                queries: own.len(),
                metrics: self.of(query_set, &own),
            }));
        all.sort_by(|a, b| a.metrics.score().total_cmp(&b.metrics.score()));
        all
    }
}
