//! Picks a few rows of many, under autodiff.
//!
//! An [`Adjacency`](crate::Adjacency) can do the same, but sends a GPU an offset for each of the many.
//! This sends two numbers for each of the few, and its gradient finds them by bisection.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::form::{primitive, primitives};
use crate::gradient::{differentiable, differentiable_parts};
use crate::index::Index;
use burn::backend::{Backend, tensor::FloatTensor};
use burn::tensor::Tensor;
use std::sync::Arc;

/// Some rows, with any repeats. A clone shares them.
#[derive(Clone)]
pub struct Selection(Arc<Picks>);

pub(crate) struct Picks {
    ids: Index,
    /// The places of `ids`, in the order of the ids and then of the places.
    order: Index,
}

impl Selection {
    /// The rows `ids`, of which there must be at least one.
    pub fn new(ids: Vec<u32>) -> Self {
        let mut order = Vec::from_iter(0..ids.len() as u32);
        radsort::sort_by_key(&mut order, |&place| ids[place as usize]);
        Self(Arc::new(Picks { ids: Index::new(ids), order: Index::new(order) }))
    }

    /// The `[ids, dim]` rows of a `[rows, dim]` matrix.
    pub fn of(&self, rows: Tensor<2>) -> Tensor<2> {
        let picks = self.0.clone();
        let height = rows.dims()[0];
        differentiable([rows], |[rows]| {
            (picks.select(rows, 1.0, None), move |gradient, _| {
                [Some(picks.send_back(gradient, 1.0, None, height))]
            })
        })
    }

    /// Returns `rows` for further use, and `sum` plus `share` times the picked ones. The few gradients of those
    /// are added to that of `rows` in place, where autodiff would make a second whole matrix.
    ///
    /// # Shapes
    /// - `rows`: `[rows, dim]`
    /// - `sum`: `[ids, dim]`, or none for zeros
    pub fn tap(&self, rows: Tensor<2>, share: f32, sum: Option<Tensor<2>>) -> [Tensor<2>; 2] {
        let picks = self.0.clone();
        let height = rows.dims()[0];
        let backprop = move |[of_rows, of_sum]: [Option<Tensor<2>>; 2]| match of_sum.clone() {
            Some(picked) => [Some(picks.send_back(picked, share, of_rows, height)), of_sum],
            None => [of_rows, None],
        };
        let forward = |rows: Tensor<2>, sum| [rows.clone(), self.0.select(rows, share, sum)];
        match sum {
            Some(sum) => differentiable_parts([rows, sum], |[rows, sum]| {
                (forward(rows, Some(sum)), backprop)
            }),
            None => differentiable_parts([rows], |[rows]| {
                (forward(rows, None), move |gradients| {
                    let [of_rows, _] = backprop(gradients);
                    [of_rows]
                })
            }),
        }
    }
}

impl Picks {
    fn select(&self, rows: Tensor<2>, share: f32, sum: Option<Tensor<2>>) -> Tensor<2> {
        let [height, width] = rows.dims();
        let last = self.order.values.last().map(|&place| self.ids.values[place as usize]);
        assert!(
            last.is_some_and(|id| (id as usize) < height),
            "select: an id is past row {height}"
        );
        assert!(
            sum.iter().all(|sum| sum.dims() == [self.ids.len(), width]),
            "select: one sum an id"
        );
        on_backend!(rows.device(), B => {
            let sum = primitives::<B>(sum).pop();
            Tensor::from_primitive::<B>(B::select_rows(primitive::<B>(rows), self, share, sum))
        })
    }

    fn send_back(
        &self,
        picked: Tensor<2>,
        share: f32,
        sum: Option<Tensor<2>>,
        height: usize,
    ) -> Tensor<2> {
        on_backend!(picked.device(), B => {
            let sum = primitives::<B>(sum).pop();
            Tensor::from_primitive::<B>(B::return_rows(primitive::<B>(picked), self, share, sum, height))
        })
    }
}

/// Both add `share` times some rows to a `sum`, or to zeros.
trait SelectOp: Backend {
    fn select_rows(
        rows: FloatTensor<Self>,
        picks: &Picks,
        share: f32,
        sum: Option<FloatTensor<Self>>,
    ) -> FloatTensor<Self>;

    /// Each picked row goes to the row that it came from, of so many.
    fn return_rows(
        picked: FloatTensor<Self>,
        picks: &Picks,
        share: f32,
        sum: Option<FloatTensor<Self>>,
        height: usize,
    ) -> FloatTensor<Self>;
}
