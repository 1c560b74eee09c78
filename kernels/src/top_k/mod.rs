//! The best candidates of each query, kept while blocks of scores stream past.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::{Bars, Error, Skip, Tally};
use burn::backend::tensor::{FloatTensor, IntTensor};
use burn::backend::{Backend, Dispatch, backend_extension};
use burn::tensor::{Int, Tensor};

/// The key of a free slot, below that of every score.
const FREE: i32 = i32::MIN;
/// The key of a score that is not finite. It rises to the top, where it cannot be missed.
const BROKEN: i32 = i32::MAX;

/// Maps the bits of a float to an integer of the same order, and back.
#[inline(always)]
fn ordered(bits: i32) -> i32 {
    bits ^ ((bits >> 31) & i32::MAX)
}

/// The best `k` candidates of each query so far. Of equal scores, the lower id comes first.
#[derive(Debug)]
pub struct TopK {
    skip: Skip,
    /// `[queries, 2 k]`: pairs of a score's key and its id, best first.
    best: Tensor<2, Int>,
}

impl TopK {
    /// Starts with no candidates, for the queries of `skip`.
    pub fn new(k: usize, skip: Skip) -> Self {
        Self { best: skip.for_each_query(&[FREE, 0].repeat(k)), skip }
    }
}

impl Tally for TopK {
    /// Ids and scores, best first; fewer than `k` if there were not as many.
    type Item = Vec<(u32, f32)>;

    fn add(self, scores: Tensor<2>, first: u32) -> Self {
        assert_eq!(scores.dims()[0], self.skip.queries(), "top-k: one row of scores a query");
        let best = Dispatch::merge_best(
            scores.into_dispatch(),
            self.skip.ids.clone().into_dispatch(),
            self.skip.spans.clone().into_dispatch(),
            self.best.into_dispatch(),
            first,
        );
        Self { best: Tensor::from_dispatch(best), ..self }
    }

    /// The worst score of each list, which is NaN until that is full.
    fn bars(&self) -> Result<Bars, Error> {
        let keys =
            self.best.clone().narrow(1, self.best.dims()[1] - 2, 1).try_into_vec_as::<i32>()?;
        let scores = keys.into_iter().map(|key| f32::from_bits(ordered(key) as u32)).collect();
        Ok(Bars { scores, keeps_higher: true })
    }

    fn finish(self) -> Result<Vec<Self::Item>, Error> {
        let width = self.best.dims()[1];
        let decode = |&[key, id]: &[i32; 2]| match key {
            FREE => None,
            BROKEN => Some(Err(Error::NotFinite)),
            _ => Some(Ok((id as u32, f32::from_bits(ordered(key) as u32)))),
        };
        let best = self.best.try_into_vec_as::<i32>()?;
        best.chunks(width).map(|row| row.as_chunks().0.iter().map_while(decode).collect()).collect()
    }
}

/// The definition of one query's best candidates.
pub(crate) fn formula(scores: &[f32], k: usize, skip: &[u32]) -> Vec<(u32, f32)> {
    let mut all: Vec<_> =
        (0..).zip(scores.iter().copied()).filter(|(id, _)| !skip.contains(id)).collect();
    all.sort_by(|a, b| b.1.total_cmp(&a.1));
    all.truncate(k);
    all
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait TopKOp: Backend {
    fn merge_best(
        scores: FloatTensor<Self>,
        skip_ids: IntTensor<Self>,
        skip_spans: IntTensor<Self>,
        best: IntTensor<Self>,
        first: u32,
    ) -> IntTensor<Self>;
}
