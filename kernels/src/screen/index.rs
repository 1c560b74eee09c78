//! Keeps all candidates as bytes, so that a few queries need not read their floats.

use super::coding::Terms;
use super::{Bar, Coded, Estimate, Screen, each_open};
use crate::Metric;
use burn::tensor::Tensor;
use rayon::prelude::*;

/// Finds the few candidates that can be among the best of a query. It takes about a quarter of their memory.
pub struct Index {
    screen: Screen,
    /// Each with the place of its first candidate.
    blocks: Vec<(usize, Coded)>,
}

impl Index {
    /// Takes blocks of `[candidates, dim]` rows on the CPU. There is none where no screen can pay.
    pub fn new<E>(
        metric: Metric,
        mut rows: impl Iterator<Item = Result<Tensor<2>, E>>,
    ) -> Result<Option<Self>, E> {
        let Some(sample) = rows.next().transpose()? else { return Ok(None) };
        let Some(screen) = Screen::fit(metric, &sample) else { return Ok(None) };
        let mut blocks = Vec::new();
        let mut first = 0;
        for rows in std::iter::once(Ok(sample)).chain(rows) {
            let coded = screen.code_candidates(&rows?);
            let count = coded.count();
            blocks.push((first, coded));
            first += count;
        }
        Ok(Some(Self { screen, blocks }))
    }

    /// About the memory of one for `[candidates, dim]` rows.
    pub fn bytes([candidates, dim]: [usize; 2]) -> u64 {
        candidates as u64 * (dim + size_of::<Terms>()) as u64
    }

    /// The places, in order, of some candidates that include the best `top` of each of the `[queries, dim]`,
    /// and all that tie with those. Only the candidates count that `is_allowed(query, place)`.
    pub fn shortlist<'a>(
        &'a self,
        queries: &Tensor<2>,
        top: usize,
        is_allowed: impl Fn(usize, u32) -> bool + Sync,
    ) -> Vec<u32> {
        let queries = self.screen.code_queries(queries);
        let fresh = || vec![Contenders::new(&self.screen, top); queries.count()];
        let scan = |mut lists: Vec<Contenders<'a>>, (first, candidates): &(usize, Coded)| {
            let count = candidates.count();
            let bytes = queries.rows(0..queries.count());
            let sums = self.screen.sums.of_all(bytes, &candidates.bytes, [queries.count(), count]);
            for (query, sums) in sums.chunks_exact(count).enumerate() {
                let estimate = queries.estimator(query, candidates);
                lists[query].add(*first, sums, estimate, |place| is_allowed(query, place));
            }
            lists
        };
        // Each part starts with no bar, and lets many candidates in until it has one.
        let part = (self.blocks.len() / rayon::current_num_threads()).min(64);
        let parts: Vec<_> = self.blocks.par_iter().with_min_len(part).fold(fresh, scan).collect();
        let mut places = Vec::new();
        for (query, mut list) in fresh().into_iter().enumerate() {
            list.entries.extend(parts.iter().flat_map(|part| &part[query].entries));
            list.prune();
            places.extend(list.entries.iter().map(|&(place, _)| place));
        }
        places.sort_unstable();
        places.dedup();
        places
    }
}

impl Estimate {
    /// The least that the key can be. `max` and `min` pass over a NaN.
    fn low(self) -> f32 {
        (self.key - self.error).max(f32::NEG_INFINITY)
    }

    fn high(self) -> f32 {
        (self.key + self.error).min(f32::INFINITY)
    }
}

/// The candidates that can still be among the best of one query.
#[derive(Clone)]
struct Contenders<'a> {
    screen: &'a Screen,
    top: usize,
    entries: Vec<(u32, Estimate)>,
    /// A key that `top` of them are sure to reach.
    bar: f32,
    /// The entries at which to prune next.
    room: usize,
}

impl<'a> Contenders<'a> {
    fn new(screen: &'a Screen, top: usize) -> Self {
        Self { screen, top: top.max(1), entries: Vec::new(), bar: f32::NEG_INFINITY, room: 2 * top }
    }

    /// Takes in a block of candidates, whose places count from `first`, by their `sums` over bytes.
    fn add(
        &mut self,
        first: usize,
        sums: &[f32],
        estimate: impl Fn(usize, f32) -> Estimate,
        is_allowed: impl Fn(u32) -> bool,
    ) {
        let bar = Bar { low: self.bar, high: f32::INFINITY };
        let mut verdicts = vec![0.0; sums.len()];
        let enter = |at: usize| {
            let place = (first + at) as u32;
            let estimate = estimate(at, sums[at]);
            // The bar may have risen within the block.
            if estimate.high() >= self.bar && is_allowed(place) {
                self.push(place, estimate);
            }
        };
        vectorized!(|simd| {
            for (at, (verdict, &sum)) in verdicts.iter_mut().zip(sums).enumerate() {
                let Estimate { key, error } = estimate(at, sum);
                *verdict = bar.verdict(key - error, key + error);
            }
            each_open(simd, &verdicts, enter);
        });
    }

    fn push(&mut self, place: u32, estimate: Estimate) {
        self.entries.push((place, estimate));
        if self.entries.len() > self.room {
            self.prune();
            self.room = 2 * self.entries.len();
        }
    }

    fn prune(&mut self) {
        if self.entries.len() >= self.top {
            let (_, (_, last), _) = self
                .entries
                .select_nth_unstable_by(self.top - 1, |a, b| b.1.low().total_cmp(&a.1.low()));
            self.bar = last.low() - self.screen.margin(last.low());
            self.entries.retain(|(_, estimate)| estimate.high() >= self.bar);
        }
    }
}
