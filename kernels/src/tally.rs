//! What rank counting and top-k share: they see scores a block at a time, and ignore some ids.

use crate::Error;
use burn::tensor::{DType, Device, Int, Tensor, TensorData};
use std::ops::Range;

/// What some queries keep while blocks of their scores stream past.
pub trait Tally: Send + Sized {
    /// The result of one query.
    type Item;

    /// Takes in `scores`, `[queries, candidates]`, whose columns have the ids from `first` on.
    #[must_use]
    fn add(self, scores: Tensor<2>, first: u32) -> Self;

    /// What it compares the next scores with. On a GPU, this waits for the device.
    fn bars(&self) -> Result<Bars, Error>;

    /// Reads the results, or fails if a score was not finite.
    fn finish(self) -> Result<Vec<Self::Item>, Error>;
}

/// For each query, a score below which it does not matter what a candidate's is.
pub struct Bars {
    pub(crate) scores: Vec<f32>,
    /// Whether the scores above them matter.
    pub(crate) keeps_higher: bool,
}

/// The candidates to ignore: for each query, a sorted list of distinct ids.
/// Queries may share a list.
#[derive(Clone, Debug)]
pub struct Skip {
    /// `[1, ids]`: all the lists, one after another.
    pub(crate) ids: Tensor<2, Int>,
    /// `[queries, 2]`: where each query's list starts and ends.
    pub(crate) spans: Tensor<2, Int>,
}

impl Skip {
    /// Query `i` ignores `ids[spans[i]]`.
    pub fn new(ids: &[u32], spans: &[Range<u32>], device: &Device) -> Self {
        assert!(spans.iter().all(|span| span.start <= span.end && span.end as usize <= ids.len()));
        // The extra id belongs to no list; a device cannot hold an empty tensor.
        let ids = ids.iter().chain([&0]).map(|&id| id as i32).collect();
        let bounds = spans.iter().flat_map(|span| [span.start as i32, span.end as i32]).collect();
        Self { ids: integers(ids, 1, device), spans: integers(bounds, spans.len(), device) }
    }

    /// The lists of `count` queries from `first` on.
    pub fn narrow(&self, first: usize, count: usize) -> Self {
        Self { ids: self.ids.clone(), spans: self.spans.clone().narrow(0, first, count) }
    }

    pub(crate) fn queries(&self) -> usize {
        self.spans.dims()[0]
    }

    /// A matrix with `row` for every query, on the same device.
    pub(crate) fn for_each_query(&self, row: &[i32]) -> Tensor<2, Int> {
        integers(row.repeat(self.queries()), self.queries(), &self.spans.device())
    }
}

fn integers(values: Vec<i32>, height: usize, device: &Device) -> Tensor<2, Int> {
    let shape = [height, values.len() / height];
    Tensor::from_data(TensorData::new(values, shape), (device, DType::I32))
}
