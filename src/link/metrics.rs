//! The metrics of the ranks that a model gives to the answers of an exam.

use super::judging::SHORTLIST;
use crate::learner::Metrics;
use graphburn_data::Labels;
use graphburn_data::triples::{Exam, Protocol, wikikg};
use serde::Serialize;
use std::collections::BTreeMap;

pub struct Ranks {
    pub(super) rule: &'static str,
    /// One for each query, from 1.
    pub(super) ranks: Vec<f64>,
}

#[derive(Serialize)]
pub struct RelationMetrics {
    pub relation: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub queries: usize,
    #[serde(flatten)]
    pub metrics: Metrics,
}

impl Ranks {
    /// The places of the answers in these lists. One that is not listed earns nothing.
    pub fn in_lists(protocol: &Protocol, exam: &Exam, lists: &[Vec<u32>]) -> Self {
        let (rule, top) = match protocol {
            Protocol::TopTails { .. } => ("top-10", wikikg::TOP),
            _ => ("top-100", SHORTLIST),
        };
        let rank = |(list, answer): (&Vec<u32>, &u32)| {
            let place = list.iter().take(top).position(|id| id == answer);
            place.map_or(f64::INFINITY, |at| at as f64 + 1.0)
        };
        Self { rule, ranks: lists.iter().zip(&exam.answers).map(rank).collect() }
    }

    pub fn metrics(&self, exam: &Exam) -> Metrics {
        let sample = (self.ranks.len() < exam.total).then_some([self.ranks.len(), exam.total]);
        Metrics { rule: self.rule.into(), sample, ..of(&self.ranks) }
    }

    /// The worst first.
    pub fn by_relation(&self, exam: &Exam, relations: &Labels) -> Vec<RelationMetrics> {
        let mut ranks = BTreeMap::<u32, Vec<f64>>::new();
        for (query, &rank) in exam.queries.iter().zip(&self.ranks) {
            ranks.entry(query.relation).or_default().push(rank);
        }
        let mut all = Vec::from_iter(ranks.into_iter().map(|(relation, ranks)| RelationMetrics {
            relation: relations.label(relation).into(),
            name: None,
            queries: ranks.len(),
            metrics: of(&ranks),
        }));
        all.sort_by(|a, b| a.metrics.merit().total_cmp(&b.metrics.merit()));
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
