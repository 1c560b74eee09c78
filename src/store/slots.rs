//! Rows of a table on the device that computes, and how the others get there for one pull.

use super::{BLOCK_VALUES, Source};
use crate::error::Result;
use burn::tensor::Tensor;
use fixedbitset::FixedBitSet;
use graphburn_kernels::{Location, Pages, RowFormat, device::Processor};

/// Room for rows on a device. A slot that is not written stands for a row with its initial values, so a
/// table of any size costs no time at the start.
pub struct Slots {
    pub pages: Pages,
    pub written: FixedBitSet,
    processor: Processor,
}

impl Slots {
    pub fn reserve(format: RowFormat, count: usize, processor: &Processor) -> Result<Self> {
        Ok(Self {
            pages: Pages::reserve(format, count, processor)?,
            written: FixedBitSet::with_capacity(count),
            processor: processor.clone(),
        })
    }

    /// Where the row `id` is, whose slot is `slot`.
    pub fn location(&self, slot: u32, id: u32) -> Location {
        Location { slot, id, is_written: self.written[slot as usize] }
    }

    /// How many rows move at a time when many do.
    pub fn block(&self) -> usize {
        let words = self.pages.format.words();
        (BLOCK_VALUES.min(self.processor.max_page_bytes / 32) / words).max(1)
    }

    /// Writes a [block](Self::block) of the rows of `source`, each to the slot that `slot` gives for its id.
    pub fn fill(
        &mut self,
        source: &dyn Source,
        ids: &[u32],
        slot: impl Fn(u32) -> u32,
    ) -> Result<()> {
        source.prefetch(ids);
        let rows = source.upload(ids, ids.len(), self.pages.format)?;
        let moves = Vec::from_iter((0..).zip(ids).map(|(from, &id)| [from, slot(id)]));
        moves.iter().for_each(|&[_, to]| self.written.insert(to as usize));
        self.pages.copy_from(&rows, &moves);
        Ok(())
    }

    /// Lends `read` the stored rows of some written slots, of which there is at least one.
    pub fn read<T>(&self, slots: &[u32], read: impl FnOnce(Vec<&[u8]>) -> Result<T>) -> Result<T> {
        let mut rows = Pages::scratch(self.pages.format, slots.len(), &self.processor);
        rows.copy_from(
            &self.pages,
            &Vec::from_iter(slots.iter().zip(0..).map(|(&from, to)| [from, to])),
        );
        rows.download().finish(read)?
    }
}

/// The distinct rows among some ids, which are about to cross to a device.
pub struct Distinct {
    /// In order.
    pub ids: Vec<u32>,
    /// For each of the given ids, its place among those, unless it was left out.
    pub places: Vec<u32>,
}

impl Distinct {
    /// The distinct ones of those `ids` that `is_wanted` accepts.
    pub fn of(ids: &[u32], is_wanted: impl Fn(u32) -> bool) -> Self {
        let wanted = ids.iter().zip(0u32..).filter(|(id, _)| is_wanted(**id));
        let mut wanted =
            Vec::from_iter(wanted.map(|(&id, at)| u64::from(id) << 32 | u64::from(at)));
        wanted.sort_unstable();
        let mut distinct = Self { ids: Vec::new(), places: vec![0; ids.len()] };
        for (id, at) in wanted.into_iter().map(|both| ((both >> 32) as u32, both as u32)) {
            if distinct.ids.last() != Some(&id) {
                distinct.ids.push(id);
            }
            distinct.places[at as usize] = distinct.ids.len() as u32 - 1;
        }
        distinct
    }
}

/// Some of a table's rows in slots.
pub struct Hot {
    pub slots: Slots,
    /// For each row of the table its slot plus 1, or 0.
    pub places: Vec<u32>,
}

impl Hot {
    pub fn location(&self, id: u32) -> Option<Location> {
        self.places[id as usize].checked_sub(1).map(|slot| self.slots.location(slot, id))
    }
}

/// The `[ids, width]` values of some rows. Each that is not `hot` crosses to the device once and as it is
/// stored, and the device widens it.
pub fn pull_stored(source: &dyn Source, hot: Option<&Hot>, ids: &[u32]) -> Result<Tensor<2>> {
    let found = |id| hot.and_then(|hot| hot.location(id));
    let crosses = |id| found(id).is_none() && source.has(id);
    let crossing = Distinct::of(ids, crosses);
    let format = source.format().values_only();
    let mut pages = hot.map_or(Pages::none(format), |hot| hot.slots.pages.clone());
    let first = pages.slots() as u32;
    pages.append(source.upload(&crossing.ids, crossing.ids.len(), format)?);
    let location = |(&id, place): (&u32, u32)| {
        found(id).unwrap_or_else(|| Location {
            slot: first + place,
            id,
            is_written: source.has(id),
        })
    };
    Ok(pages.gather(ids.iter().zip(crossing.places).map(location)))
}
