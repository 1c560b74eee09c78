//! Keeps a table's hot rows on the device that computes. A cache changes no result and no checkpoint.

use super::slots::Hot;
use super::{FreeSpace, Slots, Source, pull_stored};
use crate::cluster::{Group, Worker};
use crate::config::{self, Policy, Ratio};
use crate::error::Result;
use burn::tensor::Tensor;
use graphburn_kernels::device::Backend;
use rayon::prelude::*;
use serde::Serialize;
use std::cmp::Reverse;
use std::sync::{Arc, Mutex, MutexGuard};

/// The pages that a cache leaves to the rows of a step, which a kernel binds along with its own.
const STEP_PAGES: usize = 3;
/// After so many steps are prepared, one has surely run, and taken the memory that steps need.
const SETTLED: u64 = 4;

/// How much the steps of training want one row. Rows are ordered by the fields in turn.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Popularity {
    /// How often presampled steps have read it.
    pub accesses: u32,
    pub degree: u32,
}

/// How a worker caches its tables, and how that went.
pub struct Caching {
    settings: config::Cache,
    /// Steps between refreshes.
    period: u64,
    /// All rows, the hottest first.
    ranking: Arc<[u32]>,
    /// The bytes of a GPU that its caches may take.
    spare: u64,
    /// How many workers share this machine's memory.
    neighbours: usize,
    states: Mutex<Vec<Arc<Mutex<State>>>>,
}

#[derive(Default)]
pub struct State {
    /// There are none until the cache has a size.
    pub hot: Option<Hot>,
    /// The row in each slot.
    pub ids: Vec<u32>,
    ranking: Vec<u32>,
    /// How often steps have asked for each row: in all, and for `refresh` as a mean that halves each time.
    counts: Vec<u32>,
    recent: Vec<f32>,
    steps: u64,
    hits: u64,
    bytes_moved: u64,
}

/// What the caches of all workers have achieved in training.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Usage {
    /// The share of the rows that steps found in a cache.
    pub hit_rate: f64,
    /// The hit rate of the best rows that caches of their sizes could have held all along.
    pub optimal_hit_rate: f64,
    /// The bytes read from the tables: misses, and the rows that filled the caches.
    pub bytes_moved: u64,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder panics")
}

impl Caching {
    /// Caches the rows with the most `popularity`, on a GPU in its `spare` bytes. A refresh comes every
    /// `period` steps.
    pub fn new(
        settings: &config::Cache,
        period: u64,
        popularity: &[Popularity],
        spare: u64,
        worker: &Worker,
    ) -> Self {
        let mut ranking = Vec::from_iter(0..popularity.len() as u32);
        ranking.par_sort_by_key(|&row| Reverse(popularity[row as usize]));
        Self {
            settings: settings.clone(),
            period,
            ranking: ranking.into(),
            spare,
            neighbours: worker.neighbours,
            states: Mutex::default(),
        }
    }

    /// Whether the config has left it to graphburn, which then caches only features on a GPU.
    pub fn is_automatic(&self) -> bool {
        self.settings.policy == Policy::Auto
    }

    /// A cache for those rows of `source` that `wants` accepts. If an upload from it is a call of the whole
    /// group, so is this, and all that the cache does.
    pub(super) fn cache(
        self: &Arc<Self>,
        source: &dyn Source,
        wants: impl Fn(u32) -> bool,
    ) -> Result<Cache> {
        let ranking = self.ranking.iter().copied().filter(|&row| wants(row)).collect();
        let state = Arc::new(Mutex::new(State { ranking, ..State::default() }));
        lock(&self.states).push(state.clone());
        let row_bytes = source.format().bytes() as u64;
        let cache = Cache { caching: self.clone(), state, row_bytes };
        // What is free on the CPU shows only once steps have run.
        if self.settings.ratio != Ratio::Auto || source.processor().backend != Backend::Cpu {
            cache.fill(source)?;
        }
        Ok(cache)
    }

    /// Puts a cache in front of rows that never change.
    pub fn frozen<S: Source>(self: &Arc<Self>, source: S) -> Result<Cached<S>> {
        Ok(Cached { cache: self.cache(&source, |_| true)?, source })
    }

    /// How many of so many `wanted` rows of `source` a cache holds.
    fn capacity(&self, source: &dyn Source, wanted: usize) -> usize {
        let processor = source.processor();
        let row_bytes = 4 * source.format().words();
        // A job can have two caches, unless they are left to graphburn.
        let bytes = match (processor.backend, self.settings.ratio) {
            (Backend::Cpu, Ratio::Share(_)) => u64::MAX,
            (Backend::Cpu, _) => FreeSpace::at(".".as_ref()).memory / 2 / self.neighbours as u64,
            _ if self.is_automatic() => self.spare,
            _ => self.spare / 2,
        };
        let pages = processor.max_pages.saturating_sub(STEP_PAGES).max(1);
        let most = (processor.max_page_bytes / row_bytes).saturating_mul(pages);
        let share = if let Ratio::Share(share) = self.settings.ratio { share } else { 1.0 };
        ((share * wanted as f64) as usize).min(most).min((bytes / row_bytes as u64) as usize)
    }

