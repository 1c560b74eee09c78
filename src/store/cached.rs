//! Keeps a copy of a table's hot rows near the device that computes.
//!
//! The source always has every row's value, so a cache changes no result and no checkpoint.

use super::{Layout, Rows, Trainable};
use crate::cluster::{Group, Worker};
use crate::config::{Cache, Policy, Ratio};
use crate::error::Result;
use crate::store::{FreeSpace, device_budget};
use burn::tensor::{IndexingUpdateOp, Int, Tensor};
use graphburn_kernels::device::{Backend, Processor};
use graphburn_kernels::{Update, gather_either};
use serde::Serialize;
use std::cmp::Reverse;
use std::ops::{Deref, Range};
use std::sync::{Arc, Mutex, MutexGuard};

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
    settings: Cache,
    /// Steps between refreshes.
    period: u64,
    /// All rows, the hottest first.
    ranking: Arc<[u32]>,
    processor: Processor,
    /// How many workers share this machine's memory.
    neighbours: usize,
    states: Mutex<Vec<Arc<Mutex<State>>>>,
}

#[derive(Default)]
struct State {
    /// `[hot rows, width]`
    hot: Option<Tensor<2>>,
    /// For each row its place there plus 1, or 0. It is empty until the cache has a size.
    places: Vec<u32>,
    capacity: usize,
    ranking: Vec<u32>,
    /// How often steps have asked for each row: in all, and as a mean that halves at each refresh.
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
    /// Caches the rows with the most `popularity`. A refresh comes every `period` steps.
    pub fn new(settings: &Cache, period: u64, popularity: &[Popularity], worker: &Worker) -> Self {
        let mut ranking = Vec::from_iter(0..popularity.len() as u32);
        ranking.sort_by_key(|&row| Reverse(popularity[row as usize]));
        Self {
            settings: settings.clone(),
            period,
            ranking: ranking.into(),
            processor: worker.processor.clone(),
            neighbours: worker.neighbours,
            states: Mutex::default(),
        }
    }

    /// Caches those rows of `source` that `wants` accepts, which are `wanted` of all. If pulling
    /// from it is a call of the whole group, so is this, and all that the cache does.
    pub fn wrap<R: Deref<Target: Rows>>(
        self: &Arc<Self>,
        source: R,
        wants: impl Fn(u32) -> bool,
        wanted: usize,
    ) -> Result<Cached<R>> {
        let ranking = self.ranking.iter().copied().filter(|&row| wants(row)).collect();
        let state = Arc::new(Mutex::new(State { ranking, ..State::default() }));
        lock(&self.states).push(state.clone());
        let cached = Cached { source, caching: self.clone(), state };
        if let Ratio::Share(ratio) = self.settings.ratio {
            cached.start(&mut lock(&cached.state), (ratio * wanted as f64) as usize)?;
        }
        Ok(cached)
    }

