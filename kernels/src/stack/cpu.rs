//! Copies on all cores.

use super::StackOp;
use crate::cpu::{Matrix, fill_together, rows_per_task, tensor};
use burn::backend::{Flex, TensorMetadata, flex::FlexTensor};

pub fn stack_rows(parts: &[FlexTensor]) -> FlexTensor {
    if let [only] = parts {
        return only.clone();
    }
    let height = parts.iter().map(|part| part.shape()[0]).sum();
    Flex::concatenate(parts, 1, [height, parts[0].shape()[1]])
}

impl StackOp for Flex {
    fn concatenate(parts: &[FlexTensor], alignment: usize, shape: [usize; 2]) -> FlexTensor {
        let parts = Vec::from_iter(parts.iter().map(Matrix::<f32>::of));
        let [values] = fill_together([shape[0] * shape[1]], rows_per_task(1), |first, [out]| {
            let mut start = 0;
            for Matrix { values, .. } in &parts {
                let low = start.max(first);
                let high = (start + values.len()).min(first + out.len());
                if low < high {
                    out[low - first..high - first]
                        .copy_from_slice(&values[low - start..high - start]);
                }
                start += values.len().next_multiple_of(alignment);
            }
        });
        tensor(values, shape)
    }

    fn part(row: FlexTensor, start: usize, shape: [usize; 2]) -> FlexTensor {
        row.narrow(1, start, shape[0] * shape[1]).reshape(shape.into())
    }
}
