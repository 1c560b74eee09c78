//! Recursion over the windows, whose halves go to different cores.

use super::array::{ABSENT, Array, Labels, ROW_BITS, Resized, SEGMENT};
use super::{Batch, Form};
use crate::Error;
use crate::adjacency::NO_EDGE;
use crate::index::Index;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Updates in one task; it writes about a segment for each.
const TASK: usize = 256;

pub struct Cpu;

/// The row, the column and the weight of an entry.
type Entry = [u32; 3];

/// FreeSpace for `len` values, or an error where `Vec` would end the process.
fn reserved<T>(len: usize) -> Result<Vec<T>, Error> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|error| Error::Storage(error.to_string()))?;
    Ok(values)
}

pub fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>, Error> {
    reserved(len).map(|mut values| {
        values.resize(len, value);
        values
    })
}

fn zeros(len: usize) -> Result<Index, Error> {
    filled(len, 0).map(Index::new)
}

/// Views an index as atomics, for tasks that write to different places, which the compiler cannot see.
fn shared(index: &mut Index) -> &[AtomicU32] {
    // SAFETY: the two types have one size and alignment, and the borrow is exclusive.
    unsafe { &*(std::ptr::from_mut(&mut index.values[..]) as *const [AtomicU32]) }
}

fn fork(entries: usize, first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    if entries > TASK * SEGMENT {
        rayon::join(first, second);
    } else {
        first();
        second();
    }
}

fn key(row: u32, column: u32) -> u64 {
    u64::from(row & ROW_BITS) << 32 | u64::from(column)
}

impl Array {
    fn key(&self, slot: usize) -> u64 {
        key(self.rows.values[slot], self.columns.values[slot])
    }

    /// The segment that a key belongs in, and its slot if it is there.
    fn find(&self, [row, column]: [u32; 2]) -> (usize, Option<usize>) {
        let wanted = key(row, column);
        let row = (row & ROW_BITS) as usize;
        let [mut low, mut high] = [row, row + 1]
            .map(|row| self.offsets.values[row.min(self.reserved)] as usize / SEGMENT);
        while low < high {
            let middle = (low + high).div_ceil(2);
            if self.key(middle * SEGMENT) <= wanted { low = middle } else { high = middle - 1 }
        }
        let mut slot = low * SEGMENT;
        for step in [16, 8, 4, 2, 1] {
            slot += step * usize::from(self.key(slot + step) <= wanted);
        }
        (low, Some(slot).filter(|&slot| self.key(slot) == wanted))
    }
}

struct Window {
    /// The window's place in [`Array::counts`].
    number: usize,
    level: usize,
    updates: Range<usize>,
    /// The window's entries after the updates.
    count: usize,
}

/// A batch that has found its places in an array.
struct Located<'a> {
    array: &'a Array,
    batch: &'a Batch,
    /// For each update its segment, and the entries that all before it add; and then that for all.
    places: Vec<(usize, isize)>,
}

impl Located<'_> {
    fn window(&self, number: usize, level: usize, updates: Range<usize>) -> Window {
        let gain = self.places[updates.end].1 - self.places[updates.start].1;
        Window {
            number,
            level,
            updates,
            count: (self.array.counts.values[number] as usize).strict_add_signed(gain),
        }
    }

    fn halves(&self, Window { number, level, updates, .. }: &Window) -> [Window; 2] {
        let middle = ((2 * number + 1) << (level - 1)) - (1 << self.array.height);
        let split =
            updates.start + self.places[updates.clone()].partition_point(|place| place.0 < middle);
        [
            self.window(2 * number, level - 1, updates.start..split),
            self.window(2 * number + 1, level - 1, split..updates.end),
        ]
    }

    /// Adds the windows within this one that are to be written.
    fn choose(&self, window: Window, chosen: &mut Vec<Window>) {
        if window.updates.is_empty() {
            return;
        }
        let fits = |window: &Window| self.array.fits(window.level, window.count);
        match (window.level > 0 && fits(&window)).then(|| self.halves(&window)) {
            Some(halves) if halves.iter().all(fits) => {
                halves.into_iter().for_each(|half| self.choose(half, chosen))
            }
            _ => chosen.push(window),
        }
    }

    /// Lists the entries of these windows after their updates.
    fn merge(&self, windows: &[Window], out: &mut [Entry]) {
        match windows {
            [segment @ Window { level: 0, .. }] => self.merge_segment(segment, out),
            [window] => self.merge(&self.halves(window), out),
            _ => {
                let (first, second) = windows.split_at(windows.len() / 2);
                let len = out.len();
                let (left, right) = out.split_at_mut(first.iter().map(|window| window.count).sum());
                fork(len, || self.merge(first, left), || self.merge(second, right));
            }
        }
    }

    fn merge_segment(&self, segment: &Window, out: &mut [Entry]) {
        let Array { rows, columns, weights, counts, height, .. } = self.array;
        let mut slot = (segment.number - (1 << height)) * SEGMENT;
        let mut out = out.iter_mut();
        let end = slot + counts.values[segment.number] as usize;
        let old = |slot: usize| [rows.values[slot], columns.values[slot], weights.values[slot]];
        let mut emit = |entry| *out.next().expect("the window has counted it") = entry;
        for update in segment.updates.clone() {
            let [row, column] = self.batch.keys.values.as_chunks().0[update];
            let value = self.batch.values.values[update];
            while slot < end && self.array.key(slot) < key(row, column) {
                emit(old(slot));
                slot += 1;
            }
            slot += usize::from(slot < end && self.array.key(slot) == key(row, column));
            if value != ABSENT {
                emit([row, column, value]);
            }
        }
        (slot..end).map(old).for_each(emit);
    }
}

