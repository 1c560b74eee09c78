//! A table that stores only the rows that training has touched, in host memory or in a file.

use super::{
    BLOCK_VALUES, Heap, Layout, Medium, Rows, Source, TableSpec, map_rows, matrix, pull_stored,
};
use crate::cluster::Share;
use crate::config::Config;
use crate::error::Result;
use burn::tensor::Tensor;
use fixedbitset::FixedBitSet;
use graphburn_data::{blocks, random::Key};
use graphburn_kernels::device::{Backend, Processor};
use graphburn_kernels::{Pages, RowFormat, Seeds};
use rayon::prelude::*;
use std::ops::Range;

/// The share of its optimiser's state that an inherited row keeps. With all of it, old rows hardly
/// make room for new ones; with none, the first steps undo what they had learned.
const KEPT_STATE: f32 = 0.05;

pub struct PackedRows {
    layout: Layout,
    /// For each row its slot plus 1, or 0 while it is untouched. Zeros take no memory.
    places: Vec<u32>,
    medium: Medium,
    seeds: Seeds,
    /// Whether the table grows with the graph.
    pub is_large: bool,
    pub is_sharded: bool,
    processor: Processor,
}

impl PackedRows {
    /// The table of step 0, where a row depends only on the seed, the table's name and its id.
    pub fn untouched(spec: &TableSpec, config: &Config, processor: &Processor) -> Self {
        let key = Key::new(config.seed).named("weights").named(&spec.name);
        Self {
            seeds: Seeds {
                initial: key.bits(),
                rounding: key.named("rounding").bits(),
                mean: spec.init_mean,
                spread: spec.init_scale,
            },
            is_large: spec.rows_per_step.is_some(),
            is_sharded: spec.is_sharded,
            processor: processor.clone(),
            ..Self::empty(Layout::of(spec, config))
        }
    }

    /// A table of zeros.
    pub fn empty(layout: Layout) -> Self {
        Self {
            places: vec![0; layout.rows],
            medium: Medium::Memory(Heap::new(layout.rows, layout.row_bytes())),
            layout,
            seeds: Seeds::default(),
            is_large: false,
            is_sharded: false,
            processor: Processor::cpu(),
        }
    }