    /// What the caches of all workers have achieved, unless nothing went through one.
    pub fn usage(&self, group: &Group) -> Result<Option<Usage>> {
        let own = |state: &Arc<Mutex<State>>| {
            let state = lock(state);
            let mut counts = Vec::from_iter(
                state.counts.iter().filter(|&&count| count > 0).map(|&count| u64::from(count)),
            );
            counts.sort_unstable_by_key(|&count| Reverse(count));
            [
                counts.iter().sum(),
                state.hits,
                counts.iter().take(state.ids.len()).sum(),
                state.bytes_moved,
            ]
        };
        let all = group
            .all_gather(lock(&self.states).iter().map(own).collect::<Vec<[u64; 4]>>())?
            .concat();
        let [asked, hits, best, bytes_moved] =
            [0, 1, 2, 3].map(|at| all.iter().map(|own| own[at]).sum::<u64>());
        let [hit_rate, optimal_hit_rate] = [hits, best].map(|hits| hits as f64 / asked as f64);
        Ok((asked > 0).then_some(Usage { hit_rate, optimal_hit_rate, bytes_moved }))
    }
}

/// The hot rows of one table.
pub struct Cache {
    caching: Arc<Caching>,
    state: Arc<Mutex<State>>,
    row_bytes: u64,
}

impl Cache {
    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Takes the first rows of the ranking from `source`, in place of those that it has.
    pub fn fill(&self, source: &dyn Source) -> Result<()> {
        let state = &mut *self.lock();
        let rows = source.shape()[0];
        let mut slots = match state.hot.take() {
            Some(Hot { slots, .. }) => slots,
            None => {
                let is_refreshed = self.caching.settings.policy == Policy::Refresh;
                state.counts = vec![0; rows];
                state.recent = vec![0.0; if is_refreshed { rows } else { 0 }];
                let capacity = self.caching.capacity(source, state.ranking.len());
                Slots::reserve(source.format(), capacity, source.processor())?
            }
        };
        slots.written.clear();
        state.ids = state.ranking[..slots.written.len()].to_vec();
        state.ids.par_sort_unstable();
        let mut places = vec![0; rows];
        (1..).zip(&state.ids).for_each(|(place, &id)| places[id as usize] = place);
        let stored = Vec::from_iter(state.ids.iter().copied().filter(|&id| source.has(id)));
        // Workers may differ in their capacity and their device, but must make the same calls.
        let rounds = rows.div_ceil(super::BLOCK_VALUES.div_ceil(source.format().words()));
        for round in 0..rounds {
            let ids = &stored[round * stored.len() / rounds..(round + 1) * stored.len() / rounds];
            slots.fill(source, ids, |id| places[id as usize] - 1)?;
        }
        state.bytes_moved += stored.len() as u64 * self.row_bytes;
        state.hot = Some(Hot { slots, places });
        Ok(())
    }

    /// Counts the rows that a step of training has pulled, and tells whether it is due to be filled.
    pub fn observe(&self, ids: &[u32]) -> bool {
        let Caching { settings, period, .. } = &*self.caching;
        let state = &mut *self.lock();
        state.steps += 1;
        let Some(hot) = &state.hot else { return state.steps == SETTLED };
        for id in ids.iter().map(|&id| id as usize) {
            state.counts[id] = state.counts[id].saturating_add(1);
            if let Some(recent) = state.recent.get_mut(id) {
                *recent += 1.0;
            }
            if hot.places[id] > 0 { state.hits += 1 } else { state.bytes_moved += self.row_bytes }
        }
        let is_due = settings.policy == Policy::Refresh && state.steps.is_multiple_of(*period);
        if is_due {
            let recent = &mut state.recent;
            state.ranking.sort_by(|&a, &b| recent[b as usize].total_cmp(&recent[a as usize]));
            recent.iter_mut().for_each(|count| *count /= 2.0);
        }
        is_due
    }
}

/// Rows that never change, behind a cache.
pub struct Cached<S> {
    source: S,
    cache: Cache,
}

impl<S: Source> Cached<S> {
    /// The `[ids, width]` values of some rows.
    pub fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        pull_stored(&self.source, self.cache.lock().hot.as_ref(), ids)
    }

    /// Whether every row is on a GPU.
    pub fn is_on_card(&self) -> bool {
        self.source.processor().backend != Backend::Cpu
            && self.cache.lock().ids.len() == self.source.shape()[0]
    }

    /// Pulls all rows of one step of training, and counts them.
    pub fn pull_for_step(&self, ids: &[u32]) -> Result<Tensor<2>> {
        let rows = self.pull(ids)?;
        if self.cache.observe(ids) {
            self.cache.fill(&self.source)?;
        }
        Ok(rows)
    }
}
