//! Answers and metrics, by the rule of the data set.

use super::{Evidence, Search, TripleData, TripleModel};
use crate::error::{Error, Result};
use crate::eval::{Metrics, Ranks, Rule, SHORTLIST, Scored, Wanted, ids};
use crate::observer::Watch;
use crate::store::Weights;
use crate::task::{Candidates, Chosen, Known};
use graphburn_data::random::Key;
use graphburn_data::triples::{Focus, KnownAnswers, Triples};
use graphburn_data::triples::{Protocol, Query, QuerySet, Split, wikikg};

/// The multiplications that the final evaluation may spend on a split, which take two cores about
/// two minutes. FB15k-237 at 256 dimensions needs a twenty-fifth of them.
const FINAL_WORK: u64 = 1 << 42;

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

impl TripleData {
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

    pub fn can_validate(&self) -> bool {
        !self.graph.triples(Split::Valid).is_empty()
    }

    /// Refuses a split on which the run's metric could not be computed.
    pub fn require_metric(&self, split: Split) -> Result<()> {
        let cause = "the valid split is empty; fill or remove its file or mask, or set eval.enabled = false";
        match split == Split::Valid && self.graph.declares_valid && !self.can_validate() {
            true => Err(Error::in_file(&self.settings.config.data.path, cause)),
            false if self.graph.triples(split).is_empty() => Ok(()),
            false => self.query_set(split.name(), &self.focus, Some(1)).map(drop),
        }
    }

    /// The queries that every validation ranks.
    pub fn validation_set(&self) -> Result<QuerySet<'_>> {
        self.query_set("valid", &self.focus, Some(self.settings.max_triples))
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

    /// The triples whose answers a ranking passes over.
    fn skipped(&self, known: Known) -> &[Triples] {
        if known == Known::Excluded { self.graph.known() } else { &[] }
    }
}

/// What to answer some queries with.
#[derive(Clone, Copy)]
pub(super) struct Choice<'a> {
    pub top: usize,
    pub known: Known,
    pub chosen: &'a Chosen,
    pub evidence: Evidence,
}