    /// A table with these values, row by row, and no optimiser's state.
    pub fn of_values(name: &str, [rows, width]: [usize; 2], values: &[f32]) -> Result<Self> {
        let mut table = Self::empty(Layout {
            name: name.into(),
            rows,
            width,
            state: 0,
            dtype: Default::default(),
        });
        let ids = Vec::from_iter(0..rows as u32);
        table.write(&ids, values.chunks_exact(width).map(bytemuck::cast_slice).collect())?;
        Ok(table)
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Gives each row of `share` that of its `source` in `earlier`, where that has learned any.
    pub fn inherit(
        &mut self,
        earlier: &Self,
        sources: &[Option<u32>],
        share: Share,
        keeps_state: bool,
    ) -> Result<()> {
        let width = if keeps_state { self.layout.stacked_width() } else { self.layout.width };
        for rows in blocks(self.layout.rows, BLOCK_VALUES.div_ceil(self.layout.stacked_width())) {
            let source =
                |id: u32| sources[id as usize].filter(|&source| earlier.slot(source).is_some());
            let pairs = share.ids(rows).into_iter().filter_map(|id| Some((id, source(id)?)));
            let (ids, sources): (Vec<_>, Vec<_>) = pairs.unzip();
            earlier.prefetch(&sources);
            let values = earlier.read(&sources, width)?;
            let bytes = map_rows(&ids, self.layout.row_bytes(), |at, bytes| {
                let mut row = values[at * width..][..width].to_vec();
                row[self.layout.width..].iter_mut().for_each(|state| *state *= KEPT_STATE);
                row.resize(self.layout.stacked_width(), 0.0);
                let key = Key::new(self.seeds.initial).named("inherited").at(ids[at].into());
                self.format().encode(&row, key.bits(), bytes);
                Ok(())
            })?;
            self.write(&ids, bytes.chunks_exact(self.layout.row_bytes()).collect())?;
        }
        Ok(())
    }

    /// An untouched table, but for these pairs of an id and a slot in `medium`.
    pub fn with(mut self, medium: Medium, slots: impl Iterator<Item = (u32, u32)>) -> Self {
        slots.for_each(|(id, slot)| self.places[id as usize] = slot + 1);
        Self { medium, ..self }
    }

    /// Moves the table to host memory.
    pub fn in_memory(self) -> Result<Self> {
        let heap = Heap::new(self.layout.rows, self.layout.row_bytes());
        self.moved_to(Medium::Memory(heap))
    }

    /// Moves the table to `medium`.
    pub fn moved_to(mut self, medium: Medium) -> Result<Self> {
        let old = std::mem::replace(&mut self.medium, medium);
        // A table has only one file.
        if let (Medium::File(_), Medium::File(_)) = (&old, &self.medium) {
            return Ok(self);
        }
        let len = self.layout.row_bytes();
        for ids in self.held(0..self.layout.rows).chunks(BLOCK_VALUES.div_ceil(len)) {
            let slots: Vec<_> = ids.iter().filter_map(|&id| self.slot(id)).collect();
            old.prefetch(slots.iter().copied(), len);
            let rows = ids.par_iter().zip(slots).map(|(&id, slot)| old.row(id, slot, len));
            let rows = rows.collect::<Result<_>>()?;
            ids.iter().for_each(|&id| self.places[id as usize] = 0);
            self.write(ids, rows)?;
        }
        Ok(self)
    }

    /// Fails if a row that it has in a file is damaged.
    pub fn verify(&self) -> Result<()> {
        let Medium::File(file) = &self.medium else { return Ok(()) };
        file.verify(
            (0..self.layout.rows as u32).filter_map(|id| Some((self.slot(id)?, id))).collect(),
        )
    }

    /// Forgets the rows of other shares, as if they were untouched.
    pub fn only(mut self, share: Share) -> Self {
        let others =
            (0..).zip(&mut self.places).filter(|(id, place)| **place > 0 && !share.owns(*id));
        others.for_each(|(_, place)| *place = 0);
        self
    }

    /// The first `width` values of these stacked rows.
    fn read(&self, ids: &[u32], width: usize) -> Result<Vec<f32>> {
        let format = self.format();
        map_rows(ids, width, |at, row| {
            match self.stored(ids[at])? {
                Some(bytes) => format.decode(bytes, row),
                None => format.initialize(ids[at], row),
            }
            Ok(())
        })
    }

    /// The bytes of a row, unless it is untouched.
    fn stored(&self, id: u32) -> Result<Option<&[u8]>> {
        self.slot(id).map(|slot| self.medium.row(id, slot, self.layout.row_bytes())).transpose()
    }

    fn slot(&self, id: u32) -> Option<u32> {
        self.places[id as usize].checked_sub(1)
    }

    /// Stores the bytes of distinct rows. If one is not finite, it fails, and the table is of no more use.
    pub(super) fn write(&mut self, ids: &[u32], rows: Vec<&[u8]>) -> Result<()> {
        let check = |row: &[u8]| self.layout.require_finite(row);
        let rows = ids.iter().copied().zip(rows);
        match &mut self.medium {
            Medium::Memory(heap) => {
                let placed = rows.map(|(id, row)| {
                    let place = &mut self.places[id as usize];
                    if *place == 0 {
                        *place = heap.new_slot()? + 1;
                    }
                    Ok((*place - 1, row))
                });
                let rows = placed.collect::<Result<_>>()?;
                heap.write(rows, check)
            }
            Medium::File(file) => {
                let placed = rows.map(|(id, row)| {
                    let place = &mut self.places[id as usize];
                    *place = file.writable_slot(place.checked_sub(1)) + 1;
                    (*place - 1, id, row)
                });
                let rows: Vec<_> = placed.collect();
                rows.par_iter().with_min_len(64).try_for_each(|&(_, _, row)| check(row))?;
                file.write(rows)
            }
            Medium::Checkpoint { .. } => unreachable!("tables are placed before they train"),
        }
    }

    pub(super) fn is_filed(&self) -> bool {
        matches!(self.medium, Medium::File(_))
    }

    /// The ids that it stores among `rows`, in order.
    pub(super) fn held(&self, rows: Range<usize>) -> Vec<u32> {
        (rows.start as u32..rows.end as u32).filter(|&id| self.has(id)).collect()
    }

    /// The bytes of stored rows, or their slots if they are in a file.
    pub(super) fn records(&self, ids: &[u32]) -> Result<Vec<u8>> {
        let slots: Vec<_> = ids.iter().filter_map(|&id| self.slot(id)).collect();
        if self.is_filed() {
            return Ok(bytemuck::cast_slice(&slots).into());
        }
        let len = self.layout.row_bytes();
        map_rows(ids, len, |at, row| {
            self.medium.row(ids[at], slots[at], len).map(|bytes| row.copy_from_slice(bytes))
        })
    }

    pub(super) fn sync(&self) -> Result<()> {
        if let Medium::File(file) = &self.medium { file.sync() } else { Ok(()) }
    }

    /// If it is in a file: spares its own slots and the `taken` ones from now on, and reuses the others.
    pub(super) fn spare(&mut self, mut taken: FixedBitSet) {
        if let Medium::File(file) = &mut self.medium {
            let slots = self.places.iter().filter_map(|place| place.checked_sub(1));
            slots.for_each(|slot| taken.grow_and_insert(slot as usize));
            file.spare(taken);
        }
    }
}

impl Rows for PackedRows {
    fn shape(&self) -> [usize; 2] {
        [self.layout.rows, self.layout.width]
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        let width = self.layout.width;
        match self.processor.backend {
            Backend::Cpu => Ok(matrix(self.read(ids, width)?, width, &self.processor.device)),
            _ => pull_stored(self, None, ids),
        }
    }

    fn prefetch(&self, ids: &[u32]) {
        self.medium.prefetch(ids.iter().filter_map(|&id| self.slot(id)), self.layout.row_bytes());
    }
}

impl Source for PackedRows {
    fn format(&self) -> RowFormat {
        RowFormat { seeds: self.seeds, ..self.layout.format() }
    }

    fn processor(&self) -> &Processor {
        &self.processor
    }

    fn has(&self, id: u32) -> bool {
        self.slot(id).is_some()
    }

    fn upload(&self, ids: &[u32], slots: usize, format: RowFormat) -> Result<Pages> {
        Pages::upload(format, slots, ids.len(), &self.processor, |at, bytes| {
            match self.stored(ids[at])? {
                Some(row) => bytes.copy_from_slice(&row[..bytes.len()]),
                None => {
                    let mut row = vec![0.0; format.width + format.state];
                    format.initialize(ids[at], &mut row);
                    format.encode(&row, 0, bytes);
                }
            }
            Ok(())
        })
    }
}
