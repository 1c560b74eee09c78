//! The kernels that number the edges.

use super::search::{entries_before, find};
use crate::adjacency::NO_EDGE;
use crate::gpma::array::ABSENT;
use cubecl::prelude::*;

/// A unit for each slot of either array, which looks its edge up in the one by receiver.
#[cube(launch)]
pub fn label(
    receivers: &[u32],
    senders: &[u32],
    rows: &[u32],
    columns: &[u32],
    counts: &[u32],
    offsets: &[u32],
    labels: &mut [u32],
    slots: u32,
    height: u32,
    reserved: u32,
) {
    if ABSOLUTE_POS < slots as usize {
        let receiver = receivers[ABSOLUTE_POS];
        labels[ABSOLUTE_POS] = ABSENT;
        if receiver < NO_EDGE {
            let (segment, lane) =
                find(rows, columns, offsets, reserved, receiver, senders[ABSOLUTE_POS]);
            // Before an edge stand other edges, and a sentinel for each row before its own.
            labels[ABSOLUTE_POS] = entries_before(counts, height, segment) + lane as u32 - receiver;
        }
    }
}

#[cube(launch)]
pub fn by_label(labels: &[u32], values: &[u32], out: &mut [u32], slots: u32) {
    if ABSOLUTE_POS < slots as usize {
        let label = labels[ABSOLUTE_POS];
        if label != ABSENT {
            out[label as usize] = values[ABSOLUTE_POS];
        }
    }
}

#[cube(launch)]
pub fn count_up(out: &mut [u32], len: u32, most: u32) {
    if ABSOLUTE_POS < len as usize {
        out[ABSOLUTE_POS] = min(ABSOLUTE_POS as u32, most);
    }
}
