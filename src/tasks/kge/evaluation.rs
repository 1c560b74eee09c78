//! Answers and metrics, by the rule of the data set.

use super::KgeModel;
use crate::error::{Error, Result};
use crate::eval::{Metrics, Ranks, SHORTLIST, Scored, ids};
use crate::observer::Watch;
use crate::store::Weights;
use crate::task::Known;
use graphburn_data::random::Key;
use graphburn_data::triples::Triples;
use graphburn_data::triples::{Missing, Protocol, Queries, Query, QuerySet, wikikg};

/// The multiplications that the final evaluation may spend on a split, which take two cores about
/// two minutes. FB15k-237 at 256 dimensions needs a twenty-fifth of them.
const FINAL_WORK: u64 = 1 << 42;
/// What it costs to count one score into a rank, in multiplications.
const RANKING_WORK: u64 = 32;

impl KgeModel {
    /// The queries of a split, or of at most `sample` of its triples, which the seed chooses.
    pub fn query_set(&self, split: &str, sample: Option<usize>) -> Result<QuerySet<'_>> {
        let key = Key::new(self.settings.config.seed).named("validation");
        self.graph.query_set(split, sample.map(|most| (most, key))).map_err(Error::input)
    }

    /// How many triples of a split the final evaluation ranks. That is never less than validation does.
    pub(super) fn most_final_triples(&self) -> usize {
        let negatives = match &self.graph.protocol {
            Protocol::Negatives([valid, test]) => valid.width.max(test.width),
            _ => self.graph.entities.count(),
        };
        affordable_triples(negatives, self.settings.config.dim).max(self.settings.max_triples)
    }

    /// MRR and Hits@k.
    pub fn evaluate(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        known: Known,
        watch: impl Watch,
    ) -> Result<Metrics> {
        self.ranks(weights, query_set, known, watch).map(|ranks| ranks.metrics(query_set))
    }

    pub fn ranks(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        known: Known,
        watch: impl Watch,
    ) -> Result<Ranks> {
        self.require_rule(known)?;
        let (rule, ranks) = match self.graph.protocol {
            Protocol::TopTails { .. } => {
                let best = self.predict(weights, &query_set.queries, wikikg::TOP, known, watch)?;
                return Ok(Ranks::in_lists(&self.graph.protocol, query_set, &ids(best)));
            }
            Protocol::Filtered => {
                let rule = if self.metagraphs.is_some() { "filtered, typed" } else { "filtered" };
                (rule, self.filtered_ranks(weights, query_set, watch)?)
            }
            Protocol::Negatives(_) => {
                ("given-negatives", self.among_negatives(weights, query_set, watch, rank_of_last)?)
            }
        };
        Ok(Ranks { rule, ranks })
    }

    /// The best `top` entities of each query with their scores, best first.
    pub fn predict(
        &self,
        weights: &Weights,
        queries: &[Query],
        top: usize,
        known: Known,
        watch: impl Watch,
    ) -> Result<Vec<Scored>> {
        let asks_heads = queries.iter().any(|query| query.missing == Missing::Head);
        if asks_heads && self.settings.queries == Queries::Tails {
            tracing::warn!("the run trained only on tails, so its heads may be poor");
        }
        self.best(weights, queries, top, self.skipped(known), watch)
    }

    /// The triples whose answers a ranking passes over.
    fn skipped(&self, known: Known) -> &[Triples] {
        if known == Known::Excluded { self.graph.known() } else { &[] }
    }

    /// Refuses to measure with known answers included, unless the data set's rule allows it.
    fn require_rule(&self, known: Known) -> Result<()> {
        match self.graph.protocol {
            Protocol::TopTails { .. } => Ok(()),
            _ if known == Known::Excluded => Ok(()),
            _ => Err(Error::input("--include-known is for WikiKG90Mv2's top 10 only")),
        }
    }

    /// The best candidates of each query: its answer and the negatives that the data set's rule allows.
    pub fn shortlists(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        known: Known,
        watch: impl Watch,
    ) -> Result<Vec<Vec<u32>>> {
        self.require_rule(known)?;
        // The sort is stable, so an answer that comes last loses its ties.
        let cut = |mut scored: Scored| {
            scored.sort_by(|a, b| b.1.total_cmp(&a.1));
            scored.into_iter().take(SHORTLIST).map(|(id, _)| id).collect()
        };
        if let Protocol::Negatives(_) = self.graph.protocol {
            return self.among_negatives(weights, query_set, watch, cut);
        }
        let mut best =
            self.best(weights, &query_set.queries, SHORTLIST, self.skipped(known), watch)?;
        if self.graph.protocol == Protocol::Filtered {
            let answers =
                query_set.answers.iter().copied().zip(self.score_answers(weights, query_set)?);
            best.iter_mut().zip(answers).for_each(|(list, answer)| list.push(answer));
        }
        Ok(best.into_iter().map(cut).collect())
    }
}

/// The rank of the last candidate, with ties at their mean rank.
fn rank_of_last(mut scored: Scored) -> f64 {
    let (_, own) = scored.pop().expect("the answer is there");
    let ahead = |&(_, score): &(u32, f32)| f64::from(score > own) + f64::from(score == own) / 2.0;
    1.0 + scored.iter().map(ahead).sum::<f64>()
}

fn affordable_triples(negatives: usize, dim: usize) -> usize {
    (FINAL_WORK / (2 * negatives.max(1) as u64 * (dim as u64 + RANKING_WORK))) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_benchmarks_are_ranked_whole_and_larger_graphs_are_not() {
        // FB15k-237 and YAGO3-10, and the split of a file of 2.5 million triples.
        assert!(
            affordable_triples(14_541, 4096) > 20_466 && affordable_triples(123_182, 2048) > 5000
        );
        assert!(affordable_triples(500_000, 256) < 125_000 / 5);
    }
}
