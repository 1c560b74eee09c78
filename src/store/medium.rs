//! What holds the bytes of a table's rows on the host, in numbered slots.

use super::RowFile;
use crate::error::{Error, Result};
use graphburn_data::Mapped;
use rayon::prelude::*;

/// The bytes by which a [`Heap`] grows, at most.
const BLOCK_BYTES: usize = 16 << 20;

pub enum Medium {
    Memory(Heap),
    File(RowFile),
    /// Rows that follow each other from `start` on. They cannot change.
    Checkpoint {
        bytes: Mapped,
        start: usize,
    },
}

impl Medium {
    /// The `len` bytes of the row `id`, which is in `slot`.
    pub(super) fn row(&self, id: u32, slot: u32, len: usize) -> Result<&[u8]> {
        let slot_index = slot as usize;
        match self {
            Self::Memory(Heap { blocks, block_slots, .. }) => {
                Ok(&blocks[slot_index / block_slots][slot_index % block_slots * len..][..len])
            }
            Self::File(file) => file.row(id, slot),
            Self::Checkpoint { bytes, start } => {
                Ok(&bytes.streamed()[start + slot_index * len..][..len])
            }
        }
    }

    pub(super) fn prefetch(&self, slots: impl Iterator<Item = u32>, len: usize) {
        match self {
            Self::Memory(_) => {}
            Self::File(file) => file.prefetch(slots),
            Self::Checkpoint { bytes, start } => {
                bytes.prefetch(slots.map(|slot| start + slot as usize * len).map(|at| at..at + len))
            }
        }
    }
}

/// Slots in memory. It grows by blocks, so that no row ever moves, and all cores can write.
pub struct Heap {
    blocks: Vec<Box<[u8]>>,
    block_slots: usize,
    row_bytes: usize,
    slots: usize,
}

impl Heap {
    /// An empty heap for a table of so many `rows`.
    pub(super) fn new(rows: usize, row_bytes: usize) -> Self {
        let block_slots = (BLOCK_BYTES / row_bytes).min(rows).max(1);
        Self { blocks: Vec::new(), block_slots, row_bytes, slots: 0 }
    }

    pub(super) fn new_slot(&mut self) -> Result<u32> {
        if self.slots == self.blocks.len() * self.block_slots {
            let block = bytemuck::try_zeroed_slice_box(self.block_slots * self.row_bytes);
            let full = |()| Error::failure("the memory is full; set store.kind = \"disk\"");
            self.blocks.push(block.map_err(full)?);
        }
        self.slots += 1;
        Ok(self.slots as u32 - 1)
    }

    /// Writes each row to its slot, which no other has, and has it checked while it is in the cache.
    pub(super) fn write(
        &mut self,
        mut rows: Vec<(u32, &[u8])>,
        check: impl Fn(&[u8]) -> Result<()> + Sync,
    ) -> Result<()> {
        rows.sort_unstable_by_key(|&(slot, _)| slot);
        let mut copies = Vec::with_capacity(rows.len());
        let mut rows = rows.into_iter().peekable();
        for (index, block) in self.blocks.iter_mut().enumerate() {
            let end = (index + 1) * self.block_slots;
            let mut next = index * self.block_slots;
            let mut slots = block.chunks_exact_mut(self.row_bytes);
            while let Some((slot, row)) = rows.next_if(|&(slot, _)| (slot as usize) < end) {
                copies.extend(slots.nth(slot as usize - next).map(|target| (target, row)));
                next = slot as usize + 1;
            }
        }
        let copies = copies.into_par_iter().with_min_len((64usize << 10).div_ceil(self.row_bytes));
        copies.try_for_each(|(target, row)| {
            target.copy_from_slice(row);
            check(row)
        })
    }
}
