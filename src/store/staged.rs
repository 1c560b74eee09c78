//! A table that lives on the host, and learns on the device.
//!
//! The rows of a step are *staged*: each crosses once, with its state and as it is stored. The device
//! updates them, and they start on their way back at once. The host takes them in only when it stages the
//! step after the next, so it never waits for the step that the device is busy with. Rows that two steps in
//! a row both need are carried over on the device, and so no row is ever stale.

use super::slots::Distinct;
use super::{Cache, Layout, PackedRows, Rows, Source, Trainable, pull_stored};
use crate::error::Result;
use burn::tensor::Tensor;
use fixedbitset::FixedBitSet;
use graphburn_kernels::{Download, Location, Pages, Update};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

pub struct StagedRows {
    layout: Layout,
    /// Rows that stay on the device, and come back only for a checkpoint.
    cache: Option<Cache>,
    state: Mutex<State>,
}

struct State {
    source: PackedRows,
    /// The rows of the latest step.
    stage: Option<Stage>,
    /// The rows of the step before, which the source has yet to take in.
    returning: Option<Stage>,
    /// The slots of the cache that are newer than the source.
    changed: FixedBitSet,
}

struct Stage {
    /// The ids that the step has asked for, and where each is. Slots count on from those of the cache.
    asked: Vec<u32>,
    locations: Vec<Location>,
    /// The distinct rows that are not in the cache, in order, each with its slot in `pages`.
    rows: Vec<[u32; 2]>,
    pages: Pages,
    /// The rows on their way back, once they are updated.
    download: Option<Download>,
}

impl Stage {
    /// Waits for its updated rows, and stores them in `source`.
    fn finish(self, source: &mut PackedRows) -> Result<()> {
        let Some(download) = self.download else { return Ok(()) };
        let ids = Vec::from_iter(self.rows.iter().map(|&[id, _]| id));
        let in_order = |slots: Vec<&[u8]>| {
            source.write(&ids, self.rows.iter().map(|&[_, slot]| slots[slot as usize]).collect())
        };
        download.finish(in_order)?
    }
}

impl State {
    /// Brings the rows `ids` to the device, unless they have just been brought.
    fn stage(&mut self, ids: &[u32], cache: Option<&Cache>) -> Result<&mut Stage> {
        let is_ready = |stage: &mut Stage| stage.download.is_none() && stage.asked == ids;
        if let Some(stage) = self.stage.take_if(is_ready) {
            return Ok(self.stage.insert(stage));
        }
        self.returning.take().map_or(Ok(()), |stage| stage.finish(&mut self.source))?;
        self.returning = self.stage.take().filter(|stage| stage.download.is_some());

        let cache = cache.map(Cache::lock);
        let hot = cache.as_ref().and_then(|cache| cache.hot.as_ref());
        let found = |id| hot.and_then(|hot| hot.location(id));
        let distinct = Distinct::of(ids, |id| found(id).is_none());
        let mut earlier = self.returning.iter().flat_map(|stage| &stage.rows).peekable();
        let mut crossing = Vec::new();
        let mut moves = Vec::new();
        // Rows that cross take the first slots, so that they are one transfer, and the others the last.
        let mut last = distinct.ids.len() as u32;
        let place = |&id: &u32| {
            while earlier.next_if(|row| row[0] < id).is_some() {}
            let carried = earlier.next_if(|row| row[0] == id);
            if carried.is_none() && self.source.has(id) {
                crossing.push(id);
                return Location { slot: crossing.len() as u32 - 1, id, is_written: true };
            }
            last -= 1;
            moves.extend(carried.map(|&[_, from]| [from, last]));
            Location { slot: last, id, is_written: carried.is_some() }
        };
        let staged = Vec::from_iter(distinct.ids.iter().map(place));
        let mut pages = self.source.upload(&crossing, staged.len(), self.source.format())?;
        if let Some(earlier) = &self.returning {
            pages.copy_from(&earlier.pages, &moves);
        }

        let first = hot.map_or(0, |hot| hot.slots.pages.slots() as u32);
        let location = |(&id, place): (&u32, u32)| {
            found(id).unwrap_or_else(|| {
                let staged = staged[place as usize];
                Location { slot: first + staged.slot, ..staged }
            })
        };
        Ok(self.stage.insert(Stage {
            asked: ids.into(),
            locations: ids.iter().zip(distinct.places).map(location).collect(),
            rows: staged.iter().map(|row| [row.id, row.slot]).collect(),
            pages,
            download: None,
        }))
    }

