//! Joins matrices in a few launches, where Burn takes one for each. Only splitting has a gradient.

pub(crate) mod cpu;
#[cfg(feature = "cube")]
pub(crate) mod cube;

use crate::form::{primitive, primitives};
use crate::gradient::differentiable_parts;
use burn::backend::{Backend, tensor::FloatTensor};
use burn::tensor::Tensor;

/// In a flattened matrix, each part starts at a multiple of so many values, where any GPU can have a view.
const ALIGNMENT: usize = 128;
/// The most matrices that a kernel reads as one, if it has other things to bind too.
const FEW: usize = 4;

/// The rows of all `parts`, one after another.
pub fn stack_rows(mut parts: Vec<Tensor<2>>) -> Tensor<2> {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    let width = parts[0].dims()[1];
    assert!(parts.iter().all(|part| part.dims()[1] == width), "stack: the widths differ");
    let shape = [parts.iter().map(|part| part.dims()[0]).sum(), width];
    concatenate(parts, 1, shape)
}

/// The first so many of `rows`, and then the next so many, for each of `lens`, which add up to all.
pub fn split_rows<const N: usize>(rows: Tensor<2>, lens: [usize; N]) -> [Tensor<2>; N] {
    differentiable_parts([rows], |[rows]| {
        let width = rows.dims()[1];
        let device = rows.device();
        let mut end = 0;
        let parts = lens.map(|len| {
            end += len;
            if N == 1 { rows.clone() } else { rows.clone().narrow(0, end - len, len) }
        });
        (parts, move |gradients: [Option<Tensor<2>>; N]| {
            let whole = |(gradient, len): (Option<_>, _)| {
                gradient.unwrap_or_else(|| Tensor::zeros([len, width], &device))
            };
            [Some(stack_rows(gradients.into_iter().zip(lens).map(whole).collect()))]
        })
    })
}

/// The same rows as `parts`, in so few matrices that any kernel can bind them.
pub(crate) fn few(parts: Vec<Tensor<2>>) -> Vec<Tensor<2>> {
    if parts.len() > FEW { vec![stack_rows(parts)] } else { parts }
}

/// Has `change` transform the values of all `parts` as one row, and returns them in their shapes.
pub fn flattened<E>(
    parts: Vec<Tensor<2>>,
    change: impl FnOnce(Tensor<2>) -> Result<Tensor<2>, E>,
) -> Result<Vec<Tensor<2>>, E> {
    let shapes = Vec::from_iter(parts.iter().map(Tensor::dims));
    let room = |&[height, width]: &[usize; 2]| (height * width).next_multiple_of(ALIGNMENT);
    let row = change(concatenate(parts, ALIGNMENT, [1, shapes.iter().map(room).sum()]))?;
    let mut end = 0;
    let part = |shape| {
        let start = end;
        end += room(shape);
        on_backend!(row.device(), B => {
            Tensor::from_primitive::<B>(B::part(primitive::<B>(row.clone()), start, *shape))
        })
    };
    Ok(shapes.iter().map(part).collect())
}

fn concatenate(parts: Vec<Tensor<2>>, alignment: usize, shape: [usize; 2]) -> Tensor<2> {
    on_backend!(parts[0].device(), B => {
        Tensor::from_primitive::<B>(B::concatenate(&primitives::<B>(parts), alignment, shape))
    })
}

trait StackOp: Backend {
    /// The values of each part by rows, and after each zeros up to a multiple of `alignment`.
    fn concatenate(
        parts: &[FloatTensor<Self>],
        alignment: usize,
        shape: [usize; 2],
    ) -> FloatTensor<Self>;

    /// The matrix of `shape` whose values `row` has from `start` on.
    fn part(row: FloatTensor<Self>, start: usize, shape: [usize; 2]) -> FloatTensor<Self>;
}
