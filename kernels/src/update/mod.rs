//! One optimiser step on some rows of a stacked table, in place and in one pass.
//!
//! A stacked row holds its values, then its optimiser state. The gradients of a repeated id are
//! summed in the order given, and the row is updated once. Other rows do not change or decay.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::form::{primitive, primitives};
use crate::pages::{Dtype, Location, Pages, RowFormat};
use burn::backend::{Backend, tensor::FloatTensor};
use burn::tensor::{IndexingUpdateOp, Int, Tensor};
use serde::{Deserialize, Serialize};

/// A gradient below this share of the largest in its row counts as 0. Terms that cancel exactly,
/// as the signs of an L1 distance do under a softmax, leave rounding noise instead. These
/// optimisers would scale that up to a full step, in a direction that differs between backends.
const NOISE: f32 = 1e-5;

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
    /// The usual ε, which is added to the root of the squares.
    pub fn epsilon(self) -> f64 {
        if self == Self::Adam { 1e-8 } else { 1e-10 }
    }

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
    epsilon: f32,
    /// The number of the step, from 1.
    step: u64,
}

impl Update {
    /// The update of step number `step`, which counts from 1.
    pub fn new(optimizer: Optimizer, learning_rate: f64, step: u64) -> Self {
        let unbiased = |beta: f32| 1.0 - f64::from(beta).powf(step as f64);
        let correction = match optimizer {
            Optimizer::Adam => unbiased(ADAM_BETA_2).sqrt() / unbiased(ADAM_BETA_1),
            Optimizer::Adagrad | Optimizer::RowAdagrad => 1.0,
        };
        let rate = (learning_rate * correction) as f32;
        Self { optimizer, rate, epsilon: optimizer.epsilon() as f32, step }
    }

    /// The same step with another ε.
    pub fn with_epsilon(self, epsilon: f64) -> Self {
        Self { epsilon: epsilon as f32, ..self }
    }

    /// The same step at `factor` times the learning rate.
    pub fn scaled(self, factor: f32) -> Self {
        Self { rate: self.rate * factor, ..self }
    }

    fn require_state(self, RowFormat { width, state, .. }: RowFormat) {
        assert_eq!(state, self.optimizer.state_width(width), "update: the state is amiss");
    }
}

impl Pages {
    /// Applies a gradient to each of `rows`, which are written from then on. `gradients` are matrices
    /// of the rows' width, which count as one.
    pub fn update(&mut self, rows: &[Location], gradients: Vec<Tensor<2>>, update: Update) {
        let format = self.format;
        let slots = self.slots();
        update.require_state(format);
        let count: usize = gradients.iter().map(|part| part.dims()[0]).sum();
        let fits = gradients.iter().all(|part| part.dims()[1] == format.width);
        assert!(count == rows.len() && fits, "update: one gradient a row");
        assert!(
            rows.iter().all(|row| (row.slot as usize) < slots),
            "update: a row is past slot {slots}"
        );
        let mut entries: Vec<Entry> =
            rows.iter().zip(0..).map(|(row, at)| [row.slot, at]).collect();
        if !entries.is_sorted() {
            radsort::sort_by_key(&mut entries, |&[slot, _]| slot);
        }
        let push = Push { format, rows, entries: &entries, update };
        let gradients = crate::stack::few(gradients);
        on_backend!(self.device(), B => {
            self.change::<B>(|pages| B::update_rows(pages, &primitives::<B>(gradients), push))
        });
    }

    /// Whether [`update_whole`] takes it: it is one page of `f32`.
    pub fn is_matrix(&self) -> bool {
        self.pages.len() == 1 && self.format.dtype == Dtype::F32
    }
}

/// A gradient for every row of a table.
pub struct WholeGradient<'a> {
    /// The table, which [is a matrix](Pages::is_matrix) whose rows are all written.
    pub table: &'a mut Pages,
    /// `[rows, width]`
    pub gradient: Tensor<2>,
    /// So many times each value is added to its gradient.
    pub decay: f32,
}

/// Updates many tables of one device, as those of a network, in a few launches.
pub fn update_whole(mut tables: Vec<WholeGradient>, update: Update) {
    let Some(device) = tables.first().map(|first| first.table.device()) else { return };
    for WholeGradient { table, gradient, .. } in &tables {
        update.require_state(table.format);
        assert!(table.is_matrix() && gradient.dims() == [table.slots(), table.format.width]);
    }
    let decays = Vec::from_iter(tables.iter().map(|whole| whole.decay));
    on_backend!(device, B => {
        let gradients = primitives::<B>(tables.iter().map(|whole| whole.gradient.clone()));
        let page = |whole: &mut WholeGradient| primitive::<B>(whole.table.pages.remove(0));
        let mut pages = Vec::from_iter(tables.iter_mut().map(page));
        B::update_whole(&mut pages, &gradients, &decays, update);
        for (whole, page) in tables.iter_mut().zip(pages) {
            whole.table.pages.push(Tensor::from_primitive::<B>(page));
        }
    });
}

/// The definition of an update of the rows `ids` of a `[rows, width + state]` table: a dense step, kept
/// only in the rows that were named.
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
        |sums: Tensor<2>| (gradient.clone() / (sums.clone().sqrt() + update.epsilon), sums);
    let (direction, state) = match update.optimizer {
        Optimizer::Adagrad => adagrad(part(1, width) + squares),
        Optimizer::RowAdagrad => adagrad(part(1, 1) + squares.mean_dim(1)),
        Optimizer::Adam => {
            let m = part(1, width) * ADAM_BETA_1 + gradient * (1.0 - ADAM_BETA_1);
            let v = part(2, width) * ADAM_BETA_2 + squares * (1.0 - ADAM_BETA_2);
            (m.clone() / (v.clone().sqrt() + update.epsilon), Tensor::cat(vec![m, v], 1))
        }
    };
    let updated = Tensor::cat(vec![part(0, width) - direction * update.rate, state], 1);
    table.mask_where(touched, updated)
}

/// A slot, and the row of the gradients to add to it.
type Entry = [u32; 2];

/// All of an update of some rows but its tensors.
#[derive(Clone, Copy)]
struct Push<'a> {
    format: RowFormat,
    /// The row that each gradient is for.
    rows: &'a [Location],
    /// Sorted, so that the gradients of one row stand together.
    entries: &'a [Entry],
    update: Update,
}

impl Push<'_> {
    /// With a row's id, it decides how this step rounds the row.
    fn rounding(&self) -> u64 {
        crate::pages::child(self.format.seeds.rounding, self.update.step)
    }
}

trait UpdateOp: Backend {
    fn update_rows(pages: &mut [FloatTensor<Self>], gradients: &[FloatTensor<Self>], push: Push);

    fn update_whole(
        tables: &mut [FloatTensor<Self>],
        gradients: &[FloatTensor<Self>],
        decays: &[f32],
        update: Update,
    );
}