    /// Has the source take in all rows that steps have staged.
    fn settle(&mut self) -> Result<()> {
        let stages = [self.returning.take(), self.stage.take()];
        stages.into_iter().flatten().try_for_each(|stage| stage.finish(&mut self.source))
    }
}

impl StagedRows {
    pub fn new(source: PackedRows, cache: Option<Cache>) -> Self {
        let layout = source.layout().clone();
        let state = State { source, stage: None, returning: None, changed: FixedBitSet::new() };
        Self { layout, cache, state: Mutex::new(state) }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Its state, once the source has every row's latest value.
    fn flushed(&self) -> Result<MutexGuard<'_, State>> {
        let mut state = self.lock();
        state.settle()?;
        let changed =
            Vec::from_iter(std::mem::take(&mut state.changed).ones().map(|slot| slot as u32));
        let cache = self.cache.as_ref().map(Cache::lock);
        if let Some((cache, hot)) =
            cache.as_ref().and_then(|cache| Some((cache, cache.hot.as_ref()?)))
        {
            for slots in changed.chunks(hot.slots.block()) {
                let ids = Vec::from_iter(slots.iter().map(|&slot| cache.ids[slot as usize]));
                hot.slots.read(slots, |rows| state.source.write(&ids, rows))?;
            }
        }
        Ok(state)
    }
}

impl Rows for StagedRows {
    fn shape(&self) -> [usize; 2] {
        [self.layout.rows, self.layout.width]
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        let mut state = self.lock();
        state.settle()?;
        match &self.cache {
            Some(cache) => pull_stored(&state.source, cache.lock().hot.as_ref(), ids),
            None => state.source.pull(ids),
        }
    }

    fn prefetch(&self, ids: &[u32]) {
        self.lock().source.prefetch(ids);
    }
}

impl Trainable for StagedRows {
    fn pull_to_learn(&self, ids: &[u32]) -> Result<Tensor<2>> {
        let mut state = self.lock();
        let stage = state.stage(ids, self.cache.as_ref())?;
        let hot = self
            .cache
            .as_ref()
            .and_then(|cache| Some(cache.lock().hot.as_ref()?.slots.pages.clone()));
        let mut pages = hot.unwrap_or(Pages::none(stage.pages.format));
        pages.append(stage.pages.clone());
        Ok(pages.gather(stage.locations.iter().copied()))
    }

    fn push(&mut self, ids: &[u32], gradients: Vec<Tensor<2>>, update: Update) -> Result<()> {
        let state = self.state.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner());
        let mut changed = std::mem::take(&mut state.changed);
        let stage = state.stage(ids, self.cache.as_ref())?;
        let mut cache = self.cache.as_ref().map(Cache::lock);
        if let Some(hot) = cache.as_mut().and_then(|cache| cache.hot.as_mut()) {
            let slots = &mut hot.slots;
            let count = slots.pages.slots();
            slots.pages.append(stage.pages.split_off(0));
            slots.pages.update(&stage.locations, gradients, update);
            stage.pages = slots.pages.split_off(count);
            for slot in
                stage.locations.iter().map(|row| row.slot as usize).filter(|&slot| slot < count)
            {
                slots.written.insert(slot);
                changed.grow_and_insert(slot);
            }
        } else {
            stage.pages.update(&stage.locations, gradients, update);
        }
        drop(cache);
        stage.download = Some(stage.pages.download());
        state.changed = changed;
        match &self.cache {
            Some(cache) if cache.observe(ids) => cache.fill(&self.flushed()?.source),
            _ => Ok(()),
        }
    }

    fn assign(&mut self, values: Tensor<2>) -> Result<()> {
        let values = values.try_into_vec_as::<f32>()?;
        let rows = bytemuck::cast_slice(&values).chunks_exact(self.layout.row_bytes());
        self.lock().source.write(&Vec::from_iter(0..self.layout.rows as u32), rows.collect())
    }

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn is_filed(&self) -> bool {
        self.lock().source.is_filed()
    }

    fn held(&self, rows: Range<usize>) -> Result<Vec<u32>> {
        Ok(self.flushed()?.source.held(rows))
    }

    fn records(&self, ids: &[u32]) -> Result<Vec<u8>> {
        self.flushed()?.source.records(ids)
    }

    fn sync(&self) -> Result<()> {
        self.flushed()?.source.sync()
    }

    fn spare(&mut self, taken: FixedBitSet) {
        self.lock().source.spare(taken);
    }
}
