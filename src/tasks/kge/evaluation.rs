//! Answers and metrics, by the rule of the data set.

use super::KgeModel;
use crate::error::{Error, Result};
use crate::eval::{Metrics, Ranks, Rule, SHORTLIST, Scored, Wanted, ids};
use crate::observer::Watch;
use crate::store::Weights;
use crate::task::{Candidates, Chosen, Known};
use graphburn_data::random::Key;
use graphburn_data::triples::{Focus, KnownAnswers, Triples};
use graphburn_data::triples::{Missing, Protocol, Queries, Query, QuerySet, wikikg};

/// The multiplications that the final evaluation may spend on a split, which take two cores about
/// two minutes. FB15k-237 at 256 dimensions needs a twenty-fifth of them.
const FINAL_WORK: u64 = 1 << 42;
/// What it costs to count one score into a rank, in multiplications.
const RANKING_WORK: u64 = 32;

/// Held-out queries with all that ranking them takes, which is the same for a model and its baseline.
pub struct Exam<'a> {
    pub query_set: QuerySet<'a>,
    pub method: Method,
    chosen: Chosen,
    pub wanted: Option<Wanted>,
    /// For each query, the entities to pass over.
    pub skipped: KnownAnswers,
}

/// How an answer gets its rank. [`Protocol`] tells of each.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Filtered,
    Negatives,
    TopTails,
}

