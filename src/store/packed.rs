//! A table that stores only the rows that training has touched, in host memory or in a file.

use super::{BLOCK_VALUES, Layout, RowFile, Rows, TableSpec, Trainable, map_rows, matrix};
use crate::cluster::Share;
use crate::config::Config;
use crate::error::{Error, Result};
use burn::tensor::{Device, Tensor};
use fixedbitset::FixedBitSet;
use graphburn_data::{Mapped, blocks, random::Key};
use graphburn_kernels::{Update, update_rows};
use std::ops::Range;

/// The share of its optimiser's state that an inherited row keeps. With all of it, old rows hardly
/// make room for new ones; with none, the first steps undo what they had learned.
const KEPT_STATE: f32 = 0.05;

/// Holds the bytes of rows, in numbered slots.
pub enum Medium {
    Memory(Vec<u8>),
    File(RowFile),
    /// Rows that follow each other from `start` on. They cannot change.
    Checkpoint {
        bytes: Mapped,
        start: usize,
    },
}

pub struct PackedRows {
    layout: Layout,
    /// For each row its slot plus 1, or 0 while it is untouched. Zeros take no memory.
    places: Vec<u32>,
    medium: Medium,
    /// The middle of the uniform range that values start in.
    init_mean: f32,
    /// Half the width of that range.
    init_scale: f32,
    /// Whether the table grows with the graph.
    pub is_large: bool,
    pub is_sharded: bool,
    /// Gives the initial values, and the rounding of updates.
    key: Key,
    compute: Device,
}

impl PackedRows {
    /// The table of step 0, where a row depends only on the seed, the table's name and its id.
    pub fn untouched(spec: &TableSpec, config: &Config, compute: &Device) -> Self {
        Self {
            init_mean: spec.init_mean,
            init_scale: spec.init_scale,
            is_large: spec.rows_per_step.is_some(),
            is_sharded: spec.is_sharded,
            key: Key::new(config.seed).named("weights").named(&spec.name),
            compute: compute.clone(),
            ..Self::empty(Layout::of(spec, config))
        }
    }

