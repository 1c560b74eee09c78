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
    let rows = table.dims()[0];
    gather([table.clone(), table], rows, ids, width)
}

/// Gathers rows from two tables of one width, as if the rows of the second followed those of the first.
pub fn gather_either(tables: [Tensor<2>; 2], ids: &[u32]) -> Tensor<2> {
    let [[first, width], [second, _]] = tables.each_ref().map(Tensor::dims);
    gather(tables, first + second, ids, width)
}

fn gather(tables: [Tensor<2>; 2], rows: usize, ids: &[u32], width: usize) -> Tensor<2> {
    assert!(tables.iter().all(|table| width <= table.dims()[1]), "gather: rows are too short");
    assert!(ids.iter().all(|&id| (id as usize) < rows), "gather: an id is past row {rows}");
    let [first, second] = tables.map(Tensor::into_dispatch);
    Tensor::from_dispatch(Dispatch::gather_rows(first, second, ids, width))
}

/// The definition of [`gather_rows`].
pub(crate) fn formula(table: Tensor<2>, ids: &[u32], width: usize) -> Tensor<2> {
    let ids = Tensor::<1, Int>::from_data(ids, &table.device());
    table.select(0, ids).narrow(1, 0, width)
}

#[backend_extension(Flex, Cube: cfg(feature = "cube"))]
trait GatherOp: Backend {
    fn gather_rows(
        first: FloatTensor<Self>,
        second: FloatTensor<Self>,
        ids: &[u32],
        width: usize,
    ) -> FloatTensor<Self>;
}

/// The rows of all `parts`, one after another. On the CPU, all cores copy.
pub fn stack_rows(mut parts: Vec<Tensor<2>>) -> Tensor<2> {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    let on_cpu: Option<Vec<_>> = parts
        .iter()
        .map(|part| part.clone().try_into_primitive::<burn::backend::Flex>().ok())
        .collect();
    on_cpu.map_or_else(
        || Tensor::cat(parts, 0),
        |parts| Tensor::from_primitive::<burn::backend::Flex>(cpu::stack_rows(&parts)),
    )
}