    /// The bytes that a cache may take: half of what is free, since a job can have two.
    fn budget(&self) -> u64 {
        match self.processor.backend {
            Backend::Cpu => FreeSpace::at(".".as_ref()).memory / 2 / self.neighbours as u64,
            _ => device_budget(&self.processor) / 2,
        }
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
                counts.iter().take(state.capacity).sum(),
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

pub struct Cached<R> {
    source: R,
    caching: Arc<Caching>,
    state: Arc<Mutex<State>>,
}

impl<R: Deref<Target: Rows>> Cached<R> {
    fn start(&self, state: &mut State, capacity: usize) -> Result<()> {
        let [rows, width] = self.source.shape();
        state.capacity =
            capacity.min(self.caching.processor.max_tensor_len / width).min(state.ranking.len());
        state.counts = vec![0; rows];
        state.recent = vec![0.0; rows];
        self.fill(state)
    }

    /// Takes the first rows of the ranking.
    fn fill(&self, state: &mut State) -> Result<()> {
        let mut ids = state.ranking[..state.capacity].to_vec();
        ids.sort_unstable();
        state.hot = None;
        state.places = vec![0; self.source.shape()[0]];
        (1..).zip(&ids).for_each(|(place, &id)| state.places[id as usize] = place);
        state.hot = Some(self.transfer(state, &ids)?);
        Ok(())
    }

    fn transfer(&self, state: &mut State, ids: &[u32]) -> Result<Tensor<2>> {
        state.bytes_moved += (4 * ids.len() * self.source.shape()[1]) as u64;
        self.source.pull(ids)
    }

    /// Counts the rows that a step of training has pulled, and does what is due after it.
    pub fn observe(&self, ids: &[u32]) -> Result<()> {
        let Caching { settings, period, .. } = &*self.caching;
        let state = &mut *lock(&self.state);
        let row_bytes = 4 * self.source.shape()[1] as u64;
        state.steps += 1;
        if state.hot.is_none() {
            return if state.steps == SETTLED {
                self.start(state, (self.caching.budget() / row_bytes) as usize)
            } else {
                Ok(())
            };
        }
        for id in ids.iter().map(|&id| id as usize) {
            state.counts[id] = state.counts[id].saturating_add(1);
            state.recent[id] += 1.0;
            if state.places[id] > 0 { state.hits += 1 } else { state.bytes_moved += row_bytes }
        }
        if settings.policy == Policy::Refresh && state.steps.is_multiple_of(*period) {
            state
                .ranking
                .sort_by(|&a, &b| state.recent[b as usize].total_cmp(&state.recent[a as usize]));
            state.recent.iter_mut().for_each(|count| *count /= 2.0);
            self.fill(state)?;
        }
        Ok(())
    }
}

impl<R: Deref<Target: Rows> + Send + Sync> Rows for Cached<R> {
    fn shape(&self) -> [usize; 2] {
        self.source.shape()
    }

    fn pull(&self, ids: &[u32]) -> Result<Tensor<2>> {
        let state = lock(&self.state);
        let Some(hot) = state.hot.clone().filter(|_| !ids.is_empty()) else {
            return self.source.pull(ids);
        };
        let mut misses = Vec::new();
        let first_miss = hot.dims()[0] as u32;
        let place = |&id: &u32| {
            state.places[id as usize].checked_sub(1).unwrap_or_else(|| {
                misses.push(id);
                first_miss + misses.len() as u32 - 1
            })
        };
        let places: Vec<_> = ids.iter().map(place).collect();
        Ok(gather_either([hot, self.source.pull(&misses)?], &places))
    }

    fn prefetch(&self, ids: &[u32]) {
        self.source.prefetch(ids);
    }
}

impl Trainable for Cached<Box<dyn Trainable>> {
    /// Updates the source, and then the copies of the rows that changed.
    fn push(&mut self, ids: &[u32], gradients: Tensor<2>, update: Update) -> Result<()> {
        self.source.push(ids, gradients, update)?;
        let mut state = lock(&self.state);
        let mut stale = Vec::from_iter(
            ids.iter().copied().filter(|&id| state.places.get(id as usize) > Some(&0)),
        );
        stale.sort_unstable();
        stale.dedup();
        if !stale.is_empty() {
            let rows = self.transfer(&mut state, &stale)?;
            let places = Vec::from_iter(stale.iter().map(|&id| state.places[id as usize] - 1));
            let places = Tensor::<1, Int>::from_data(&places[..], &rows.device());
            state.hot = state
                .hot
                .take()
                .map(|hot| hot.select_assign(0, places, rows, IndexingUpdateOp::Assign));
        }
        drop(state);
        self.observe(ids)
    }

    fn assign(&mut self, _: Tensor<2>) -> Result<()> {
        unreachable!("running statistics are small, and so are not cached")
    }

    fn layout(&self) -> &Layout {
        self.source.layout()
    }

    fn is_filed(&self) -> bool {
        self.source.is_filed()
    }

    fn held(&self, rows: Range<usize>) -> Result<Vec<u32>> {
        self.source.held(rows)
    }

    fn records(&self, ids: &[u32]) -> Result<Vec<u8>> {
        self.source.records(ids)
    }

    fn sync(&self) -> Result<()> {
        self.source.sync()
    }

    fn spare(&mut self, taken: fixedbitset::FixedBitSet) {
        self.source.spare(taken);
    }
}
