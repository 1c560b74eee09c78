//! Filtered ranks, counted block by block, so that no `[queries, entities]` tensor exists.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::{Bars, Error, Skip, Tally};
use burn::backend::tensor::{FloatTensor, IntTensor};
use burn::backend::{Backend, Dispatch, backend_extension};
use burn::tensor::{Int, Tensor};

/// How many candidates have beaten or tied each query's answer so far.
#[derive(Debug)]
pub struct RankCounts {
    /// `[queries, 1]`
    answers: Tensor<2>,
    skip: Skip,
    /// `[queries, 3]`: candidates above the answer, candidates level with it, and scores that are not finite.
    counts: Tensor<2, Int>,
}

impl RankCounts {
    /// Starts from the answers' scores, `[queries, 1]`. Each list in `skip` must hold its answer.
    pub fn new(answers: Tensor<2>, skip: Skip) -> Self {
        assert_eq!(answers.dims(), [skip.queries(), 1], "rank: one answer a query");
        Self { answers, counts: skip.for_each_query(&[0; 3]), skip }
    }
}

impl Tally for RankCounts {
    /// The answer's rank, from 1, with ties at their mean rank.
    type Item = f64;

    fn add(self, scores: Tensor<2>, first: u32) -> Self {
        assert_eq!(scores.dims()[0], self.skip.queries(), "rank: one row of scores a query");
        let counts = Dispatch::count_rivals(
            scores.into_dispatch(),
            self.answers.clone().into_dispatch(),
            self.skip.ids.clone().into_dispatch(),
            self.skip.spans.clone().into_dispatch(),
            self.counts.into_dispatch(),
            first,
        );
        Self { counts: Tensor::from_dispatch(counts), ..self }
    }

    fn bars(&self) -> Result<Bars, Error> {
        Ok(Bars { scores: self.answers.clone().try_into_vec_as()?, keeps_higher: false })
    }

    fn finish(self) -> Result<Vec<Self::Item>, Error> {
        let counts = self.counts.try_into_vec_as::<i32>()?;
        let rank = |&[above, level, broken]: &[i32; 3]| match broken {
            0 => Ok(1.0 + f64::from(above) + f64::from(level) / 2.0),
            _ => Err(Error::NotFinite),
        };
        counts.as_chunks().0.iter().map(rank).collect()
    }
}

/// The definition of one query's rank.
pub(crate) fn formula(scores: &[f32], answer: f32, skip: &[u32]) -> f64 {
    let candidates =
        || (0..).zip(scores).filter(|(id, _)| !skip.contains(id)).map(|(_, &score)| score);
    let above = candidates().filter(|&s| s > answer);
    let not_below = candidates().filter(|&s| s >= answer);
    1.0 + (above.count() + not_below.count()) as f64 / 2.0
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait RankOp: Backend {
    fn count_rivals(
        scores: FloatTensor<Self>,
        answers: FloatTensor<Self>,
        skip_ids: IntTensor<Self>,
        skip_spans: IntTensor<Self>,
        counts: IntTensor<Self>,
        first: u32,
    ) -> IntTensor<Self>;
}
