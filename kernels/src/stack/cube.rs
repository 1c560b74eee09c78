//! One unit for each value of the result.

use super::StackOp;
use crate::cube::{Matrix, buffer, matrix, read, spare_bindings, units, unpadded};
use burn::backend::Cube;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

/// Writes `len` values of `out` from `first` on.
#[cube(launch)]
pub fn concatenate(
    parts: &Sequence<Matrix<f32>>,
    out: &mut [f32],
    first: usize,
    len: usize,
    alignment: usize,
) {
    if ABSOLUTE_POS < len {
        let mut value = 0f32;
        let mut start = 0usize;
        #[unroll]
        for at in 0..parts.len() {
            let part = &parts[at];
            let count = part.height * part.width;
            if ABSOLUTE_POS >= start && ABSOLUTE_POS < start + count {
                let place = ABSOLUTE_POS - start;
                value = read(part, place / part.width, place % part.width);
            }
            start += count.div_ceil(alignment) * alignment;
        }
        out[first + ABSOLUTE_POS] = value;
    }
}

impl StackOp for Cube {
    fn concatenate(parts: &[CubeTensor], alignment: usize, shape: [usize; 2]) -> CubeTensor {
        let client = &parts[0].client;
        let out = unpadded(&parts[0], shape, client.empty(4 * shape[0] * shape[1]));
        let mut first = 0;
        for parts in parts.chunks(1 << spare_bindings(client).ilog2()) {
            let room = |part: &CubeTensor| part.meta.num_elements().next_multiple_of(alignment);
            let len = parts.iter().map(room).sum();
            // Repeats lie past `len`, and keep the variants of the kernel few.
            let bound = parts.iter().cycle().take(parts.len().next_power_of_two());
            let (cubes, dim) = units(client, len);
            let bound = bound.map(matrix).collect();
            concatenate::launch(client, cubes, dim, bound, buffer(&out), first, len, alignment);
            first += len;
        }
        out
    }

    fn part(row: CubeTensor, start: usize, shape: [usize; 2]) -> CubeTensor {
        unpadded(&row, shape, row.handle.clone().offset_start(4 * start as u64))
    }
}
