//! What a model of triples supplies.

use super::{Exam, TripleData};
use crate::cluster::Worker;
use crate::error::{Error, Result};
use crate::eval::{Scored, Wanted};
use crate::observer::Watch;
use crate::report::Section;
use crate::store::Weights;
use graphburn_data::Names;
use graphburn_data::triples::{KnownAnswers, Query, QuerySet, Walk};
use std::path::Path;

/// The facts that a model may read as it answers, if it reads any.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// The training triples, for queries whose answers are held out.
    Training,
    /// Also those that were held out only to measure the model, for a user's own questions.
    All,
}

/// A search for the best answers of some queries.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub queries: &'a [Query],
    pub top: usize,
    /// For each query, the entities to pass over.
    pub skipped: &'a KnownAnswers,
    /// Without it, every entity can answer every query.
    pub wanted: Option<&'a Wanted>,
    pub evidence: Evidence,
}

/// One worker's part in scoring triples. All workers call its methods together, and get the same results.
pub trait TripleModel: Send + Sync {
    fn data(&self) -> &TripleData;

    fn worker(&self) -> &Worker;

    /// About how many multiplications it takes to score one query against so many `candidates`.
    fn ranking_work(&self, candidates: usize) -> u64;

    /// The rank of each answer among its candidates, but the skipped, with ties at their mean rank.
    fn filtered_ranks(
        &self,
        weights: &Weights,
        exam: &Exam,
        watch: &mut dyn Watch,
    ) -> Result<Vec<f64>>;

    /// The best entities of each query, best first. Of equal scores, the lower id comes first.
    fn best(&self, weights: &Weights, search: Search, watch: &mut dyn Watch)
    -> Result<Vec<Scored>>;

    /// The score of each answer, exactly as a pass over all entities gives it.
    fn score_answers(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        evidence: Evidence,
    ) -> Result<Vec<f32>>;

    /// Gives `take` each query's given negatives and then its answer, with their scores, in the order of the queries.
    fn among_negatives(
        &self,
        weights: &Weights,
        query_set: &QuerySet,
        watch: &mut dyn Watch,
        take: &mut dyn FnMut(Scored),
    ) -> Result<()>;

    /// Whether it has [`Self::nearest`].
    fn has_embeddings(&self) -> bool {
        false
    }

    /// The `top` other entities by the cosine of their rows, the nearest first.
    fn nearest(
        &self,
        _: &Weights,
        _entity: u32,
        _top: usize,
        _: Option<&Wanted>,
    ) -> Result<Scored> {
        Err(Error::input(
            "--near needs embeddings, such as complex.toml's, and this model has none",
        ))
    }

    /// Whether it has [`Self::explain`].
    fn explains(&self) -> bool {
        false
    }

    /// The best walks from each query's anchor to its answer, best first.
    fn explain(&self, _: &Weights, _: &QuerySet, _: Evidence) -> Result<Vec<Vec<Walk>>> {
        Ok(Vec::new())
    }

    /// What a report shows of it besides its metrics.
    fn sections(&self, _: &Weights, _: &Names) -> Result<Vec<Section>> {
        Ok(Vec::new())
    }

    /// The names of the files that [`Self::export`] writes.
    fn export_files(&self) -> &'static [&'static str] {
        &[]
    }

    fn export(&self, _: &Weights, _folder: &Path) -> Result<()> {
        Err(Error::input(
            "this model has no embeddings to export; `predict --out` writes its answers",
        ))
    }
}
