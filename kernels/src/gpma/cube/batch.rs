//! A batch in seven launches for each array and at most one read-back, whatever its size.
//!
//! Each update finds its segment (`locate`), and walks down to its window (`choose`). All updates of
//! a window come to the same choice, so windows are disjoint with no locks. A sum after each of these
//! (`scan`) tells where every entry goes. `merge` lists the windows' new entries in a scratch buffer.
//! Only then does `spread` write to the array, and `recount` to the windows above and the degrees.

use super::search::{entries_before, find, is_before};
use crate::adjacency::NO_EDGE;
use crate::cube::ROW_UNITS;
use crate::gpma::array::{ABSENT, ROW_BITS, SEGMENT};
use cubecl::prelude::*;

// A plan has these fields for each update, and once more after the last. Sums wrap around.
pub const FIELDS: usize = 7;
/// The update's segment.
const OWN_SEGMENT: usize = 0;
/// How many entries come before its key.
const RANK: usize = 1;
/// How many entries it adds; after the scan, how many all updates before it add.
pub const GAIN: usize = 2;
/// The level of its window.
const LEVEL: usize = 3;
/// The field with the entries of the update's window after the batch, and the one with those before it.
const COUNT: usize = 4;
const FIRST: usize = 5;
/// The field with the slots of the update's window, if it is the first update there; after the
/// scan, the sum of those before.
pub const START: usize = 6;

#[cube]
fn field(plan: &[u32], update: usize, #[comptime] which: usize) -> u32 {
    plan[update * FIELDS + which]
}

