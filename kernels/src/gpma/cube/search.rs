//! Finds keys in an array, within a kernel.

use crate::gpma::array::{ROW_BITS, SEGMENT};
use cubecl::prelude::*;

#[cube]
pub fn is_before(row: u32, column: u32, other_row: u32, other_column: u32) -> bool {
    let a = row & ROW_BITS;
    let b = other_row & ROW_BITS;
    a < b || a == b && column < other_column
}

/// The segment that a key belongs in, and how many entries there come before it.
#[cube]
pub fn find(
    rows: &[u32],
    columns: &[u32],
    offsets: &[u32],
    reserved: u32,
    row: u32,
    column: u32,
) -> (usize, usize) {
    let mut low = offsets[min(row & ROW_BITS, reserved) as usize] as usize / SEGMENT;
    let mut high = offsets[min((row & ROW_BITS) + 1, reserved) as usize] as usize / SEGMENT;
    while low < high {
        let middle = high - (high - low) / 2;
        if is_before(row, column, rows[middle * SEGMENT], columns[middle * SEGMENT]) {
            high = middle - 1;
        } else {
            low = middle;
        }
    }
    let mut lane = 0usize;
    for slot in low * SEGMENT..(low + 1) * SEGMENT {
        lane += usize::cast_from(is_before(rows[slot], columns[slot], row, column));
    }
    (low, lane)
}

#[cube]
pub fn entries_before(counts: &[u32], height: u32, segment: usize) -> u32 {
    let mut window = (1usize << height as usize) + segment;
    let mut sum = 0u32;
    while window > 1 {
        if window % 2 == 1 {
            sum += counts[window - 1];
        }
        window /= 2;
    }
    sum
}