/// All that a batch will write.
struct Plan {
    windows: Vec<Window>,
    /// The entries of each window in turn.
    entries: Vec<Entry>,
    /// The number of entries in the whole array.
    count: usize,
    resized: Option<Resized>,
    /// The values that the keys have now.
    undo: Vec<u32>,
}

fn gain(before: u32, after: u32) -> isize {
    isize::from(after != ABSENT) - isize::from(before != ABSENT)
}

impl Plan {
    fn new(array: &Array, batch: &Batch) -> Result<Self, Error> {
        let mut places = filled(batch.len() + 1, (0, 0))?;
        let mut undo = filled(batch.len(), 0)?;
        (&mut places, &mut undo, batch.keys.values.as_chunks().0)
            .into_par_iter()
            .with_min_len(TASK)
            .for_each(|(place, undo, &key)| {
                let slot;
                (place.0, slot) = array.find(key);
                *undo = slot.map_or(ABSENT, |slot| array.weights.values[slot]);
            });
        for (at, (&before, &after)) in undo.iter().zip(&batch.values.values).enumerate() {
            places[at + 1].1 = places[at].1 + gain(before, after);
        }
        let located = Located { array, batch, places };
        let mut windows = reserved(batch.len().min(1 << array.height))?;
        let root = located.window(1, array.height, 0..batch.len());
        let count = root.count;
        let resized = array.resized(root.count, zeros)?;
        located.choose(root, &mut windows);
        let mut entries = filled(windows.iter().map(|window| window.count).sum(), [0; 3])?;
        located.merge(&windows, &mut entries);
        Ok(Self { windows, entries, count, resized, undo })
    }

    fn commit(self, array: &mut Array, batch: &Batch) -> Index {
        let Self { windows, entries, count, resized, undo } = self;
        let updates =
            batch.keys.values.as_chunks().0.iter().zip(undo.iter().zip(&batch.values.values));
        for (&[row, _], (&before, &after)) in updates {
            if let Some(degree) = array.degrees.values.get_mut(row as usize) {
                *degree = degree.wrapping_add_signed(gain(before, after) as i32);
            }
        }
        for window in &windows {
            let gain = (window.count as u32).wrapping_sub(array.counts.values[window.number]);
            for up in 1..=array.height - window.level {
                let count = &mut array.counts.values[window.number >> up];
                *count = count.wrapping_add(gain);
            }
        }
        array.settle(count, resized);
        let Array { rows, columns, weights, counts, offsets, height, .. } = array;
        let slots = Slots {
            parts: [rows, columns, weights].map(shared),
            counts: shared(counts),
            offsets: shared(offsets),
            leaves: 1 << *height,
        };
        slots.write(&windows, &entries);
        Index::new(undo)
    }
}

struct Slots<'a> {
    parts: [&'a [AtomicU32]; 3],
    counts: &'a [AtomicU32],
    offsets: &'a [AtomicU32],
    /// The number of the first segment among the windows.
    leaves: usize,
}

