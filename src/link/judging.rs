//! Answers and metrics, of one model or of several, by the rule of the data set.

use super::ranking::Scored;
use super::{LinkTask, Ranks};
use crate::error::{Error, Result};
use crate::learner::{Metrics, Watch};
use crate::weights::Weights;
use graphburn_data::random::Key;
use graphburn_data::triples::{Exam, Missing, Protocol, Queries, Query, wikikg};
use std::collections::BTreeMap;

/// The answers of each model that an ensemble hears.
pub(super) const SHORTLIST: usize = 100;
/// The multiplications that the final evaluation may spend on a split, which take two cores about
/// two minutes. FB15k-237 at 256 dimensions needs a twenty-fifth of them.
const FINAL_WORK: u64 = 1 << 42;
/// What it costs to count one score into a rank, in multiplications.
const RANKING_WORK: u64 = 32;

/// Whether an answer that the graph already holds may be given.
#[derive(Clone, Copy, PartialEq)]
pub enum Known {
    Excluded,
    Included,
}

impl Known {
    pub fn included_if(flag: bool) -> Self {
        if flag { Self::Included } else { Self::Excluded }
    }
}

impl<'a> LinkTask<'a> {
    /// The queries of a split, or of at most `sample` of its triples, which the seed chooses.
    pub fn exam(&self, split: &str, sample: Option<usize>) -> Result<Exam<'a>> {
        let key = Key::new(self.config.seed).named("validation");
        self.graph.exam(split, sample.map(|most| (most, key))).map_err(Error::Input)
    }

    /// How many triples of a split the final evaluation ranks. That is never less than validation does.
    pub(super) fn most_final_triples(&self) -> usize {
        let rivals = match &self.graph.protocol {
            Protocol::Negatives([valid, test]) => valid.width.max(test.width),
            _ => self.graph.entities.count(),
        };
        affordable_triples(rivals, self.config.model.dim).max(self.config.eval.max_triples)
    }

    /// MRR and Hits@k.
    pub fn evaluate(
        &self,
        weights: &Weights,
        exam: &Exam,
        known: Known,
        watch: impl Watch,
    ) -> Result<Metrics> {
        self.ranks(weights, exam, known, watch).map(|ranks| ranks.metrics(exam))
    }

    pub fn ranks(
        &self,
        weights: &Weights,
        exam: &Exam,
        known: Known,
        watch: impl Watch,
    ) -> Result<Ranks> {
        let (rule, ranks) = match self.graph.protocol {
            Protocol::TopTails { .. } => {
                let best = self.predict(weights, &exam.queries, wikikg::TOP, known, watch)?;
                return Ok(Ranks::in_lists(&self.graph.protocol, exam, &ids(best)));
            }
            _ if known == Known::Included => {
                return Err(Error::Input(
                    "--include-known is for WikiKG90Mv2's top 10 only".into(),
                ));
            }
            Protocol::Filtered => ("filtered", self.filtered_ranks(weights, exam, watch)?),
            Protocol::Negatives(_) => {
                ("given-negatives", self.among_negatives(weights, exam, watch, rank_of_last)?)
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
        if asks_heads && self.config.train.queries == Queries::Tails {
            tracing::warn!("the run trained only on tails, so its heads may be poor");
        }
        let known = if known == Known::Excluded { self.graph.known() } else { &[] };
        self.best(weights, queries, top, known, watch)
    }

    /// The best candidates of each query: its answer and the rivals that the data set's rule allows.
    pub fn shortlists(
        &self,
        weights: &Weights,
        exam: &Exam,
        watch: impl Watch,
    ) -> Result<Vec<Vec<u32>>> {
        // The sort is stable, so an answer that comes last loses its ties.
        let cut = |mut scored: Scored| {
            scored.sort_by(|a, b| b.1.total_cmp(&a.1));
            scored.into_iter().take(SHORTLIST).map(|(id, _)| id).collect()
        };
        if let Protocol::Negatives(_) = self.graph.protocol {
            return self.among_negatives(weights, exam, watch, cut);
        }
        let mut best = self.best(weights, &exam.queries, SHORTLIST, self.graph.known(), watch)?;
        if self.graph.protocol == Protocol::Filtered {
            let answers = exam.answers.iter().copied().zip(self.score_answers(weights, exam)?);
            best.iter_mut().zip(answers).for_each(|(list, answer)| list.push(answer));
        }
        Ok(best.into_iter().map(cut).collect())
    }
}

/// Combines models by rank, since their scores have no common scale. An entity earns `1 / √rank`
/// from each model that has it in its [`LinkTask::shortlists`] (Cattaneo et al. 2022).
#[derive(Default)]
pub struct Ensemble {
    /// `[models, queries, shortlist]`
    pub members: Vec<Vec<Vec<u32>>>,
}

impl Ensemble {
    /// The best entities of each query, best first. Of equals, the lower id comes first.
    pub fn shortlists(&self) -> Vec<Vec<u32>> {
        let combine = |query: usize| {
            let mut votes = BTreeMap::<u32, f64>::new();
            for member in &self.members {
                // Given negatives may repeat, but count once.
                let ranks: BTreeMap<_, _> = member[query]
                    .iter()
                    .copied()
                    .enumerate()
                    .rev()
                    .map(|(at, id)| (id, at + 1))
                    .collect();
                ranks.into_iter().for_each(|(id, rank)| {
                    *votes.entry(id).or_default() += (rank as f64).sqrt().recip()
                });
            }
            let mut votes = Vec::from_iter(votes);
            votes.sort_by(|a, b| b.1.total_cmp(&a.1));
            votes.iter().take(SHORTLIST).map(|&(id, _)| id).collect()
        };
        (0..self.members[0].len()).map(combine).collect()
    }
}

pub fn ids(lists: Vec<Scored>) -> Vec<Vec<u32>> {
    lists.into_iter().map(|list| list.into_iter().map(|(id, _)| id).collect()).collect()
}

/// With ties at their mean rank.
fn rank_of_last(mut scored: Scored) -> f64 {
    let (_, own) = scored.pop().expect("the answer is there");
    let ahead = |&(_, score): &(u32, f32)| f64::from(score > own) + f64::from(score == own) / 2.0;
    1.0 + scored.iter().map(ahead).sum::<f64>()
}

fn affordable_triples(rivals: usize, dim: usize) -> usize {
    (FINAL_WORK / (2 * rivals.max(1) as u64 * (dim as u64 + RANKING_WORK))) as usize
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
