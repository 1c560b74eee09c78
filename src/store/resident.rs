//! A table, or a worker's share of it, that lives on the device that computes.

use super::{Layout, PackedRows, Rows, Slots, Source, Trainable};
use crate::cluster::Share;
use crate::error::Result;
use burn::tensor::Tensor;
use graphburn_data::blocks;
use graphburn_kernels::{Dtype, Location, Pages, Update};
use std::ops::Range;

/// A table of up to so many bytes is made and saved whole.
const MAX_DENSE_BYTES: usize = 1 << 30;

/// Whether all rows of a table are written at the start. A large one does better with only those that steps
/// touch, and initial values are exact only in `f32`.
pub(super) fn is_dense(layout: &Layout) -> bool {
    layout.dtype == Dtype::F32 && layout.rows * layout.row_bytes() <= MAX_DENSE_BYTES
}

pub struct ResidentRows {
    slots: Slots,
    layout: Layout,
    share: Share,
}

impl ResidentRows {
    pub fn new(source: &PackedRows, share: Share) -> Result<Self> {
        let layout = source.layout().clone();
        let processor = source.processor();
        let count = share.count(layout.rows);
        let mut slots = Slots::reserve(source.format(), count.max(1), processor)?;
        let is_lazy = source.is_large && !is_dense(&layout);
        for positions in blocks(count, slots.block()) {
            let ids = positions.map(|position| share.id(position as u32));
            let ids = Vec::from_iter(ids.filter(|&id| !is_lazy || source.has(id)));
            slots.fill(source, &ids, |id| share.position(id))?;
        }
        Ok(Self { slots, layout, share })
    }

    fn location(&self, id: u32) -> Location {
        self.slots.location(self.share.position(id), id)
    }
}

impl Rows for ResidentRows {
    fn shape(&self) -> [usize; 2] {
        [self.layout.rows, self.layout.width]
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        Ok(self.slots.pages.gather(ids.iter().map(|&id| self.location(id))))
    }
}

impl Trainable for ResidentRows {
    fn push(&mut self, ids: &[u32], gradients: Vec<Tensor<2>>, update: Update) -> Result<()> {
        let rows = Vec::from_iter(ids.iter().map(|&id| self.location(id)));
        self.slots.pages.update(&rows, gradients, update);
        rows.iter().for_each(|row| self.slots.written.insert(row.slot as usize));
        Ok(())
    }

    fn as_matrix(&mut self) -> Option<&mut Pages> {
        let Slots { pages, written, .. } = &mut self.slots;
        (self.share.owners == 1 && pages.is_matrix() && written.is_full()).then_some(pages)
    }

    fn assign(&mut self, values: Tensor<2>) -> Result<()> {
        self.slots.pages = Pages::of(vec![values]);
        Ok(())
    }

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn held(&self, rows: Range<usize>) -> Result<Vec<u32>> {
        Ok(self.share.ids(rows).into_iter().filter(|&id| self.location(id).is_written).collect())
    }

    fn records(&self, ids: &[u32]) -> Result<Vec<u8>> {
        let mut records = Vec::with_capacity(ids.len() * self.layout.row_bytes());
        for ids in ids.chunks(self.slots.block()) {
            let slots = Vec::from_iter(ids.iter().map(|&id| self.share.position(id)));
            self.slots.read(&slots, |rows| {
                rows.into_iter().try_for_each(|row| {
                    self.layout.require_finite(row).map(|()| records.extend_from_slice(row))
                })
            })?;
        }
        Ok(records)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::store::{StagedRows, TableSpec};
    use graphburn_kernels::device::Processor;

    #[test]
    fn a_table_in_pages_learns_as_one_in_host_memory_does() {
        let spec = TableSpec::small("entities", [100, 4], 0.1);
        let config = Config::default();
        let processor = Processor { max_page_bytes: 30 * 32, ..Processor::cpu() };
        let untouched = || PackedRows::untouched(&spec, &config, &processor);
        let mut staged = StagedRows::new(untouched(), None);
        let mut paged = ResidentRows::new(&untouched(), Share::WHOLE).unwrap();
        let steps = [&[99, 3, 30, 99, 29, 0][..], &[61, 60, 3], &[3, 99], &[3, 99], &[60, 0]];
        for (step, ids) in (1..).zip(steps) {
            let update = Update::new(config.train.optimizer, 0.1, step);
            for table in [&mut staged as &mut dyn Trainable, &mut paged] {
                let gradients = table.pull_to_learn(ids).unwrap() + 1.0;
                table.push(ids, vec![gradients], update).unwrap();
            }
        }
        let ids = staged.held(0..100).unwrap();
        assert_eq!(ids, [0, 3, 29, 30, 60, 61, 99]);
        assert_eq!(paged.records(&ids).unwrap(), staged.records(&ids).unwrap());
        assert_eq!(paged.whole().unwrap().into_data(), staged.whole().unwrap().into_data());
    }

    #[test]
    fn a_worker_holds_only_its_share_of_the_rows() {
        let spec = TableSpec::small("entities", [1000, 4], 0.1);
        let whole = || PackedRows::untouched(&spec, &Config::default(), &Processor::cpu());
        let share = Share { owners: 4, rank: 1 };
        let own = ResidentRows::new(&whole(), share).unwrap();
        let ids = share.ids(0..1000);
        assert_eq!(own.slots.pages.slots(), 250);
        assert_eq!(own.pull(&ids).unwrap().into_data(), whole().pull(&ids).unwrap().into_data());

        let mut touched = whole();
        touched.write(&Vec::from_iter(0..1000), vec![&[0; 32]; 1000]).unwrap();
        assert_eq!(touched.only(share).held(0..1000), ids);
    }
}
