//! One unit for each value, or each word.

use super::{GatherOp, INITIAL};
use crate::cube::{
    Matrix, empty, grid_of_values, matrices, matrix, read_stacked, units, upload, write,
    write_stacked,
};
use crate::pages::cube::{Initial, initial, initial_value, unpack_value};
use crate::pages::{Dtype, RowFormat};
use burn::backend::{Cube, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use cubecl::{prelude::*, zspace::metadata::Metadata};

#[cube(launch)]
pub fn gather_rows(
    pages: &Sequence<Matrix<u32>>,
    addresses: &[u32],
    initial: &Initial,
    out: &mut Matrix<f32>,
    #[comptime] dtype: Dtype,
) {
    let lanes = comptime!(dtype.per_word());
    let row = ABSOLUTE_POS / out.width;
    let column = ABSOLUTE_POS % out.width;
    if row < out.height {
        let address = addresses[row];
        if address < INITIAL {
            let word = read_stacked(pages, address as usize, column / lanes);
            write(out, row, column, unpack_value(word, column % lanes, dtype));
        } else {
            write(out, row, column, initial_value(initial, address - INITIAL, column));
        }
    }
}

#[cube(launch)]
pub fn copy_rows(
    source: &Sequence<Matrix<u32>>,
    target: &mut Sequence<Matrix<u32>>,
    moves: &[u32],
    count: usize,
    words: usize,
) {
    let at = ABSOLUTE_POS / words;
    let word = ABSOLUTE_POS % words;
    if at < count {
        let bits = read_stacked(source, moves[2 * at] as usize, word);
        write_stacked(target, moves[2 * at + 1] as usize, word, bits);
    }
}

impl GatherOp for Cube {
    fn gather_rows(pages: &[CubeTensor], format: RowFormat, addresses: &[u32]) -> CubeTensor {
        let first = pages[0].clone();
        let shape = [addresses.len(), format.width];
        // A network pulls all of each matrix at every step, and that needs no launch.
        if format.dtype == Dtype::F32 && addresses.iter().copied().eq(0..first.shape()[0] as u32) {
            let layout = Metadata::new(shape, first.meta.strides().clone());
            return CubeTensor::new(first.client, first.handle, layout, first.device, first.dtype);
        }
        let out = empty(&first, shape);
        let (cubes, dim) = grid_of_values(&out);
        gather_rows::launch(
            &out.client,
            cubes,
            dim,
            matrices(pages),
            upload(&out, addresses),
            initial(format.seeds),
            matrix(&out),
            format.dtype,
        );
        out
    }

    fn copy_rows(source: &[CubeTensor], target: &mut [CubeTensor], moves: &[[u32; 2]]) {
        let client = &source[0].client;
        let words = source[0].shape()[1];
        let (cubes, dim) = units(client, moves.len() * words);
        let list = upload(&source[0], moves.as_flattened());
        let [source, target] = [source, &*target].map(matrices);
        copy_rows::launch(client, cubes, dim, source, target, list, moves.len(), words);
    }
}