    /// A table of zeros.
    pub fn empty(layout: Layout) -> Self {
        Self {
            places: vec![0; layout.rows],
            layout,
            medium: Medium::Memory(Vec::new()),
            init_mean: 0.0,
            init_scale: 0.0,
            is_large: false,
            is_sharded: false,
            key: Key::new(0),
            compute: Device::flex(),
        }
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
                self.layout.encode(&row, self.key.named("inherited").at(ids[at].into()), bytes)
            })?;
            self.write(&ids, &bytes)?;
        }
        Ok(())
    }

    /// An untouched table, but for these pairs of an id and a slot in `medium`.
    pub fn with(mut self, medium: Medium, slots: impl Iterator<Item = (u32, u32)>) -> Self {
        slots.for_each(|(id, slot)| self.places[id as usize] = slot + 1);
        Self { medium, ..self }
    }

    /// Moves the table to `medium`.
    pub fn moved_to(mut self, medium: Medium) -> Result<Self> {
        let old = std::mem::replace(&mut self.medium, medium);
        // A table has only one file.
        if let (Medium::File(_), Medium::File(_)) = (&old, &self.medium) {
            return Ok(self);
        }
        let len = self.layout.row_bytes();
        for ids in self.held(0..self.layout.rows)?.chunks(BLOCK_VALUES.div_ceil(len)) {
            let slots: Vec<_> = ids.iter().filter_map(|&id| self.slot(id)).collect();
            old.prefetch(slots.iter().copied(), len);
            let bytes = old.rows(ids, &slots, len)?;
            ids.iter().for_each(|&id| self.places[id as usize] = 0);
            self.write(ids, &bytes)?;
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
    pub(super) fn read(&self, ids: &[u32], width: usize) -> Result<Vec<f32>> {
        map_rows(ids, width, |at, row| {
            let id = ids[at];
            if let Some(slot) = self.slot(id) {
                self.layout.decode(self.medium.row(id, slot, self.layout.row_bytes())?, row);
            } else {
                let key = self.key.at(id.into());
                for (column, value) in (0..).zip(&mut row[..self.layout.width]) {
                    *value = (2.0 * key.at(column).unit() - 1.0) * self.init_scale + self.init_mean;
                }
            }
            Ok(())
        })
    }

    fn slot(&self, id: u32) -> Option<u32> {
        self.places[id as usize].checked_sub(1)
    }

    fn slots(&self) -> impl Iterator<Item = u32> {
        self.places.iter().filter_map(|place| place.checked_sub(1))
    }

    /// Stores the bytes of distinct rows.
    fn write(&mut self, ids: &[u32], bytes: &[u8]) -> Result<()> {
        let len = self.layout.row_bytes();
        let rows = ids.iter().copied().zip(bytes.chunks_exact(len));
        match &mut self.medium {
            Medium::Memory(memory) => {
                if memory.capacity() - memory.len() < bytes.len() {
                    // Doubling could ask for more than the whole table.
                    let more =
                        (memory.len() + bytes.len()).min(self.layout.rows * len - memory.len());
                    memory.try_reserve_exact(more).map_err(|_| {
                        Error::failure("the memory is full; set store.kind = \"disk\"")
                    })?;
                }
                for (id, row) in rows {
                    match &mut self.places[id as usize] {
                        place @ 0 => {
                            memory.extend_from_slice(row);
                            *place = (memory.len() / len) as u32;
                        }
                        place => memory[(*place as usize - 1) * len..][..len].copy_from_slice(row),
                    }
                }
                Ok(())
            }
            Medium::File(file) => {
                let placed = rows.map(|(id, row)| {
                    let place = &mut self.places[id as usize];
                    *place = file.writable_slot(place.checked_sub(1)) + 1;
                    (*place - 1, id, row)
                });
                let rows = placed.collect();
                file.write(rows)
            }
            Medium::Checkpoint { .. } => unreachable!("tables are placed before they train"),
        }
    }
}

impl Medium {
    fn row(&self, id: u32, slot: u32, len: usize) -> Result<&[u8]> {
        let at = slot as usize * len;
        match self {
            Self::Memory(memory) => Ok(&memory[at..][..len]),
            Self::File(file) => file.row(id, slot),
            Self::Checkpoint { bytes, start } => Ok(&bytes.streamed()[start + at..][..len]),
        }
    }

    fn rows(&self, ids: &[u32], slots: &[u32], len: usize) -> Result<Vec<u8>> {
        map_rows(ids, len, |at, row| {
            self.row(ids[at], slots[at], len).map(|bytes| row.copy_from_slice(bytes))
        })
    }

    fn prefetch(&self, slots: impl Iterator<Item = u32>, len: usize) {
        match self {
            Self::Memory(_) => {}
            Self::File(file) => file.prefetch(slots),
            Self::Checkpoint { bytes, start } => {
                bytes.prefetch(slots.map(|slot| start + slot as usize * len).map(|at| at..at + len))
            }
        }
    }
}

impl Rows for PackedRows {
    fn shape(&self) -> [usize; 2] {
        [self.layout.rows, self.layout.width]
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        Ok(matrix(self.read(ids, self.layout.width)?, self.layout.width, &self.compute))
    }

    fn prefetch(&self, ids: &[u32]) {
        self.medium.prefetch(ids.iter().filter_map(|&id| self.slot(id)), self.layout.row_bytes());
    }
}

impl Trainable for PackedRows {
    /// Runs the CPU's update on a small table of just these rows.
    fn push(&mut self, ids: &[u32], gradients: Tensor<2>, update: Update) -> Result<()> {
        let mut distinct = ids.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let position = |id: &u32| distinct.partition_point(|other| other < id) as u32;
        let positions: Vec<_> = ids.iter().map(position).collect();

        let cpu = Device::flex();
        let width = self.layout.stacked_width();
        let stacked = matrix(self.read(&distinct, width)?, width, &cpu);
        let stacked = update_rows(stacked, &positions, gradients.to_device(&cpu), update);
        let stacked = stacked.try_into_vec_as::<f32>()?;
        let rounding = self.key.named("rounding").at(update.step);
        let bytes = map_rows(&distinct, self.layout.row_bytes(), |at, bytes| {
            self.layout.encode(
                &stacked[at * width..][..width],
                rounding.at(distinct[at].into()),
                bytes,
            )
        })?;
        self.write(&distinct, &bytes)
    }

    fn assign(&mut self, values: Tensor<2>) -> Result<()> {
        let values = values.try_into_vec_as::<f32>()?;
        self.layout.require_finite(&values)?;
        self.write(&Vec::from_iter(0..self.layout.rows as u32), bytemuck::cast_slice(&values))
    }

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn is_filed(&self) -> bool {
        matches!(self.medium, Medium::File(_))
    }

    fn held(&self, rows: Range<usize>) -> Result<Vec<u32>> {
        Ok((rows.start as u32..rows.end as u32).filter(|&id| self.slot(id).is_some()).collect())
    }

    fn records(&self, ids: &[u32]) -> Result<Vec<u8>> {
        let slots: Vec<_> = ids.iter().filter_map(|&id| self.slot(id)).collect();
        match self.is_filed() {
            true => Ok(bytemuck::cast_slice(&slots).into()),
            false => self.medium.rows(ids, &slots, self.layout.row_bytes()),
        }
    }

    fn sync(&self) -> Result<()> {
        if let Medium::File(file) = &self.medium { file.sync() } else { Ok(()) }
    }

    fn spare(&mut self, mut taken: FixedBitSet) {
        self.slots().for_each(|slot| taken.grow_and_insert(slot as usize));
        if let Medium::File(file) = &mut self.medium {
            file.spare(taken);
        }
    }
}