/// The first update whose field is at least `bound`, or else `updates`.
#[cube]
fn first_from(plan: &[u32], updates: usize, #[comptime] which: usize, bound: u32) -> usize {
    let mut low = 0usize;
    let mut high = updates;
    while low < high {
        let middle = (low + high) / 2;
        if field(plan, middle, which) < bound {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// The first update whose key is not before this one, or else `updates`.
#[cube]
fn first_key_from(keys: &[u32], updates: usize, row: u32, column: u32) -> usize {
    let mut low = 0usize;
    let mut high = updates;
    while low < high {
        let middle = (low + high) / 2;
        if is_before(keys[2 * middle], keys[2 * middle + 1], row, column) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

#[cube(launch)]
pub fn locate(
    rows: &[u32],
    columns: &[u32],
    weights: &[u32],
    offsets: &[u32],
    keys: &[u32],
    values: &[u32],
    plan: &mut [u32],
    undo: &mut [u32],
    updates: u32,
    reserved: u32,
) {
    let update = ABSOLUTE_POS;
    if update < updates as usize {
        let row = keys[2 * update];
        let column = keys[2 * update + 1];
        let (segment, lane) = find(rows, columns, offsets, reserved, row, column);
        let slot = segment * SEGMENT + min(lane, SEGMENT - 1);
        let before = select(rows[slot] == row && columns[slot] == column, weights[slot], ABSENT);
        undo[update] = before;
        plan[update * FIELDS + OWN_SEGMENT] = segment as u32;
        plan[update * FIELDS + RANK] = lane as u32;
        plan[update * FIELDS + GAIN] =
            u32::cast_from(values[update] != ABSENT) - u32::cast_from(before != ABSENT);
    }
}

/// One cube replaces a field by the sum of those before it, and writes the whole sum to `totals` too.
#[cube(launch)]
pub fn scan(plan: &mut [u32], totals: &mut [u32], updates: u32, which: u32, total: u32) {
    let unit = UNIT_POS as usize;
    let updates = updates as usize;
    let which = which as usize;
    let share = updates / ROW_UNITS + 1;
    let start = min(unit * share, updates);
    let end = min((unit + 1) * share, updates);
    let mut shared = Shared::<[u32]>::new_slice(ROW_UNITS);
    let mut sum = 0u32;
    for update in start..end {
        sum += plan[update * FIELDS + which];
    }
    shared[unit] = sum;
    sync_cube();
    sum = 0;
    for other in 0..unit {
        sum += shared[other];
    }
    for update in start..end {
        let own = plan[update * FIELDS + which];
        plan[update * FIELDS + which] = sum;
        sum += own;
    }
    if unit == ROW_UNITS - 1 {
        plan[updates * FIELDS + which] = sum;
        totals[total as usize] = sum;
    }
}

/// What the updates add to the entries of all segments before this one.
#[cube]
fn gain_before(plan: &[u32], updates: usize, segment: u32) -> u32 {
    field(plan, first_from(plan, updates, OWN_SEGMENT, segment), GAIN)
}

/// The entries, after the batch, of the window of this level that has this segment.
#[cube]
fn count_after(
    counts: &[u32],
    plan: &[u32],
    updates: usize,
    height: u32,
    level: u32,
    segment: u32,
) -> u32 {
    let place = segment >> level;
    let gain = gain_before(plan, updates, (place + 1) << level)
        - gain_before(plan, updates, place << level);
    counts[((1u32 << (height - level)) + place) as usize] + gain
}

#[cube]
fn fits(bounds: &[u32], level: u32, count: u32) -> bool {
    bounds[2 * level as usize] <= count && count <= bounds[2 * level as usize + 1]
}

#[cube(launch)]
pub fn choose(counts: &[u32], bounds: &[u32], plan: &mut [u32], updates: u32, height: u32) {
    let update = ABSOLUTE_POS;
    let updates = updates as usize;
    if update < updates {
        let own_segment = field(&*plan, update, OWN_SEGMENT);
        let mut level = height;
        let mut count = count_after(counts, &*plan, updates, height, level, own_segment);
        let mut descends = fits(bounds, level, count);
        while descends && level > 0 {
            let half = count_after(counts, &*plan, updates, height, level - 1, own_segment);
            descends = fits(bounds, level - 1, half) && fits(bounds, level - 1, count - half);
            if descends {
                level -= 1;
                count = half;
            }
        }
        let first = (own_segment >> level) << level;
        let is_first = first_from(&*plan, updates, OWN_SEGMENT, first) == update;
        let before =
            entries_before(counts, height, first as usize) + gain_before(&*plan, updates, first);
        plan[update * FIELDS + RANK] += entries_before(counts, height, own_segment as usize);
        plan[update * FIELDS + LEVEL] = level;
        plan[update * FIELDS + COUNT] = count;
        plan[update * FIELDS + FIRST] = before;
        plan[update * FIELDS + START] = select(is_first, (SEGMENT as u32) << level, 0u32);
    }
}

/// The first update of the window that has this place among the slots of all windows.
#[cube]
fn window_at(plan: &[u32], updates: usize, place: u32) -> usize {
    first_from(plan, updates, START, place + 1) - 1
}

/// A unit for each slot of the windows, and then one for each update. `scratch` has each window's
/// entries where its slots would start.
#[cube(launch)]
pub fn merge(
    rows: &[u32],
    columns: &[u32],
    weights: &[u32],
    counts: &[u32],
    keys: &[u32],
    values: &[u32],
    plan: &[u32],
    scratch: &mut [u32],
    updates: u32,
    height: u32,
) {
    let updates = updates as usize;
    let slots = field(plan, updates, START) as usize;
    if ABSOLUTE_POS < slots {
        let window = window_at(plan, updates, ABSOLUTE_POS as u32);
        let level = field(plan, window, LEVEL);
        let start = field(plan, window, START);
        let first = (field(plan, window, OWN_SEGMENT) >> level) << level;
        let slot = first as usize * SEGMENT + ABSOLUTE_POS - start as usize;
        let row = rows[slot];
        let column = columns[slot];
        let next = first_key_from(keys, updates, row, column);
        let near = min(next, updates - 1);
        if row != ABSENT && (keys[2 * near] != row || keys[2 * near + 1] != column) {
            let rank = entries_before(counts, height, slot / SEGMENT)
                + (slot % SEGMENT) as u32
                + field(plan, next, GAIN);
            let at = 3 * (start + rank - field(plan, window, FIRST)) as usize;
            scratch[at] = row;
            scratch[at + 1] = column;
            scratch[at + 2] = weights[slot];
        }
    } else if ABSOLUTE_POS < slots + updates {
        let update = ABSOLUTE_POS - slots;
        if values[update] != ABSENT {
            let start =
                field(plan, update + 1, START) - ((SEGMENT as u32) << field(plan, update, LEVEL));
            let rank = field(plan, update, RANK) + field(plan, update, GAIN);
            let at = 3 * (start + rank - field(plan, update, FIRST)) as usize;
            scratch[at] = keys[2 * update];
            scratch[at + 1] = keys[2 * update + 1];
            scratch[at + 2] = values[update];
        }
    }
}

/// A unit for each slot of the windows, or for all `slots` if the root has a new `height`.
#[cube(launch)]
pub fn spread(
    rows: &mut [u32],
    columns: &mut [u32],
    weights: &mut [u32],
    counts: &mut [u32],
    offsets: &mut [u32],
    plan: &[u32],
    scratch: &[u32],
    updates: u32,
    slots: u32,
    old_height: u32,
    height: u32,
) {
    let place = ABSOLUTE_POS as u32;
    let updates = updates as usize;
    if place < select(height == old_height, field(plan, updates, START), slots) {
        let window = window_at(plan, updates, min(place, field(plan, updates, START) - 1));
        let mut level = field(plan, window, LEVEL);
        let mut entry = field(plan, window, START);
        let slot =
            ((field(plan, window, OWN_SEGMENT) >> level) << level) * SEGMENT as u32 + place - entry;
        let segment = slot / SEGMENT as u32;
        let lane = slot % SEGMENT as u32;
        level = select(level == old_height, height, level);
        let mut count = field(plan, window, COUNT);
        loop {
            if lane == 0 && (segment >> level) << level == segment {
                counts[((1u32 << (height - level)) + (segment >> level)) as usize] = count;
            }
            if level == 0 {
                break;
            }
            level -= 1;
            let is_second = (segment >> level) % 2 == 1;
            let half = count / 2;
            entry += select(is_second, count - half, 0u32);
            count = select(is_second, half, count - half);
        }
        let slot = slot as usize;
        let at = 3 * (entry + lane) as usize;
        if lane < count {
            rows[slot] = scratch[at];
            columns[slot] = scratch[at + 1];
            weights[slot] = scratch[at + 2];
            if scratch[at] >= NO_EDGE {
                offsets[(scratch[at] & ROW_BITS) as usize + 1] = slot as u32;
            }
        } else {
            rows[slot] = ABSENT;
            columns[slot] = ABSENT;
            weights[slot] = ABSENT;
        }
    }
}

/// The first update of each row, and of each window above a chosen one, adds the gain of all there.
#[cube(launch)]
pub fn recount(
    counts: &mut [u32],
    degrees: &mut [u32],
    keys: &[u32],
    plan: &[u32],
    updates: u32,
    height: u32,
    reserved: u32,
) {
    let update = ABSOLUTE_POS;
    let updates = updates as usize;
    if update < updates {
        let own_segment = field(plan, update, OWN_SEGMENT);
        let row = keys[2 * update];
        let before = field(plan, update, GAIN);
        let previous = max(update, 1) - 1;
        for level in field(plan, update, LEVEL) + 1..height + 1 {
            let place = own_segment >> level;
            if update == 0 || field(plan, previous, OWN_SEGMENT) >> level != place {
                counts[((1u32 << (height - level)) + place) as usize] +=
                    gain_before(plan, updates, (place + 1) << level) - before;
            }
        }
        if row < reserved && (update == 0 || keys[2 * previous] != row) {
            degrees[row as usize] +=
                field(plan, first_key_from(keys, updates, row + 1, 0u32), GAIN) - before;
        }
    }
}
