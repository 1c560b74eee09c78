//! Picks a few rows of many, under autodiff.
//!
//! An [`Adjacency`](crate::Adjacency) can do the same, but sends a GPU an offset for each of the many.
//! This sends two numbers for each of the few, and its gradient finds them by bisection.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::gradient::differentiable;
use crate::index::Index;
use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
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
        let last = picks.order.values.last().map(|&place| picks.ids.values[place as usize]);
        assert!(
            last.is_some_and(|id| (id as usize) < height),
            "select: an id is past row {height}"
        );
        differentiable([rows], |[rows]| {
            let picked = Dispatch::select_rows(rows.into_dispatch(), &picks);
            (Tensor::from_dispatch(picked), move |gradient: Tensor<2>, _| {
                let sums = Dispatch::return_rows(gradient.into_dispatch(), &picks, height);
                [Some(Tensor::from_dispatch(sums))]
            })
        })
    }
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait SelectOp: Backend {
    fn select_rows(rows: FloatTensor<Self>, picks: &Picks) -> FloatTensor<Self>;

    /// Sums each picked row into the row that it came from, of so many.
    fn return_rows(picked: FloatTensor<Self>, picks: &Picks, height: usize) -> FloatTensor<Self>;
}
