//! A table, or a worker's share of it, on the device that computes.

use super::{Layout, PackedRows, Rows, Trainable, matrix};
use crate::cluster::Share;
use crate::error::Result;
use crate::store::tensor_limit;
use burn::tensor::Tensor;
use graphburn_kernels::{Update, device::Processor, gather_rows, stack_rows, update_rows};
use std::ops::Range;

pub struct TensorRows {
    /// Each is `[page_rows, width + state]` but the last, since a device limits its buffers. They are
    /// not shared when a step ends, so updates happen in place.
    pages: Vec<Tensor<2>>,
    page_rows: usize,
    layout: Layout,
    share: Share,
}

/// The ids of a call that lie in one page.
#[derive(Clone, Default)]
struct Visit {
    /// Where they stand among all.
    places: Vec<u32>,
    rows: Vec<u32>,
}

impl TensorRows {
    pub fn new(source: &PackedRows, share: Share, processor: &Processor) -> Result<Self> {
        let layout = source.layout().clone();
        let width = source.layout().stacked_width();
        let ids = share.ids(0..layout.rows);
        let page_rows = (tensor_limit(processor) / width).max(1);
        let page = |page: usize| {
            let ids = &ids[page * page_rows..ids.len().min((page + 1) * page_rows)];
            Ok(matrix(source.read(ids, width)?, width, &processor.device))
        };
        let pages = (0..ids.len().div_ceil(page_rows).max(1)).map(page).collect::<Result<_>>()?;
        Ok(Self { pages, page_rows, layout, share })
    }

    /// The pages that have any of `ids`.
    fn visits(&self, ids: &[u32]) -> Vec<(usize, Visit)> {
        let positions = ids.iter().map(|&id| self.share.position(id));
        if self.pages.len() == 1 || ids.is_empty() {
            return vec![(0, Visit { places: Vec::new(), rows: positions.collect() })];
        }
        let mut visits = vec![Visit::default(); self.pages.len()];
        for (place, position) in (0..).zip(positions) {
            let visit = &mut visits[position as usize / self.page_rows];
            visit.places.push(place);
            visit.rows.push(position % self.page_rows as u32);
        }
        visits.into_iter().enumerate().filter(|(_, visit)| !visit.rows.is_empty()).collect()
    }

    /// The first `width` values of these stacked rows.
    fn gather(&self, ids: &[u32], width: usize) -> Tensor<2> {
        let visits = self.visits(ids);
        let part = |(page, visit): &(usize, Visit)| {
            gather_rows(self.pages[*page].clone(), &visit.rows, width)
        };
        let by_page = stack_rows(visits.iter().map(part).collect());
        if visits.len() == 1 {
            return by_page;
        }
        let mut order = vec![0; ids.len()];
        let places = visits.iter().flat_map(|(_, visit)| &visit.places);
        places.zip(0..).for_each(|(&place, row)| order[place as usize] = row);
        gather_rows(by_page, &order, width)
    }
}

impl Rows for TensorRows {
    fn shape(&self) -> [usize; 2] {
        [self.layout.rows, self.layout.width]
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        Ok(self.gather(ids, self.layout.width))
    }
}

impl Trainable for TensorRows {
    fn push(&mut self, ids: &[u32], gradients: Tensor<2>, update: Update) -> Result<()> {
        let visits = self.visits(ids);
        for (page, Visit { places, rows }) in &visits {
            let own = match visits.len() {
                1 => gradients.clone(),
                _ => gather_rows(gradients.clone(), places, self.layout.width),
            };
            self.pages[*page].inplace(|page| update_rows(page, rows, own, update));
        }
        Ok(())
    }

    fn assign(&mut self, values: Tensor<2>) -> Result<()> {
        self.page_rows = values.dims()[0];
        self.pages = vec![values];
        Ok(())
    }

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn held(&self, rows: Range<usize>) -> Result<Vec<u32>> {
        Ok(self.share.ids(rows))
    }

    fn records(&self, ids: &[u32]) -> Result<Vec<u8>> {
        let values = self.gather(ids, self.layout.stacked_width()).try_into_vec_as::<f32>()?;
        self.layout.require_finite(&values).map(|()| bytemuck::cast_slice(&values).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::store::TableSpec;
    use burn::tensor::Device;
    use graphburn_kernels::device::Backend;

    fn cpu(max_tensor_len: usize) -> Processor {
        Processor { max_tensor_len, ..Processor::open(Backend::Cpu, Device::flex()) }
    }

    #[test]
    fn a_table_in_pages_learns_as_one_in_host_memory_does() {
        let spec = TableSpec::small("entities", [100, 4], 0.1);
        let config = Config::default();
        let mut packed = PackedRows::untouched(&spec, &config, &Device::flex());
        let mut paged = TensorRows::new(&packed, Share::WHOLE, &cpu(30 * 8)).unwrap();
        assert_eq!(paged.pages.len(), 4);
        for (step, ids) in (1..).zip([&[99, 3, 30, 99, 29, 0][..], &[61, 60], &[3, 99]]) {
            let gradients = packed.pull(ids).unwrap() + 1.0;
            let update = Update::new(config.train.optimizer, 0.1, step);
            packed.push(ids, gradients.clone(), update).unwrap();
            paged.push(ids, gradients, update).unwrap();
            assert_eq!(paged.records(ids).unwrap(), packed.records(ids).unwrap());
        }
        assert_eq!(paged.whole().unwrap().into_data(), packed.whole().unwrap().into_data());
    }

    #[test]
    fn a_worker_holds_only_its_share_of_the_rows() {
        let spec = TableSpec::small("entities", [1000, 4], 0.1);
        let device = Device::flex();
        let whole = || PackedRows::untouched(&spec, &Config::default(), &device);
        let share = Share { owners: 4, rank: 1 };
        let own = TensorRows::new(&whole(), share, &cpu(1 << 20)).unwrap();
        let ids = share.ids(0..1000);
        assert_eq!(own.pages[0].dims(), [250, 8]);
        assert_eq!(own.pull(&ids).unwrap().into_data(), whole().pull(&ids).unwrap().into_data());

        let mut touched = whole();
        touched
            .push(
                &Vec::from_iter(0..1000),
                Tensor::ones([1000, 4], &device),
                Update::new(Config::default().train.optimizer, 0.1, 1),
            )
            .unwrap();
        assert_eq!(touched.only(share).held(0..1000).unwrap(), ids);
    }
}