impl Slots<'_> {
    fn write(&self, windows: &[Window], entries: &[Entry]) {
        if let [window] = windows {
            return self.spread(window.number, entries);
        }
        let (first, second) = windows.split_at(windows.len() / 2);
        let (left, right) = entries.split_at(first.iter().map(|window| window.count).sum());
        fork(entries.len(), || self.write(first, left), || self.write(second, right));
    }

    fn spread(&self, window: usize, entries: &[Entry]) {
        self.counts[window].store(entries.len() as u32, Relaxed);
        let Some(segment) = window.checked_sub(self.leaves) else {
            let (left, right) = entries.split_at(entries.len().div_ceil(2));
            return fork(
                entries.len(),
                || self.spread(2 * window, left),
                || self.spread(2 * window + 1, right),
            );
        };
        for (field, part) in self.parts.iter().enumerate() {
            let (full, gaps) = part[segment * SEGMENT..][..SEGMENT].split_at(entries.len());
            full.iter().zip(entries).for_each(|(slot, entry)| slot.store(entry[field], Relaxed));
            gaps.iter().for_each(|slot| slot.store(ABSENT, Relaxed));
        }
        // An edge writes to a spare place, since a branch on sentinels would often be mispredicted.
        let spare = AtomicU32::new(0);
        for (slot, &[row, ..]) in (segment * SEGMENT..).zip(entries) {
            let offset = &self.offsets[(row & ROW_BITS) as usize + 1];
            std::hint::select_unpredictable(row >= NO_EDGE, offset, &spare)
                .store(slot as u32, Relaxed);
        }
    }
}

impl Form for Cpu {
    fn put(&self, values: Vec<u32>) -> Result<Index, Error> {
        Ok(Index::new(values))
    }

    fn read(&self, index: &Index) -> Result<Vec<u32>, Error> {
        self.copy(index, index.len()).map(|copy| copy.values)
    }

    fn copy(&self, index: &Index, len: usize) -> Result<Index, Error> {
        let mut values = reserved(len)?;
        values.extend(&index.values[..len.min(index.len())]);
        values.resize(len, 0);
        self.put(values)
    }

    fn apply(
        &self,
        arrays: &mut [Array; 2],
        batches: &[Batch; 2],
        _: Option<i32>,
    ) -> Result<[Index; 2], Error> {
        let [a, b] = arrays;
        let [a_batch, b_batch] = batches;
        let plans = rayon::join(|| Plan::new(a, a_batch), || Plan::new(b, b_batch));
        let a_plan = plans.0?;
        let b_plan = plans.1?;
        Ok(rayon::join(|| a_plan.commit(a, a_batch), || b_plan.commit(b, b_batch)).into())
    }

    fn label(&self, [reverse, forward]: &[Array; 2]) -> Result<Labels, Error> {
        let edges = forward.entries - forward.reserved;
        let mut starts = filled(1 << forward.height, 0)?;
        for segment in 1..starts.len() {
            starts[segment] =
                starts[segment - 1] + forward.counts.values[starts.len() + segment - 1];
        }
        // Before an edge stand other edges, and a sentinel for each row before its own.
        let label = |slot: usize| {
            starts[slot / SEGMENT] + (slot % SEGMENT) as u32 - forward.rows.values[slot]
        };
        let of_slots = |array: &Array, label: &(dyn Fn(usize) -> u32 + Sync)| {
            let mut labels = filled(array.rows.len(), ABSENT)?;
            let slots = labels.par_iter_mut().enumerate().with_min_len(TASK * SEGMENT);
            slots
                .filter(|(slot, _)| array.rows.values[*slot] < NO_EDGE)
                .for_each(|(slot, out)| *out = label(slot));
            self.put(labels)
        };
        let mut senders = zeros(edges)?;
        let mut receivers = zeros(edges)?;
        let mut weights = zeros(edges)?;
        let copies = [
            (&forward.columns, shared(&mut senders)),
            (&forward.rows, shared(&mut receivers)),
            (&forward.weights, shared(&mut weights)),
        ];
        let of_forward = of_slots(forward, &|slot| {
            copies
                .iter()
                .for_each(|(from, to)| to[label(slot) as usize].store(from.values[slot], Relaxed));
            label(slot)
        })?;
        let of_reverse = of_slots(reverse, &|slot| {
            let (_, twin) = forward.find([reverse.columns.values[slot], reverse.rows.values[slot]]);
            label(twin.expect("both arrays have each edge"))
        })?;
        let mut counting = reserved(edges + 2)?;
        counting.extend((0..=edges.max(1)).map(|label| label.min(edges) as u32));
        Ok(Labels {
            of_slots: [of_reverse, of_forward],
            ends: [senders, receivers],
            weights,
            counting: self.put(counting)?,
        })
    }
}
