//! The metrics of the ranks that a model gives to the answers of some queries.

use super::{Metrics, Sample};
use graphburn_data::Labels;
use graphburn_data::triples::{Protocol, QuerySet, wikikg};
use serde::Serialize;
use std::collections::BTreeMap;

/// The answers of each model that an ensemble takes into account.
pub const SHORTLIST: usize = 100;

pub struct Ranks {
    /// The name of the rule that they were counted by.
    pub rule: &'static str,
    /// The rank of each query's answer, from 1.
    pub ranks: Vec<f64>,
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
        let (rule, top) = match protocol {
            Protocol::TopTails { .. } => ("top-10", wikikg::TOP),
            _ => ("top-100", SHORTLIST),
        };
        let rank = |(list, answer): (&Vec<u32>, &u32)| {
            let place = list.iter().take(top).position(|id| id == answer);
            place.map_or(f64::INFINITY, |at| at as f64 + 1.0)
        };
        Self { rule, ranks: lists.iter().zip(&query_set.answers).map(rank).collect() }
    }

    pub fn metrics(&self, query_set: &QuerySet) -> Metrics {
        let sample = Sample { sampled: self.ranks.len(), total: query_set.total };
        let sample = (sample.sampled < sample.total).then_some(sample);
        Metrics { rule: self.rule.into(), sample, ..of(&self.ranks) }
    }

    /// The metrics of each relation, the worst first.
    pub fn by_relation(&self, query_set: &QuerySet, relations: &Labels) -> Vec<RelationMetrics> {
        let mut ranks = BTreeMap::<u32, Vec<f64>>::new();
        for (query, &rank) in query_set.queries.iter().zip(&self.ranks) {
            ranks.entry(query.relation).or_default().push(rank);
        }
        let mut all = Vec::from_iter(ranks.into_iter().map(|(relation, ranks)| RelationMetrics {
            relation: relations.label(relation).into(),
            name: None,
            queries: ranks.len(),
            metrics: of(&ranks),
        }));
        all.sort_by(|a, b| a.metrics.score().total_cmp(&b.metrics.score()));
        all
    }
}

fn of(ranks: &[f64]) -> Metrics {
    let mean = |value: &dyn Fn(f64) -> f64| {
        ranks.iter().map(|&rank| value(rank)).sum::<f64>() / ranks.len() as f64
    };
    let hits = |k: f64| mean(&|rank| f64::from(rank <= k));
    let values = [
        ("mrr", mean(&f64::recip)),
        ("hits@1", hits(1.0)),
        ("hits@3", hits(3.0)),
        ("hits@10", hits(10.0)),
    ];
    Metrics {
        values: values.map(|(name, value)| (name.into(), value)).into(),
        ..Metrics::default()
    }
}
