//! The layout of one direction of a graph: entries sorted by row and column, with gaps among them.
//!
//! Slots form segments of 32, whose entries stand at their front. Segments pair up into *windows*,
//! level by level, as the leaves of a binary tree. After every batch, every window holds a number of
//! entries within the bounds of its level, which tighten towards the root. A batch goes down from the
//! root, and stops at a window if one of its halves would be out of bounds. That window is spread out
//! anew, by halving its entries down to the segments. If the root would be out of bounds, the array
//! gets a new size.

use super::Form;
use crate::adjacency::NO_EDGE;
use crate::index::Index;
use crate::{Error, Gpma};

pub const SEGMENT: usize = 32;
/// The row and the column of a gap, and the value of a key that has no entry. No weight has these bits.
pub const ABSENT: u32 = u32::MAX;
/// The bits of a row that order entries.
pub const ROW_BITS: u32 = NO_EDGE - 1;

/// The least and the most of its slots that a segment may fill, and that the root may.
const DENSITIES: [[f64; 2]; 2] = [[0.125, 1.0], [0.3, 0.8]];
/// A new size is filled to at most this, and so to more than half of it.
const FRESH_DENSITY: f64 = 0.7;

pub struct Array {
    /// For each slot. A row ends with its *sentinel*: its id with the bit [`NO_EDGE`], and no column.
    pub rows: Index,
    pub columns: Index,
    pub weights: Index,
    /// The entries of each window. The root is 1, and the halves of `w` are `2w` and `2w + 1`.
    pub counts: Index,
    /// 0, and then the slot of each row's sentinel.
    pub offsets: Index,
    /// The edges of each row.
    pub degrees: Index,
    /// The level of the root. A segment's is 0.
    pub height: usize,
    /// For each level, the least and the most entries of a window. The host has these too.
    pub bounds: Index,
    /// Edges and sentinels.
    pub entries: usize,
    /// The rows that have a sentinel.
    pub reserved: usize,
}

/// The edges, numbered from 0 by receiver and then sender.
pub struct Labels {
    /// For each array, the label in each slot, or [`ABSENT`].
    pub of_slots: [Index; 2],
    /// For each label, its sender, and its receiver.
    pub ends: [Index; 2],
    pub weights: Index,
    /// The labels in order and then their count, or two zeros if there are none.
    pub counting: Index,
}

/// The height of a new array for so many entries.
pub fn height_for(entries: usize) -> Result<usize, Error> {
    match entries {
        ..=Gpma::LIMIT => {
            let segments = (entries as f64 / FRESH_DENSITY / SEGMENT as f64).ceil() as usize;
            Ok(segments.next_power_of_two().ilog2() as usize)
        }
        _ => Err(Error::Storage(format!("it would have over {} edges and nodes", Gpma::LIMIT))),
    }
}

pub fn bounds(height: usize) -> Index {
    let [leaf, root] = DENSITIES;
    if height == 0 {
        return Index::new([0, (root[1] * SEGMENT as f64) as u32]);
    }
    let mut halves = [0, u32::MAX / 2];
    Index::new((0..=height).flat_map(|level| {
        let slots = (SEGMENT << level) as f64;
        let up = level as f64 / height as f64;
        let [least, most] = [0, 1].map(|end| slots * (leaf[end] + up * (root[end] - leaf[end])));
        // Whatever the rounding, the halves of a window that is within its bounds are within theirs.
        halves = [(least.ceil() as u32).max(2 * halves[0]), (most as u32).min(2 * halves[1])];
        halves
    }))
}

impl Array {
    pub(super) fn empty(form: &dyn Form) -> Result<Self, Error> {
        let [gaps, zeros] =
            [(ABSENT, SEGMENT), (0, 2)].map(|(value, len)| move || form.put(vec![value; len]));
        Ok(Self {
            rows: gaps()?,
            columns: gaps()?,
            weights: gaps()?,
            counts: zeros()?,
            offsets: zeros()?,
            degrees: zeros()?,
            height: 0,
            bounds: bounds(0),
            entries: 0,
            reserved: 0,
        })
    }

    pub fn parts(&self) -> [&Index; 6] {
        [&self.rows, &self.columns, &self.weights, &self.counts, &self.offsets, &self.degrees]
    }

    pub(super) fn copy(&self, form: &dyn Form) -> Result<Self, Error> {
        let [rows, columns, weights, counts, offsets, degrees] =
            self.parts().map(|part| form.copy(part, part.len()));
        Ok(Self {
            rows: rows?,
            columns: columns?,
            weights: weights?,
            counts: counts?,
            offsets: offsets?,
            degrees: degrees?,
            bounds: bounds(self.height),
            ..*self
        })
    }

    pub fn fits(&self, level: usize, count: usize) -> bool {
        (self.bounds.values[2 * level]..=self.bounds.values[2 * level + 1])
            .contains(&(count as u32))
    }

    /// If its root cannot hold so many entries: the new size, with `allocate` for each part of it.
    pub fn resized(
        &self,
        entries: usize,
        allocate: impl Fn(usize) -> Result<Index, Error>,
    ) -> Result<Option<Resized>, Error> {
        if self.fits(self.height, entries) {
            return Ok(None);
        }
        let height = height_for(entries)?;
        let [rows, columns, weights, counts] =
            [SEGMENT, SEGMENT, SEGMENT, 2].map(|len| allocate(len << height));
        Ok(Some(Resized {
            parts: [rows?, columns?, weights?, counts?],
            height,
            bounds: bounds(height),
        }))
    }

    /// Takes the new size, if there is one. The root must then be spread out.
    pub fn settle(&mut self, entries: usize, resized: Option<Resized>) {
        self.entries = entries;
        if let Some(Resized { parts, height, bounds }) = resized {
            [self.rows, self.columns, self.weights, self.counts] = parts;
            self.height = height;
            self.bounds = bounds;
        }
    }

    pub(super) fn is_sound(&self, form: &dyn Form) -> Result<bool, Error> {
        let [rows, columns, _, counts, offsets, _] = self.parts().map(|part| form.read(part));
        let rows = rows?;
        let columns = columns?;
        let counts = counts?;
        let offsets = offsets?;
        let is_entry = |slot: &usize| rows[*slot] != ABSENT;
        let entries = || (0..rows.len()).filter(is_entry);
        let is_within_bounds = (0..=self.height).all(|level| {
            rows.chunks(SEGMENT << level).zip(&counts[1 << (self.height - level)..]).all(
                |(window, &count)| {
                    let found = window.iter().filter(|&&row| row != ABSENT).count();
                    found == count as usize && self.fits(level, found)
                },
            )
        });
        let sentinels = entries().filter(|&slot| rows[slot] >= NO_EDGE).map(|slot| slot as u32);
        Ok(is_within_bounds
            && entries().all(|slot| slot.is_multiple_of(SEGMENT) || is_entry(&(slot - 1)))
            && entries()
                .map(|slot| (rows[slot] & ROW_BITS, columns[slot]))
                .is_sorted_by(|a, b| a < b)
            && [0].into_iter().chain(sentinels).eq(offsets[..=self.reserved].iter().copied())
            && entries().count() == self.entries
            && rows.len() <= SEGMENT.max(self.entries * 10 / 3))
    }
}

/// Rows, columns, weights and counts that are yet to be written.
pub struct Resized {
    parts: [Index; 4],
    height: usize,
    bounds: Index,
}
