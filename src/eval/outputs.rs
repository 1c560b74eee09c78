//! What a network makes of some examples, on the host.

use crate::error::{Error, Result};
use burn::tensor::Tensor;

/// How far through a network rows go.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// Up to the head.
    Embedding,
    /// Through the head.
    Result,
}

/// A row of numbers for each of some examples.
#[derive(Clone)]
pub struct Outputs {
    pub width: usize,
    /// `[examples, width]`
    pub values: Vec<f32>,
}

impl Outputs {
    /// Reads `[examples, width]` from the device, and fails unless all is finite.
    pub fn read(rows: Tensor<2>) -> Result<Self> {
        Self { width: rows.dims()[1], values: rows.try_into_vec_as()? }.finite()
    }

    pub fn finite(self) -> Result<Self> {
        match self.values.iter().all(|value| value.is_finite()) {
            true => Ok(self),
            false => Err(Error::not_finite("a prediction is NaN or infinite")),
        }
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.width..][..self.width]
    }

    /// The rows at `indices`, in that order.
    pub fn select(&self, indices: impl IntoIterator<Item = u32>) -> Self {
        let rows = indices.into_iter().flat_map(|index| self.row(index as usize));
        Self { width: self.width, values: rows.copied().collect() }
    }

    /// The first half of each row, and then the second half of each.
    pub fn halved(&self) -> Self {
        let width = self.width / 2;
        let halves = |half: usize| self.values.chunks_exact(width).skip(half).step_by(2).flatten();
        Self { width, values: halves(0).chain(halves(1)).copied().collect() }
    }

    /// The dot product of two rows, which for nodes is the logit of their link.
    pub fn link(&self, [a, b]: [u32; 2]) -> f32 {
        self.row(a as usize).iter().zip(self.row(b as usize)).map(|(a, b)| a * b).sum()
    }
}

/// The class with the largest logit, or the first of several such.
pub fn best_class(logits: &[f32]) -> usize {
    (0..logits.len()).fold(0, |best, class| if logits[class] > logits[best] { class } else { best })
}
