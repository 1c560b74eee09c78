//! A trained model, as one worker holds it.

use super::{Answer, Evaluation, EvaluationRequest, Form, Question};
use crate::error::{Error, Result};
use crate::eval::{Metrics, Scored};
use crate::observer::Watch;
use crate::report::Findings;
use graphburn_data::triples::{Graph, Query, QuerySet, Split};
use graphburn_data::{Labels, Names};
use std::collections::BTreeMap;
use std::path::Path;

/// One worker's part in using a trained model. All workers call its methods together, and one call
/// ends before the next begins. None of them reads a file of the run or of its data.
pub trait Predictor: Send + Sync {
    /// Whether a split has anything to evaluate.
    fn has_examples(&self, split: Split) -> bool;

    fn evaluate(&self, request: &EvaluationRequest) -> Result<Evaluation>;

    fn answer(&self, question: &Question) -> Result<Answer<'_>>;

    /// Answers questions that are [alike](Question::is_like), each exactly as [`Self::answer`] would.
    /// The outer error is one that all of them have.
    fn answer_alike(&self, questions: &[&Question]) -> Result<Vec<Result<Answer<'_>>>> {
        Ok(questions.iter().map(|question| self.answer(question)).collect())
    }

    /// The most rows that the answer can have, for a question that names no file. It scores nothing.
    fn most_rows(&self, question: &Question) -> usize;

    fn form(&self) -> Form<'_>;

    /// Whether its answers can come with their paths.
    fn explains(&self) -> bool {
        false
    }

    /// The labels of the nodes or entities that its answers name.
    fn ids(&self) -> Option<&Labels> {
        None
    }

    /// The names of the files that [`Self::export`] writes.
    fn export_files(&self) -> &'static [&'static str] {
        &[]
    }

    /// Writes the model in formats that other tools read. Only the lead writes.
    fn export(&self, _folder: &Path) -> Result<()> {
        Err(Error::input("this run has nothing to export"))
    }

    /// What a report shows of the model on `splits`, which all have examples.
    fn findings(&self, splits: &[Split], _names: &Names) -> Result<Findings> {
        let metrics = evaluate_splits(self, splits)?;
        Ok(Findings { question: None, metrics, sections: Vec::new() })
    }

    /// The same model as one that ranks entities, if it is one.
    fn ranker(&self) -> Option<&dyn Ranker> {
        None
    }
}

/// Gives `answer` all `queries` of one key at once, and returns its answers in the order of the queries.
pub fn answer_together<'a, K: Ord, Q>(
    queries: impl Iterator<Item = Result<(K, Q)>>,
    answer: impl Fn(K, &[Q]) -> Result<Vec<Answer<'a>>>,
) -> Vec<Result<Answer<'a>>> {
    let mut answers = BTreeMap::new();
    let mut groups = BTreeMap::<K, (Vec<usize>, Vec<Q>)>::new();
    for (place, query) in queries.enumerate() {
        match query {
            Ok((key, query)) => groups.entry(key).or_default().extend([(place, query)]),
            Err(error) => _ = answers.insert(place, Err(error)),
        }
    }
    for (key, (places, queries)) in groups {
        match answer(key, &queries) {
            Ok(own) => answers.extend(places.into_iter().zip(own.into_iter().map(Ok))),
            Err(error) => {
                answers.extend(places.into_iter().map(|place| (place, Err(error.clone()))))
            }
        }
    }
    answers.into_values().collect()
}

/// The name and the metrics of each of `splits`.
pub fn evaluate_splits(
    predictor: &(impl Predictor + ?Sized),
    splits: &[Split],
) -> Result<Vec<(String, Metrics)>> {
    let evaluate = |split: &Split| {
        let request = EvaluationRequest { split: Some(split.name().into()), ..Default::default() };
        predictor.evaluate(&request).map(Into::into)
    };
    splits.iter().map(evaluate).collect()
}

/// Whether an answer that the data already holds may be given.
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

/// A model that ranks the entities of a knowledge graph, and so can submit answers and join an ensemble.
pub trait Ranker {
    fn graph(&self) -> &Graph;

    /// The best `top` entities of each query, best first.
    fn complete(&self, queries: &[Query], top: usize, known: Known) -> Result<Vec<Scored>>;

    /// The best candidates of each query: its answer and the negatives that the data set's rule allows.
    fn shortlists(
        &self,
        query_set: &QuerySet,
        known: Known,
        watch: &mut dyn Watch,
    ) -> Result<Vec<Vec<u32>>>;
}