impl KgeModel {
    /// The queries of a split that are in `focus`, or of at most `sample` of those triples, which the seed chooses.
    pub fn query_set(
        &self,
        split: &str,
        focus: &Focus,
        sample: Option<usize>,
    ) -> Result<QuerySet<'_>> {
        let key = Key::new(self.settings.config.seed).named("validation");
        self.graph.queries_about(split, focus, sample.map(|most| (most, key))).map_err(Error::input)
    }

    /// How many triples of a split the final evaluation ranks. That is never less than validation does.
    pub(super) fn most_final_triples(&self) -> usize {
        let negatives = match &self.graph.protocol {
            Protocol::Negatives([valid, test]) => valid.width.max(test.width),
            _ => self.graph.entities.count(),
        };
        affordable_triples(negatives, self.settings.config.dim).max(self.settings.max_triples)
    }

    /// Prepares to rank the answers of `query_set` among `candidates`, or else by the data set's own rule.
    pub fn exam<'a>(
        &self,
        query_set: &QuerySet<'a>,
        candidates: Option<&Candidates>,
        known: Known,
    ) -> Result<Exam<'a>> {
        let method = match self.graph.protocol {
            Protocol::Negatives(_) if candidates.is_none() => Method::Negatives,
            Protocol::TopTails { .. } if candidates.is_none() => Method::TopTails,
            _ => Method::Filtered,
        };
        require_rule(method == Method::TopTails, known)?;
        let mut query_set = query_set.clone();
        let chosen = match method {
            Method::Filtered => self.chosen(candidates, &query_set.queries)?,
            _ => Chosen::All,
        };
        if let Chosen::Listed(ids) = &chosen {
            let before = query_set.queries.len();
            query_set.retain(|_, answer| ids.binary_search(&answer).is_ok());
            match query_set.queries.len() {
                0 => {
                    return Err(Error::input(
                        "no query has its answer among the listed candidates",
                    ));
                }
                kept if kept == before => {}
                kept => tracing::warn!(
                    "{kept} of {before} queries have their answer among the listed candidates, and only those count"
                ),
            }
        }
        let known = match method {
            Method::Filtered => &self.graph.splits,
            Method::Negatives => &[][..],
            Method::TopTails => self.skipped(known),
        };
        Ok(Exam {
            // A held-out triple must not make its own answer a candidate.
            wanted: self.wanted(&query_set.queries, &chosen, std::slice::from_ref(self.trained())),
            skipped: KnownAnswers::collect(&query_set.queries, known),
            query_set,
            method,
            chosen,
        })
    }

    /// The metrics of the queries of a split that are in `focus`, by the data set's own rule.
    pub fn evaluate(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        focus: &Focus,
        watch: impl Watch,
    ) -> Result<Metrics> {
        let exam = self.exam(query_set, None, Known::Excluded)?;
        let metrics = self.ranks(weights, &exam, watch)?.metrics(query_set);
        Ok(Metrics { question: focus.describe(&self.graph), ..metrics })
    }

    /// The ranks that the model and its baseline give.
    pub fn ranks(&self, weights: &Weights, exam: &Exam, watch: impl Watch) -> Result<Ranks> {
        Ok(Ranks {
            baseline: Some(self.baseline_ranks(exam)),
            ..self.own_ranks(weights, exam, watch)?
        })
    }

    /// The ranks that the model gives.
    pub fn own_ranks(&self, weights: &Weights, exam: &Exam, watch: impl Watch) -> Result<Ranks> {
        let Exam { query_set, method, chosen, skipped, .. } = exam;
        let (name, candidates, ranks) = match method {
            Method::TopTails => {
                let best =
                    self.best(weights, &query_set.queries, wikikg::TOP, skipped, None, watch)?;
                return Ok(Ranks::in_lists(&self.graph.protocol, query_set, &ids(best)));
            }
            Method::Filtered => (
                chosen.qualify("filtered"),
                chosen.name(),
                self.filtered_ranks(weights, exam, watch)?,
            ),
            Method::Negatives => (
                "given-negatives".into(),
                "given",
                self.among_negatives(weights, query_set, watch, rank_of_last)?,
            ),
        };
        Ok(Ranks { rule: Rule { name, candidates }, ranks, baseline: None })
    }

    /// The best `top` entities of each query with their scores, best first.
    pub fn predict(
        &self,
        weights: &Weights,
        queries: &[Query],
        top: usize,
        known: Known,
        chosen: &Chosen,
        watch: impl Watch,
    ) -> Result<Vec<Scored>> {
        let asks_heads = queries.iter().any(|query| query.missing == Missing::Head);
        if asks_heads && self.settings.queries == Queries::Tails {
            tracing::warn!("the run trained only on tails, so its heads may be poor");
        }
        let skipped = KnownAnswers::collect(queries, self.skipped(known));
        let wanted = self.wanted(queries, chosen, &self.graph.splits);
        self.best(weights, queries, top, &skipped, wanted.as_ref(), watch)
    }

    /// The triples whose answers a ranking passes over.
    fn skipped(&self, known: Known) -> &[Triples] {
        if known == Known::Excluded { self.graph.known() } else { &[] }
    }

    /// The best candidates of each query: its answer and the negatives that the data set's rule allows.
    pub fn shortlists(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        known: Known,
        watch: impl Watch,
    ) -> Result<Vec<Vec<u32>>> {
        require_rule(matches!(self.graph.protocol, Protocol::TopTails { .. }), known)?;
        // The sort is stable, so an answer that comes last loses its ties.
        let cut = |mut scored: Scored| {
            scored.sort_by(|a, b| b.1.total_cmp(&a.1));
            scored.into_iter().take(SHORTLIST).map(|(id, _)| id).collect()
        };
        if let Protocol::Negatives(_) = self.graph.protocol {
            return self.among_negatives(weights, query_set, watch, cut);
        }
        let mut best = self.predict(
            weights,
            &query_set.queries,
            SHORTLIST,
            known,
            &Chosen::usual(&self.graph.entities),
            watch,
        )?;
        if self.graph.protocol == Protocol::Filtered {
            let answers =
                query_set.answers.iter().copied().zip(self.score_answers(weights, query_set)?);
            best.iter_mut().zip(answers).for_each(|(list, answer)| list.push(answer));
        }
        Ok(best.into_iter().map(cut).collect())
    }
}

/// Refuses to measure with known answers included, unless the rule `allows` it.
fn require_rule(allows: bool, known: Known) -> Result<()> {
    match allows || known == Known::Excluded {
        true => Ok(()),
        false => Err(Error::input("--include-known is for WikiKG90Mv2's top 10 only")),
    }
}

/// The rank of the last candidate, with ties at their mean rank.
pub fn rank_of_last(mut scored: Scored) -> f64 {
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
