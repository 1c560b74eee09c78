//! Reads the values of some rows of a stacked table, and leaves their optimiser state behind.

mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use burn::backend::{Backend, Dispatch, backend_extension, tensor::FloatTensor};
use burn::tensor::{Int, Tensor};

/// The first `width` values of each row in `ids`. It has no gradient: track its result instead.
///
/// # Shapes
/// - `table`: `[rows, width + state]`
/// - result: `[ids, width]`
pub fn gather_rows(table: Tensor<2>, ids: &[u32], width: usize) -> Tensor<2> {
    let [rows, stacked] = table.dims();
    assert!(width <= stacked, "gather: rows have only {stacked} values");
    assert!(ids.iter().all(|&id| (id as usize) < rows), "gather: an id is past row {rows}");
    Tensor::from_dispatch(Dispatch::gather_rows(table.into_dispatch(), ids, width))
}

/// The definition of [`gather_rows`].
pub(crate) fn formula(table: Tensor<2>, ids: &[u32], width: usize) -> Tensor<2> {
    let ids = Tensor::<1, Int>::from_data(ids, &table.device());
    table.select(0, ids).narrow(1, 0, width)
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait GatherOp: Backend {
    fn gather_rows(table: FloatTensor<Self>, ids: &[u32], width: usize) -> FloatTensor<Self>;
}
