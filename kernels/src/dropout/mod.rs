//! Dropout whose mask is a function of a key and the position, and so the same on every backend.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::bias::column_sums;
use crate::gradient::differentiable;
use crate::index::Index;
use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::{Tensor, TensorData};
use std::{fmt, sync::Arc};

/// Zeroes each value with probability `rate`, and scales the others to keep the mean.
///
/// # Shapes
/// `rows` and the result: `[batch, dim]`
pub fn dropout(rows: Tensor<2>, rate: f32, key: u64) -> Tensor<2> {
    dropout_by(rows, None, rate, key)
}

/// A number for each row of a matrix. A clone shares them.
#[derive(Clone)]
pub struct RowIds(Arc<Index>);

impl RowIds {
    /// Rows past the last of `ids` have the id 0.
    pub fn new(ids: impl Iterator<Item = u32>) -> Self {
        Self(Arc::new(Index::new(ids)))
    }
}

impl fmt::Debug for RowIds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ids", self.0.values.len())
    }
}

/// Dropout in which a row's mask follows from its id and not its position, if there are `ids`.
pub fn dropout_by(rows: Tensor<2>, ids: Option<&RowIds>, rate: f32, key: u64) -> Tensor<2> {
    if rate == 0.0 {
        return rows;
    }
    // The gradient is the same dropout, so no mask is stored.
    let mask = Mask::new(rate, key);
    let ids = ids.cloned();
    let drop = move |rows: Tensor<2>| mask.apply(&rows, &rows, ids.as_ref(), Mode::Plain);
    differentiable([rows], |[rows]| (drop(rows), move |gradient, _| [Some(drop(gradient))]))
}

/// `dropout_by(max(rows + bias, 0))` in one pass, for a `[1, dim]` bias.
pub fn activate(
    rows: Tensor<2>,
    bias: Option<Tensor<2>>,
    ids: Option<&RowIds>,
    rate: f32,
    key: u64,
) -> Tensor<2> {
    let mask = Mask::new(rate, key);
    let gradients = move |gradient, result: &_| mask.apply(&gradient, result, None, Mode::Gradient);
    let Some(bias) = bias else {
        return differentiable([rows], |[rows]| {
            let result = mask.apply(&rows, &rows, ids, Mode::Rectified);
            (result.clone(), move |gradient, _| [Some(gradients(gradient, &result))])
        });
    };
    assert_eq!(bias.dims(), [1, rows.dims()[1]], "activate: one bias a column");
    differentiable([rows, bias], |[rows, bias]| {
        let result = mask.apply(&rows, &bias, ids, Mode::Biased);
        (result.clone(), move |gradient, [_, wants_bias]: [bool; 2]| {
            let gradients = gradients(gradient, &result);
            [Some(gradients.clone()), wants_bias.then(|| column_sums(gradients))]
        })
    })
}

/// What the kernel makes of its rows and its `other` matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    /// Drops from the rows, and does not read the other matrix.
    Plain,
    /// Drops from `max(rows, 0)`.
    Rectified,
    /// Drops from `max(rows + other, 0)`.
    Biased,
    /// Scales the rows where the other matrix, a result of the forward pass, is above 0.
    Gradient,
}

/// The definition of [`dropout`].
pub(crate) fn formula(rows: Tensor<2>, ids: Option<&RowIds>, rate: f32, key: u64) -> Tensor<2> {
    let mask = Mask::new(rate, key);
    let [height, width] = rows.dims();
    let factors =
        (0..height * width).map(|at| mask.factor(row_id(ids, at / width), (at % width) as u32));
    let factors = TensorData::new(factors.collect::<Vec<f32>>(), [height, width]);
    Tensor::from_data(factors, &rows.device()) * rows
}

#[inline(always)]
fn row_id(ids: Option<&RowIds>, row: usize) -> u32 {
    ids.map_or(row as u32, |ids| ids.0.values.get(row).copied().unwrap_or(0))
}

#[derive(Clone, Copy, Debug)]
struct Mask {
    keys: [u32; 2],
    /// A value is dropped if its random number is below this.
    threshold: u32,
    scale: f32,
}

impl Mask {
    fn new(rate: f32, key: u64) -> Self {
        assert!((0.0..1.0).contains(&rate), "dropout: the rate is {rate}");
        Self {
            keys: [key as u32, (key >> 32) as u32],
            threshold: (f64::from(rate) * f64::from(u32::MAX)) as u32,
            scale: 1.0 / (1.0 - rate),
        }
    }

    fn apply(
        self,
        rows: &Tensor<2>,
        other: &Tensor<2>,
        ids: Option<&RowIds>,
        mode: Mode,
    ) -> Tensor<2> {
        let [rows, other] = [rows, other].map(|matrix| matrix.clone().into_dispatch());
        Tensor::from_dispatch(Dispatch::dropout(rows, other, self, ids.cloned(), mode))
    }

    #[inline(always)]
    fn factor(self, row: u32, column: u32) -> f32 {
        if random(self.keys, row, column) < self.threshold { 0.0 } else { self.scale }
    }
}

/// The random number of a position.
#[inline(always)]
pub(crate) fn random(keys: [u32; 2], row: u32, column: u32) -> u32 {
    mix((mix(row ^ keys[0]) ^ keys[1]).wrapping_add(column.wrapping_mul(STRIDE)))
}

/// 2³² over the golden ratio: the step from one column's counter to the next.
const STRIDE: u32 = 0x9e37_79b9;
// The multipliers of MurmurHash3's 32-bit finaliser.
const FIRST_MULTIPLIER: u32 = 0x85eb_ca6b;
const SECOND_MULTIPLIER: u32 = 0xc2b2_ae35;

#[inline(always)]
fn mix(x: u32) -> u32 {
    let x = (x ^ (x >> 16)).wrapping_mul(FIRST_MULTIPLIER);
    let x = (x ^ (x >> 13)).wrapping_mul(SECOND_MULTIPLIER);
    x ^ (x >> 16)
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait DropoutOp: Backend {
    fn dropout(
        rows: FloatTensor<Self>,
        other: FloatTensor<Self>,
        mask: Mask,
        ids: Option<RowIds>,
        mode: Mode,
    ) -> FloatTensor<Self>;
}
