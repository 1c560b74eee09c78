//! The queries that a model is evaluated on, by the rule of its data set.

use super::{Focus, Graph, Query, Split};
use crate::random::Key;

/// How a data set evaluates a model.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Protocol {
    /// Each end of a triple is ranked among all entities but the other known answers.
    #[default]
    Filtered,
    /// Each end is ranked among negatives that come with the valid and the test triples.
    Negatives([Negatives; 2]),
    /// WikiKG90Mv2's: a tail counts only within the best ten of all entities.
    TopTails {
        /// The queries of `test-dev` and `test-challenge`, whose answers OGB keeps.
        hidden: [Vec<Query>; 2],
    },
}

/// The given negatives of one split.
#[derive(Clone, Debug, PartialEq)]
pub struct Negatives {
    /// Negatives for each query.
    pub width: usize,
    /// `[triples, width]` for the tails, and the same for the heads.
    pub ids: [Vec<u32>; 2],
}

/// Held-out queries.
#[derive(Clone, Debug, Default)]
pub struct QuerySet<'a> {
    /// The queries, of which there is at least one.
    pub queries: Vec<Query>,
    /// The answer of each, or none if they are hidden.
    pub answers: Vec<u32>,
    /// The given negatives of each, under [`Protocol::Negatives`].
    pub negatives: Vec<&'a [u32]>,
    /// The queries of the whole split, of which these may be a sample.
    pub total: usize,
}

impl QuerySet<'_> {
    /// The names that [`Graph::query_set`] takes.
    pub const NAMES: [&'static str; 4] = ["valid", "test", "test-dev", "test-challenge"];
    /// The splits whose answers are hidden.
    pub const HIDDEN: [&'static str; 2] = [Self::NAMES[2], Self::NAMES[3]];

    /// Keeps the queries that `keeps` accepts with their answers, as the same share of the whole split.
    pub fn retain(&mut self, keeps: impl Fn(&Query, u32) -> bool) {
        fn pick<T>(all: &mut Vec<T>, flags: &[bool]) {
            let mut flags = flags.iter();
            all.retain(|_| flags.next() == Some(&true));
        }
        let both = self.queries.iter().zip(&self.answers);
        let flags = Vec::from_iter(both.map(|(query, &answer)| keeps(query, answer)));
        pick(&mut self.queries, &flags);
        pick(&mut self.answers, &flags);
        pick(&mut self.negatives, &flags);
        self.total = self.total * self.queries.len() / flags.len();
    }
}

impl Graph {
    /// The name of the test split, or of the valid split if the test answers are hidden.
    pub fn last_answered(&self) -> &'static str {
        if matches!(self.protocol, Protocol::TopTails { .. }) { "valid" } else { "test" }
    }

    /// All queries of the split `name`.
    pub fn query_set(&self, name: &str) -> Result<QuerySet<'_>, String> {
        self.queries_about(name, &Focus::default(), None)
    }

    /// The queries of the split `name` that are in `focus`. `sample` keeps at most so many triples, chosen by a key.
    pub fn queries_about(
        &self,
        name: &str,
        focus: &Focus,
        sample: Option<(usize, Key)>,
    ) -> Result<QuerySet<'_>, String> {
        let index = QuerySet::NAMES.iter().position(|&known| known == name);
        let (split, ends) = match (index, &self.protocol) {
            (Some(0), Protocol::TopTails { .. }) => (Split::Valid, 1),
            (Some(index @ 2..), Protocol::TopTails { hidden }) if !hidden[index - 2].is_empty() => {
                let queries = hidden[index - 2].clone();
                return Ok(QuerySet { total: queries.len(), queries, ..QuerySet::default() });
            }
            (Some(1), Protocol::TopTails { .. }) => {
                return Err(
                    "the data has no test triples, but test-dev and test-challenge, whose \
                            answers are hidden; `predict --submission` answers them"
                        .into(),
                );
            }
            (Some(index @ ..2), _) => (Split::ALL[1 + index], 2),
            _ => return Err(format!("the data has no {name} queries")),
        };
        let triples = self.triples(split);
        let asked = triples.iter().enumerate().filter(|(_, triple)| focus.has_relation(triple[1]));
        let mut positions = Vec::from_iter(asked.map(|(position, _)| position));
        let count = positions.len();
        let lack = || match focus.describe(self).filter(|_| !triples.is_empty()) {
            Some(question) => format!("the data has no {name} queries for {question}"),
            None => format!("the data has no {name} triples"),
        };
        if count == 0 {
            return Err(lack());
        } else if let Some((most, key)) = sample.filter(|&(most, _)| most < count) {
            let drawn = (0..most as u64).map(|index| key.shuffled(index, count as u64) as usize);
            positions = drawn.map(|at| positions[at]).collect();
        }
        let picked = triples.pick(positions.iter().copied());
        let (queries, answers) =
            picked.into_iter().flat_map(|triple| Query::of(triple).into_iter().take(ends)).unzip();
        let mut negatives = Vec::new();
        if let Protocol::Negatives(splits) = &self.protocol {
            let Negatives { width, ids } = &splits[split as usize - 1];
            let of = |at: usize| ids.each_ref().map(|ids| &ids[at * width..][..*width]);
            negatives.extend(positions.into_iter().flat_map(of));
        }
        let mut query_set = QuerySet { queries, answers, negatives, total: ends * count };
        query_set.retain(|query, _| focus.has(query));
        if query_set.queries.is_empty() { Err(lack()) } else { Ok(query_set) }
    }
}
