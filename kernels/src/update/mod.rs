//! One optimiser step on some rows of a stacked table, in place and in one pass.
//!
//! A stacked row holds its values, then its optimiser state. The gradients of a repeated id are
//! summed in the order given, and the row is updated once. Other rows do not change or decay.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::{IndexingUpdateOp, Int, Tensor};
use serde::{Deserialize, Serialize};

/// A gradient below this share of the largest in its row counts as 0. Terms that cancel exactly,
/// as the signs of an L1 distance do under a softmax, leave rounding noise instead. These
/// optimisers would scale that up to a full step, in a direction that differs between backends.
const NOISE: f32 = 1e-5;
const ADAGRAD_EPSILON: f32 = 1e-10;
const ADAM_EPSILON: f32 = 1e-8;
const ADAM_BETA_1: f32 = 0.9;
const ADAM_BETA_2: f32 = 0.999;

/// The rule that turns a row's gradient `g` into a change of its values `x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Optimizer {
    /// `s += g²; x −= rate · g / (√s + ε)`. The state is `s`.
    Adagrad,
    /// Adagrad with one `s` for the whole row, to which the mean of `g²` is added.
    RowAdagrad,
    /// Adam, corrected for bias by the global step. The state is `m`, then `v`.
    Adam,
}

impl Optimizer {
    /// How many values of state, all starting at 0, follow `width` values in a stacked row.
    pub fn state_width(self, width: usize) -> usize {
        match self {
            Self::Adagrad => width,
            Self::RowAdagrad => 1,
            Self::Adam => 2 * width,
        }
    }
}

/// The settings of one step.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    optimizer: Optimizer,
    rate: f32,
    /// The number of the step, from 1.
    pub step: u64,
}

impl Update {
    /// The update of step number `step`, which counts from 1.
    pub fn new(optimizer: Optimizer, learning_rate: f64, step: u64) -> Self {
        let unbiased = |beta: f32| 1.0 - f64::from(beta).powf(step as f64);
        let correction = match optimizer {
            Optimizer::Adam => unbiased(ADAM_BETA_2).sqrt() / unbiased(ADAM_BETA_1),
            Optimizer::Adagrad | Optimizer::RowAdagrad => 1.0,
        };
        Self { optimizer, rate: (learning_rate * correction) as f32, step }
    }
}

/// Applies `gradients` to the rows `ids`. The table is copied if another tensor shares it.
///
/// # Shapes
/// - `table` and the result: `[rows, width + state]`
/// - `gradients`: `[ids, width]`
pub fn update_rows(
    table: Tensor<2>,
    ids: &[u32],
    gradients: Tensor<2>,
    update: Update,
) -> Tensor<2> {
    let [rows, stacked] = table.dims();
    let [count, width] = gradients.dims();
    assert_eq!(count, ids.len(), "update: one gradient an id");
    assert_eq!(stacked, width + update.optimizer.state_width(width), "update: the state is amiss");
    assert!(ids.iter().all(|&id| (id as usize) < rows), "update: an id is past row {rows}");
    let mut entries: Vec<Entry> = ids.iter().zip(0..).map(|(&id, at)| [id, at]).collect();
    if !ids.is_sorted() {
        radsort::sort_by_key(&mut entries, |&[id, _]| id);
    }
    let table = table.into_dispatch();
    let gradients = gradients.into_dispatch();
    Tensor::from_dispatch(Dispatch::update_rows(table, &entries, gradients, update))
}

/// The definition of [`update_rows`]: a dense step, kept only in the rows that were named.
pub(crate) fn formula(
    table: Tensor<2>,
    ids: &[u32],
    gradients: Tensor<2>,
    update: Update,
) -> Tensor<2> {
    let [rows, stacked] = table.dims();
    let width = gradients.dims()[1];
    let ids = Tensor::<1, Int>::from_data(ids, &table.device());
    let scatter = |values: Tensor<2>| {
        Tensor::zeros([rows, values.dims()[1]], &table.device()).select_assign(
            0,
            ids.clone(),
            values,
            IndexingUpdateOp::Add,
        )
    };
    let touched =
        scatter(Tensor::ones([ids.dims()[0], stacked], &table.device())).greater_scalar(0.0);
    let gradient = scatter(gradients);
    let floor = (gradient.clone().abs().max_dim(1) * NOISE).expand([rows, width]);
    let gradient = gradient.clone().mask_fill(gradient.abs().lower(floor), 0.0);
    let part = |index: usize, len: usize| table.clone().narrow(1, index * width, len);
    let squares = gradient.clone().square();

    let adagrad =
        |sums: Tensor<2>| (gradient.clone() / (sums.clone().sqrt() + ADAGRAD_EPSILON), sums);
    let (direction, state) = match update.optimizer {
        Optimizer::Adagrad => adagrad(part(1, width) + squares),
        Optimizer::RowAdagrad => adagrad(part(1, 1) + squares.mean_dim(1)),
        Optimizer::Adam => {
            let m = part(1, width) * ADAM_BETA_1 + gradient * (1.0 - ADAM_BETA_1);
            let v = part(2, width) * ADAM_BETA_2 + squares * (1.0 - ADAM_BETA_2);
            (m.clone() / (v.clone().sqrt() + ADAM_EPSILON), Tensor::cat(vec![m, v], 1))
        }
    };
    let updated = Tensor::cat(vec![part(0, width) - direction * update.rate, state], 1);
    table.mask_where(touched, updated)
}

/// A row of the table, and the row of `gradients` to add to it.
type Entry = [u32; 2];

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait UpdateOp: Backend {
    /// `entries` is sorted, so the gradients of one row stand together.
    fn update_rows(
        table: FloatTensor<Self>,
        entries: &[Entry],
        gradients: FloatTensor<Self>,
        update: Update,
    ) -> FloatTensor<Self>;
}