impl dyn TripleModel + '_ {
    /// The metrics of the queries of a split that are in `focus`, by the data set's own rule.
    pub fn evaluate(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        focus: &Focus,
        watch: &mut dyn Watch,
    ) -> Result<Metrics> {
        let exam = self.data().exam(query_set, None, Known::Excluded)?;
        let metrics = self.ranks(weights, &exam, watch)?.metrics(query_set);
        Ok(Metrics { question: focus.describe(&self.data().graph), ..metrics })
    }

    /// The final metrics of a split, unless it is empty.
    pub fn final_metrics(
        &self,
        weights: &Weights,
        split: Split,
        watch: &mut dyn Watch,
    ) -> Result<Option<Metrics>> {
        let data = self.data();
        if data.graph.triples(split).is_empty() {
            return Ok(None);
        }
        let most = self.affordable_triples(FINAL_WORK).max(data.settings.max_triples);
        let mut evaluate = |focus: &Focus| {
            self.evaluate(weights, &data.query_set(split.name(), focus, Some(most))?, focus, watch)
        };
        let own = evaluate(&data.focus)?;
        let overall = own.question.is_some().then(|| evaluate(&Focus::default()).map(Box::new));
        Ok(Some(Metrics { overall: overall.transpose()?, ..own }))
    }

    /// How many triples so many multiplications can rank.
    pub(super) fn affordable_triples(&self, work: u64) -> usize {
        let graph = &self.data().graph;
        let candidates = match &graph.protocol {
            Protocol::Negatives([valid, test]) => valid.width.max(test.width),
            _ => graph.entities.count(),
        };
        (work / (2 * self.ranking_work(candidates).max(1))) as usize
    }

    /// The ranks that the model and its baseline give.
    pub(super) fn ranks(
        &self,
        weights: &Weights,
        exam: &Exam,
        watch: &mut dyn Watch,
    ) -> Result<Ranks> {
        let data = self.data();
        let mut baseline = None;
        let own = rayon::in_place_scope(|scope| {
            scope.spawn(|_| baseline = Some(data.baseline_ranks(exam)));
            self.own_ranks(weights, exam, watch)
        });
        Ok(Ranks { baseline, ..own? })
    }

    /// The ranks that the model gives. An answer that is no candidate has none.
    pub fn own_ranks(
        &self,
        weights: &Weights,
        exam: &Exam,
        watch: &mut dyn Watch,
    ) -> Result<Ranks> {
        let Exam { query_set, method, chosen, skipped, wanted } = exam;
        let mut ranks = Vec::new();
        let rule = match method {
            Method::TopTails => {
                let queries = &query_set.queries;
                let search = Search {
                    queries,
                    top: wikikg::TOP,
                    skipped,
                    wanted: None,
                    evidence: Evidence::Training,
                };
                let best = self.best(weights, search, watch)?;
                return Ok(Ranks::in_lists(&self.data().graph.protocol, query_set, &ids(best)));
            }
            Method::Filtered => {
                ranks = self.filtered_ranks(weights, exam, watch)?;
                Rule { name: chosen.qualify("filtered"), candidates: chosen.name() }
            }
            Method::Negatives => {
                self.among_negatives(weights, query_set, watch, &mut |scored| {
                    ranks.push(rank_of_last(scored))
                })?;
                Rule { name: "given-negatives".into(), candidates: "given" }
            }
        };
        let is_out = |&at: &usize| {
            wanted.as_ref().is_some_and(|wanted| !wanted.has(at, query_set.answers[at]))
        };
        let missed = Vec::from_iter((0..ranks.len()).filter(is_out));
        missed.iter().for_each(|&at| ranks[at] = f64::INFINITY);
        if !missed.is_empty() {
            tracing::warn!(
                "{} answers never stand at that end in training, and so count as missed",
                missed.len()
            );
        }
        Ok(Ranks { rule, ranks, baseline: None })
    }

    /// The best entities of each query with their scores, best first.
    pub(super) fn predict(
        &self,
        weights: &Weights,
        queries: &[Query],
        Choice { top, known, chosen, evidence }: Choice,
        watch: &mut dyn Watch,
    ) -> Result<Vec<Scored>> {
        let data = self.data();
        let skipped = &KnownAnswers::collect(queries, data.skipped(known));
        let wanted = data.wanted(queries, chosen, &data.graph.splits);
        self.best(
            weights,
            Search { queries, top, skipped, wanted: wanted.as_ref(), evidence },
            watch,
        )
    }

    /// The best candidates of each query: its answer and the negatives that the data set's rule allows.
    pub(super) fn shortlists(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        known: Known,
        watch: &mut dyn Watch,
    ) -> Result<Vec<Vec<u32>>> {
        let graph = &self.data().graph;
        require_rule(matches!(graph.protocol, Protocol::TopTails { .. }), known)?;
        // The sort is stable, so an answer that comes last loses its ties.
        let cut = |mut scored: Scored| {
            scored.sort_by(|a, b| b.1.total_cmp(&a.1));
            scored.into_iter().take(SHORTLIST).map(|(id, _)| id).collect()
        };
        if let Protocol::Negatives(_) = graph.protocol {
            let mut lists = Vec::new();
            self.among_negatives(weights, query_set, watch, &mut |scored| lists.push(cut(scored)))?;
            return Ok(lists);
        }
        let evidence = Evidence::Training;
        let choice =
            Choice { top: SHORTLIST, known, chosen: &Chosen::usual(&graph.entities), evidence };
        let mut best = self.predict(weights, &query_set.queries, choice, watch)?;
        if graph.protocol == Protocol::Filtered {
            let answers = query_set
                .answers
                .iter()
                .copied()
                .zip(self.score_answers(weights, query_set, evidence)?);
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
