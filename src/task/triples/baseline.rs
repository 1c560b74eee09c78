//! What a model is compared with: for each relation, the answers that training has most often.

use super::TripleData;
use super::candidates::{End, answer_counts, end_of};
use super::evaluation::{Exam, Method, rank_of_last};
use crate::eval::Counts;
use graphburn_data::triples::wikikg;
use std::collections::{BTreeMap, BTreeSet, HashMap};

impl TripleData {
    /// The rank of each answer of `exam` by how often training has it for that relation, under the same rule.
    pub(super) fn baseline_ranks(&self, exam: &Exam) -> Vec<f64> {
        let Exam { query_set, method, wanted, skipped, .. } = exam;
        let mut counts = self.answer_counts.lock().expect("no holder panics");
        let ends = query_set.queries.iter().map(end_of);
        let uncounted = BTreeSet::from_iter(ends.filter(|end| !counts.contains_key(end)));
        if !uncounted.is_empty() {
            counts.extend(answer_counts(self.trained(), &uncounted));
        }
        // Queries for the same end of a relation have the same candidates.
        let mut narrowed = BTreeMap::<End, Counts>::new();
        let mut passed_over = HashMap::new();
        let rank = |(at, &answer): (usize, &u32)| {
            let end = end_of(&query_set.queries[at]);
            let counts = &counts[&end];
            let known = skipped.of(at).iter().copied();
            let own = passed_over.entry(query_set.queries[at]);
            match (method, wanted) {
                (Method::Negatives, _) => {
                    let ids = query_set.negatives[at].iter().chain([&answer]);
                    rank_of_last(ids.map(|&id| (id, counts.of(id) as f32)).collect())
                }
                (Method::TopTails, _) => {
                    let place = counts
                        .top(wikikg::TOP, skipped.of(at))
                        .iter()
                        .position(|&(id, _)| id == answer);
                    place.map_or(f64::INFINITY, |place| place as f64 + 1.0)
                }
                (Method::Filtered, None) => {
                    let skipped = own.or_insert_with(|| counts.skipping(known));
                    counts.rank(answer, self.graph.entities.count(), skipped)
                }
                (Method::Filtered, Some(wanted)) if !wanted.has(at, answer) => f64::INFINITY,
                (Method::Filtered, Some(wanted)) => {
                    let counts = narrowed.entry(end).or_insert_with(|| counts.among(wanted.of(at)));
                    let known = known.filter(|&id| wanted.has(at, id));
                    counts.rank(
                        answer,
                        wanted.of(at).len(),
                        own.or_insert_with(|| counts.skipping(known)),
                    )
                }
            }
        };
        query_set.answers.iter().enumerate().map(rank).collect()
    }
}
